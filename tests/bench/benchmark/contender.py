"""What outboxd and the peer have in common."""

import time
from abc import ABC, abstractmethod

from .servers import Receiver, distant_database
from .stage import Figures, Stage, require
from .usage import Reading, megabytes
from .workload import Shape, create_application

_STALL_SECONDS = 30


class Contender(ABC):
    """A relay with its schema and its receiver. Load it, then start it."""

    table: str

    def __init__(self, stage: Stage, shape: Shape) -> None:
        self.stage = stage
        self.db = stage.db
        self.shape = shape
        self.pids: list[int] = []
        self.receiver = Receiver(stage, shape.protocol, shape.delay_ms, shape.keys,
                                 shape.fail_every)
        self.database_url = (distant_database(stage, shape.database_ms) if shape.database_ms
                             else self.db.url)
        create_application(self.db, shape.size)

    @abstractmethod
    def enqueue(self, number: str, due: str = "NULL", key: str = "NULL") -> str:
        """A statement that adds one message. The arguments are SQL."""

    @abstractmethod
    def load(self, count: int) -> None:
        """Adds messages 0 to count - 1, quickly."""

    @abstractmethod
    def start(self) -> Reading:
        """Returns once the program is loaded and at work, with a reading from that moment."""

    @abstractmethod
    def check_running(self) -> None: ...

    def key(self, number: str) -> str:
        """SQL for that message's ordering key."""
        return f"'key-' || mod({number}, {self.shape.keys})" if self.shape.keys else "NULL"

    def read(self) -> Reading:
        postmaster = self.stage.setup.cluster.process
        assert postmaster
        return Reading.take(self.pids, postmaster.pid, self.receiver.process.pid)

    def memory(self) -> Figures:
        return {"memory_mb": sum(megabytes(pid, "VmHWM") for pid in self.pids)}

    def await_arrival(self, count: int, receiver: Receiver | None = None) -> None:
        """Looks rarely until the end is near, so as to take no CPU from the contest."""
        before, progressed_at = 0, time.monotonic()
        while (arrived := (receiver or self.receiver).counts()["arrived"]) < count:
            self.check_running()
            waited, pause = time.monotonic() - progressed_at, 0.002
            if arrived > before:
                pause = (count - arrived) * waited / (arrived - before) / 3
                before, progressed_at = arrived, time.monotonic()
            else:
                require(waited < _STALL_SECONDS, f"stalled at {arrived} of {count} messages")
            time.sleep(min(max(pause, 0.002), 0.1))

    def await_empty(self) -> Reading:
        """Returns a reading from when the table was first seen empty."""
        deadline = time.monotonic() + 4 * _STALL_SECONDS
        while True:
            # Read first, since the query that finds nothing has every dead row to step over.
            reading = self.read()
            if self.db.value(f"SELECT max(id) FROM {self.table}") is None:
                return reading
            self.check_running()
            require(reading.clock < deadline, "delivered messages stay in the table")
            time.sleep(0.005)
