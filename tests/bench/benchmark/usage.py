"""What processes and the machine have used, according to /proc."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .stage import Figures

_TICK = 1 / os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int) -> float:
    """Of all its threads, to the nanosecond. The clock's id is clock_getcpuclockid()'s."""
    return time.clock_gettime(~pid << 3 | 2)


def family_cpu_seconds(pid: int) -> float:
    """With its children, living or not."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    total = cpu_seconds(pid) + (int(fields[13]) + int(fields[14])) * _TICK
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with suppress(OSError):  # it has just left
            total += cpu_seconds(int(child))
    return total


def megabytes(pid: int, kind: str) -> float:
    """Resident memory: VmRSS now, or VmHWM at its peak."""
    found = re.search(rf"{kind}:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


@dataclass
class Reading:
    """Each in seconds, since some fixed moment."""

    clock: float
    relay: float
    postgres: float
    receiver: float
    idle: float  # of the average core, counting waits for the disk

    @classmethod
    def take(cls, relay: Iterable[int], postmaster: int, receiver: int) -> "Reading":
        with open("/proc/stat") as stat:
            idle = sum(map(int, stat.readline().split()[4:6])) * _TICK / (os.cpu_count() or 1)
        return cls(relay=sum(map(cpu_seconds, relay)), postgres=family_cpu_seconds(postmaster),
                   receiver=cpu_seconds(receiver), idle=idle, clock=time.monotonic())

    def per_message(self, since: "Reading", messages: int) -> Figures:
        seconds = self.clock - since.clock
        return {"rate": messages / seconds,
                "relay_us": (self.relay - since.relay) * 1e6 / messages,
                "postgres_us": (self.postgres - since.postgres) * 1e6 / messages,
                "receiver_us": (self.receiver - since.receiver) * 1e6 / messages,
                "idle_percent": (self.idle - since.idle) * 100 / seconds}
