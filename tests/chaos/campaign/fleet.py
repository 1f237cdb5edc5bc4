"""The relays, each behind a proxy of its own to the database."""

import itertools
from collections.abc import Callable
from typing import Any

from harness import Database, Proxy, Relay

from .plan import ENDPOINTS, LEASE
from .receiver import Receiver
from .record import Record

Config = dict[str, Any]


class Member:
    """One relay's place in the fleet, which outlasts its processes."""

    def __init__(self, number: int, record: Record, db: Database, receiver: Receiver,
                 tamper: Callable[[Config], None]) -> None:
        self.number = number
        self.proxy = Proxy(db.cluster.port)
        self._record = record
        self._database_url = db.url_for(port=self.proxy.port)
        self._ports = receiver.ports
        self._tamper = tamper
        self._lives = itertools.count(1)
        self.start()

    def start(self) -> None:
        directory = self._record.directory / f"relay{self.number}.{next(self._lives)}"
        self.relay = Relay(directory, self.config()).wait_ready()
        assert self.relay.running, self.relay.log

    def config(self, without: str | None = None) -> Config:
        endpoints = {name: self._record.plan.settings(endpoint)
                     for name, endpoint in ENDPOINTS.items()}
        for name, port in self._ports.items():
            endpoints[name]["url"] = f"http://127.0.0.1:{port}/{self.number}"
        self._tamper(endpoints)
        return {"database": self._database_url, "lease": f"{LEASE:g}s",
                "endpoints": {name: endpoints[name] for name in endpoints if name != without}}

    def close(self) -> None:
        with self.proxy, self.relay:
            assert self.relay.running, f"relay {self.number} exited by itself\n{self.relay.log}"
