"""What every trial is given, and what it gives back."""

import itertools
import shlex
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from harness import Cluster, Database, spawn

Figures = dict[str, float]


class Failure(Exception):
    """The run went wrong, so its timing means nothing."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


@dataclass
class Setup:
    """The same for all trials."""

    cluster: Cluster
    binary: Path
    tools: Path  # holds bench_receiver and bench_delay
    scale: float
    minutes: float
    attach: str | None
    peer_tuning: dict[str, Any]


@dataclass
class Stage:
    """One run of one trial. `cleanup` stops whatever it starts."""

    setup: Setup
    db: Database
    directory: Path
    cleanup: ExitStack
    _serial: Iterator[int] = field(default_factory=itertools.count)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.setup.scale))

    def new_path(self, name: str) -> Path:
        return self.directory / f"{name}-{next(self._serial)}"

    def start(self, *command: Any, **options: Any) -> "subprocess.Popen[str]":
        """Its standard input and output are pipes."""
        process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                        **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.kill)
        return process

    @contextmanager
    def attached(self, pid: int) -> Iterator[None]:
        """Runs the user's profiler, if any, for the length of the block."""
        if not self.setup.attach:
            yield
            return
        profiler = spawn(shlex.split(self.setup.attach.replace("{pid}", str(pid))), stdout=2)
        try:
            yield
        finally:
            profiler.send_signal(signal.SIGINT)
            profiler.wait()


class Trial(Protocol):
    """Equal trials are run only once a round, however many rows read them."""

    @property
    def peer(self) -> bool: ...

    def run(self, stage: Stage) -> Figures: ...


def read_line(process: "subprocess.Popen[str]") -> str:
    assert process.stdout
    line = process.stdout.readline()
    require(line, f"{process.args!r} has exited")
    return line


def write(process: "subprocess.Popen[str]", text: str) -> None:
    assert process.stdin
    process.stdin.write(text)
    process.stdin.flush()
