"""An HTTP/1.1 server that records each request, and answers as the test says."""

import io
import json
import select
import socket
import ssl
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from .listener import Listener, reset_on_close
from .wait import PATIENCE, eventually


@dataclass(eq=False)
class Request:
    method: str
    path: str  # with the query, as sent
    header_lines: list[tuple[str, str]]  # as sent
    body: bytes = field(repr=False)
    connection: int  # counts from 1
    socket: "socket.socket" = field(repr=False)  # for getpeercert(), or to write at one's own pace
    arrived_at: float = field(default_factory=time.monotonic)
    status: int | None = None  # once answered

    @property
    def headers(self) -> dict[str, str]:
        """By lower-case name."""
        return {name.lower(): value for name, value in self.header_lines}

    @property
    def key(self) -> str:
        return self.headers["idempotency-key"]

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    @property
    def abandoned(self) -> bool:
        """Whether the connection is over."""
        descriptor = self.socket.fileno()
        if descriptor < 0:
            return True
        poll = select.poll()
        poll.register(descriptor, select.POLLRDHUP)
        return bool(poll.poll(0))


@dataclass
class Response:
    status: int = 200
    body: bytes | str | dict[str, Any] | list[Any] = b""
    headers: dict[str, str] = field(default_factory=dict)

    def encode(self) -> bytes:
        body, headers = self.body, self.headers
        if isinstance(body, (dict, list)):
            body, headers = json.dumps(body), {"Content-Type": "application/json", **headers}
        if isinstance(body, str):
            body = body.encode()
        lines = [f"HTTP/1.1 {self.status} Status", f"Content-Length: {len(body)}",
                 *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        return "\r\n".join(lines).encode() + body


CUT = object()

# One of: a status; None, for 200; a Response; bytes, written raw before the connection is closed;
# CUT, to reset the connection; or a function from the Request to one of these.
Answer = Any


class Gate:
    """An answer that hangs until open(), or until the caller gives up, and is then `answer`."""

    def __init__(self, answer: Answer = 200) -> None:
        self.answer = answer
        self._opened = threading.Event()

    def open(self) -> None:
        self._opened.set()

    def __call__(self, request: Request) -> Answer:
        while not self._opened.wait(0.5):
            if request.abandoned:
                return CUT
        return self.answer


class Receiver(Listener):
    """Set `answer` at any time. Functions run on the connection's own thread, and may block."""

    def __init__(self, answer: Answer = 200, tls: ssl.SSLContext | None = None) -> None:
        self.answer = answer
        self.requests: list[Request] = []  # in order of arrival
        self.peak_concurrency = 0
        self._unanswered: set[Request] = set()
        self._lock = threading.Lock()
        self._tls = tls
        super().__init__()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def in_flight(self) -> int:
        """Requests that are neither answered nor abandoned."""
        return sum(not request.abandoned for request in self._unanswered.copy())

    @property
    def payloads(self) -> list[Any]:
        return [request.json for request in self.requests]

    def script(self, *answers: Answer) -> None:
        """Gives these answers in turn, and the last one from then on."""
        remaining = iter(answers)
        self.answer = lambda request: next(remaining, answers[-1])

    def wait_for(self, count: int = 1, timeout: float = PATIENCE) -> list[Request]:
        """Returns the requests so far, once there are at least `count`."""
        __tracebackhide__ = True
        eventually(lambda: min(len(self.requests), count), count, timeout)
        return list(self.requests)

    def serve(self, connection: socket.socket, number: int) -> None:
        # TLS takes over the socket that it wraps, and cut() still needs the original.
        with self._tls.wrap_socket(connection.dup(), server_side=True) if self._tls \
                else connection as stream:
            self._serve_http1(stream, number)

    def _serve_http1(self, stream: socket.socket, number: int) -> None:
        with stream.makefile("rb") as reader:
            while (request := _read_request(reader, stream, number)) and self._answer(request):
                pass

    def _answer(self, request: Request) -> bool:
        """Returns whether to keep the connection."""
        with self._lock:
            self._unanswered.add(request)
            if len(self._unanswered) > self.peak_concurrency:
                self.peak_concurrency = max(self.peak_concurrency, self.in_flight)
            answer = self.answer
            self.requests.append(request)
        try:
            while callable(answer):
                answer = answer(request)
        finally:
            # Before answering, or the caller's next request could seem to overlap this one.
            self._unanswered.discard(request)
        if answer is CUT:
            reset_on_close(request.socket)
            return False
        if isinstance(answer, bytes):
            request.socket.sendall(answer)
            return False
        response = answer if isinstance(answer, Response) else Response(answer or 200)
        request.status = response.status
        request.socket.sendall(response.encode())
        return response.headers.get("Connection") != "close"


def _read_request(reader: io.BufferedReader, stream: socket.socket, number: int) -> Request | None:
    """None if the connection ends first. (http.server would take most of a bulk test's time.)"""
    lines = []
    while (line := reader.readline()) != b"\r\n":
        if not line:
            return None
        lines.append(line[:-2].decode(errors="surrogateescape"))
    method, path, _ = lines[0].split(" ")
    headers = [(name, value.strip(" \t")) for name, _, value in
               (text.partition(":") for text in lines[1:])]
    length = next((int(value) for name, value in headers if name.lower() == "content-length"), 0)
    body = reader.read(length)
    return Request(method, path, headers, body, number, stream) if len(body) == length else None
