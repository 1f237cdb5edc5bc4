"""The receiver and the delaying proxy, which are C programs."""

import json
from pathlib import Path
from typing import Any

from harness import Authority, reserve_port

from .stage import Figures, Stage, read_line, require, write


class Receiver:
    """receiver/tally.h says what it expects of payloads, and what `keys` and `fail_every` do."""

    def __init__(self, stage: Stage, protocol: str = "http", delay_ms: int = 0, keys: int = 0,
                 fail_every: int = 0, fail_status: int = 500) -> None:
        port = reserve_port()
        options: list[Any] = ["-p", port, "-d", delay_ms, "-o", keys, "-f", fail_every,
                              "-s", fail_status]
        self.protocol = protocol
        self.url = f"http://127.0.0.1:{port}"
        self.ca: Path | None = None
        if protocol != "http":
            authority = Authority(stage.new_path("ca"))
            identity = authority.issue()
            options += ["-c", identity.cert, "-k", identity.key, *["-2"] * (protocol == "http2")]
            self.url = f"https://127.0.0.1:{port}"
            self.ca = authority.cert
        self.process = stage.start(stage.setup.tools / "bench_receiver", *options)
        read_line(self.process)

    def endpoint(self, **settings: Any) -> dict[str, Any]:
        """For outboxd's file."""
        return {"url": self.url, **({"tls": {"ca": self.ca}} if self.ca else {}), **settings}

    def counts(self) -> dict[str, int]:
        return self._ask("c")

    def latencies(self) -> Figures:
        """Since the last call."""
        return {f"{name}_ms": value / 1000 for name, value in self._ask("l").items()}

    def verify(self, messages: int) -> None:
        """That exactly these came, once each, in order, by the protocol meant."""
        counts = self.counts()
        require(counts["arrived"] == messages == counts["highest"] + 1,
                f"not the {messages} messages sent: {counts}")
        for fault in ("repeated", "out_of_order", "malformed"):
            require(counts[fault] == 0, f"{fault}: {counts}")
        require(counts["http2_connections"] == counts["connections"] * (self.protocol == "http2"),
                f"the wrong protocol: {counts}")

    def _ask(self, question: str) -> dict[str, int]:
        write(self.process, question)
        return dict(json.loads(read_line(self.process)))


def distant_database(stage: Stage, round_trip_ms: int) -> str:
    """The URL of the stage's database, that far away."""
    port = reserve_port()
    read_line(stage.start(stage.setup.tools / "bench_delay", port, stage.setup.cluster.port,
                          round_trip_ms * 500))
    return stage.db.url_for(port=port)
