"""A client of a relay's admin port."""

import http.client
import json
import re
import socket
from dataclasses import dataclass
from typing import Any

from .ports import reserve_port
from .wait import PATIENCE

TOKEN = "correct horse battery staple"

_SAMPLE = re.compile(r'(\w+)(?:\{(.*)\})? (\S+)')
_LABEL = re.compile(r'\w+=("(?:[^"\\]|\\.)*")')


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    text: str


class Admin:
    """Start the relay with `admin=admin.settings`."""

    def __init__(self, token: str | None = TOKEN) -> None:
        self.port = reserve_port()
        self.token = token
        self.url = f"http://127.0.0.1:{self.port}/"

    @property
    def settings(self) -> dict[str, str]:
        return {"listen": f"127.0.0.1:{self.port}", **({"token": self.token} if self.token else {})}

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), PATIENCE)

    def request(self, method: str, path: str, body: bytes | None = None,
                headers: dict[str, str] | None = None) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path: str) -> Reply:
        return self.request("GET", path)

    def post(self, name: str, arguments: Any, headers: dict[str, str] | None = None) -> Reply:
        """To the API, with the token."""
        return self.request("POST", f"/api/{name}", json.dumps(arguments).encode(),
                            {"Authorization": f"Bearer {self.token}", **(headers or {})})

    def call(self, name: str, **arguments: Any) -> Any:
        reply = self.post(name, arguments)
        assert reply.status == 200, reply.text
        return json.loads(reply.text)

    def metrics(self) -> dict[tuple[str, ...], float]:
        """By name and label values, such as ("outboxd_messages", "billing", "dead")."""
        reply = self.get("/metrics")
        assert reply.status == 200, reply.text
        samples: dict[tuple[str, ...], float] = {}
        for line in reply.text.split("\n"):
            if match := _SAMPLE.fullmatch(line):
                labels = (json.loads(v, strict=False) for v in _LABEL.findall(match[2] or ""))
                samples[(match[1], *labels)] = float(match[3])
        return samples
