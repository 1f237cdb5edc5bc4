"""What a campaign saw. Messages are numbered, and message n has the payload {"n": n}.

Times are seconds on the machine's wall clock, which the kernel and PostgreSQL share.
"""

import hashlib
import math
import struct
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import NamedTuple

from .plan import Plan


class Told(Enum):
    """What the client knows of its transaction."""

    ROLLED_BACK = auto()  # it never sent COMMIT
    COMMITTED = auto()
    NOTHING = auto()  # the answer to COMMIT was lost


@dataclass(slots=True)
class Transaction:
    number: int
    told: Told = Told.ROLLED_BACK
    commit_sent_at: float = math.inf
    commit_answered_at: float = math.inf


@dataclass(slots=True)
class Enqueued:
    """Consecutive messages, written by one statement."""

    transaction: Transaction
    endpoint: str
    numbers: range
    key_count: int = 0  # message n has the ordering key first_key + n % key_count
    first_key: int = 0
    ids: Sequence[int] = ()
    not_before: float = 0
    has_own_key: bool = False  # the writer supplied own_key(n) and own_path(n)
    is_undone: bool = False  # by ROLLBACK TO SAVEPOINT

    def ordering_key(self, n: int) -> int | None:
        return self.first_key + n % self.key_count if self.key_count else None


class Deed(Enum):
    CANCELLED = auto()  # promised never to be seen
    REMOVED = auto()  # may have been seen, but need not be
    RETRIED = auto()


class Act(NamedTuple):
    """It counts if its transaction committed."""

    transaction: Transaction
    deed: Deed
    n: int


class Answer(IntEnum):
    ACCEPTED = auto()
    REJECTED = auto()  # 422
    THROTTLED = auto()  # 429
    UNCLEAR = auto()  # 5xx, or none


class Arrival(NamedTuple):
    """One message in one request. The relay was waiting for it from `at` until `until` at least."""

    at: float
    until: float
    n: int
    key: int  # a fingerprint, as is the next
    content: int  # the path and the body
    scheduled_at: float  # for a timer
    relay: int
    place: int  # in its batch
    answer: int


ARRIVAL = struct.Struct("ddqqqdBBB")


class Freeze(NamedTuple):
    relay: int
    since: float
    until: float


class Effect(NamedTuple):
    n: int
    kind: str
    at: float


class Leftover(NamedTuple):
    """A message that was still in the outbox at the end."""

    state: str
    outcome_unknown: bool
    reason: str


@dataclass
class Record:
    plan: Plan
    directory: Path  # holds the receiver's files and the relays' logs
    transactions: list[Transaction] = field(default_factory=list)
    enqueued: list[Enqueued] = field(default_factory=list)
    acts: list[Act] = field(default_factory=list)
    surprises: list[str] = field(default_factory=list)  # answers that no application should get
    first_ticks: dict[int, float] = field(default_factory=dict)  # by recurring timer
    faults: Counter[str] = field(default_factory=Counter)
    freezes: list[Freeze] = field(default_factory=list)
    calm_at: float = math.inf  # when the last fault and the last writer had ended

    # From the database, at the end.
    witnessed: set[int] = field(default_factory=set)
    effects: list[Effect] = field(default_factory=list)
    balances: dict[tuple[str, int], int] = field(default_factory=dict)
    leftovers: dict[int, Leftover] = field(default_factory=dict)

    def arrivals(self, endpoint: str) -> list[Arrival]:
        """In order of time."""
        packed = arrivals_path(self.directory, endpoint).read_bytes()
        return sorted(map(Arrival._make, ARRIVAL.iter_unpack(packed)))


def arrivals_path(directory: Path, endpoint: str) -> Path:
    return directory / f"{endpoint}.arrivals"


def fingerprint(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=7).digest(), "big")


def own_key(n: int) -> str:
    return f"key-{n}"


def own_path(n: int) -> str:
    return f"/{n}"
