"""A trial of the operator's tools, on a bad night."""

import json
import secrets
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection

from harness import Relay, eventually, reserve_port

from .latency import finish, warm_up
from .outboxd import Outboxd
from .servers import Receiver
from .stage import Figures, Stage, require
from .workload import NEXT, NO_BACKLOG, NOW, Writers


class _Admin:
    def __init__(self) -> None:
        self.port = reserve_port()
        self.token = secrets.token_hex()

    def fetch(self, path: str, body: str | None = None) -> str:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("POST" if body else "GET", path, body, {
                "Authorization": f"Bearer {self.token}", "Content-Type": "application/json"})
            response = connection.getresponse()
            text = response.read().decode()
        require(response.status == 200, f"{path} gave {response.status}: {text}")
        return text

    def first_view(self) -> str:
        """Makes the dashboard's requests, until it would show the counts and the messages."""
        self.fetch("/")
        self.fetch("/api/traffic", "{}")
        deadline = time.monotonic() + 30
        while not (status := json.loads(self.fetch("/api/overview", "{}"))["status"]):
            require(time.monotonic() < deadline, "the dashboard shows no counts")
            time.sleep(0.02)
        self.fetch("/api/messages", '{"limit": 51}')
        return json.dumps(status)


def _milliseconds(action: Callable[[], str], expected: object) -> float:
    began = time.monotonic()
    output = action()
    took = (time.monotonic() - began) * 1000
    require(str(expected) in output, f"no {expected!r} in {output[:1000]}")
    return took


def _load_dead(relay: Outboxd, endpoint: str, count: int) -> None:
    """Copies of one that was really rejected."""
    stage = relay.stage
    refusing = Receiver(stage, fail_every=1, fail_status=422)
    id = stage.db.value(relay.enqueue("0", endpoint=endpoint))
    config = {"database": stage.db.url, "endpoints": {endpoint: refusing.endpoint()}}
    with Relay(stage.new_path("relay"), config, binary=stage.setup.binary):
        eventually(lambda: stage.db.state(id), "dead")
    relay.copy_message(endpoint, count - 1)


@dataclass(frozen=True)
class Operators:
    """500,000 messages are dead, and 1,500,000 wait for an endpoint that is down."""

    peer = False

    def run(self, stage: Stage) -> Figures:
        dead = stage.scaled(500_000)
        relay, admin, partner = Outboxd(stage, NO_BACKLOG), _Admin(), Receiver(stage)
        relay.config["admin"] = {"listen": f"127.0.0.1:{admin.port}", "token": admin.token}
        relay.endpoints["partner"] = partner.endpoint()
        relay.endpoints["down"] = {"url": f"http://127.0.0.1:{reserve_port()}"}
        _load_dead(relay, "partner", dead)
        relay.load(3 * dead, "down")
        stage.db.execute("VACUUM ANALYZE")
        last = stage.db.value("SELECT max(id) FROM outbox.message")
        relay.start()
        warm_up(relay)

        figures = {
            "dashboard_ms": _milliseconds(admin.first_view, dead),
            "metrics_ms": _milliseconds(lambda: admin.fetch("/metrics"), dead),
            "status_ms": _milliseconds(lambda: relay.command("status", "--json"), dead),
            "list_ms": _milliseconds(lambda: relay.command("list"), "partner"),
            "list_endpoint_ms": _milliseconds(lambda: relay.command("list", "--endpoint", "down"),
                                              "down"),
            "show_ms": _milliseconds(lambda: relay.command("show", last), "down")}

        writers = Writers(stage, relay.enqueue(NEXT, NOW), 3600, rate=100)
        with stage.attached(relay.pids[0]):
            figures["retry_ms"] = _milliseconds(
                lambda: relay.command("retry", "--endpoint", "partner", "--state", "dead"), "")
        writers.stop()
        figures["beside_retry_ms"] = finish(relay)["worst_ms"]
        relay.await_arrival(dead, partner)
        partner.verify(dead)
        return figures | relay.memory()
