"""The applications: one writes in bulk, one races the relays, and others try every function."""

import itertools
import threading
import time
from array import array
from functools import partial

import psycopg

from .client import Client, RollBack
from .plan import ENDPOINTS, LEASE, TICK, Endpoint
from .record import Deed, Enqueued, Record, own_key, own_path

ROLLBACK_CHANCE = 0.15
SUPPLIED = [endpoint for endpoint in ENDPOINTS.values() if endpoint.share]


class Numbers:
    """Hands out message numbers, each once."""

    def __init__(self) -> None:
        self._next = 1
        self._lock = threading.Lock()

    def take(self, count: int) -> range:
        with self._lock:
            self._next += count
            return range(self._next - count, self._next)


class Writer(Client):
    def __init__(self, record: Record, name: str, url: str, numbers: Numbers) -> None:
        # No writer shares a row with another, so only a relay could make one wait this long.
        super().__init__(record, name, f"{url}?options=-clock_timeout%3D{LEASE:g}s")
        self.numbers = numbers

    def announce(self, endpoint: Endpoint, count: int = 1) -> Enqueued:
        """Goes into the record before it goes to the database."""
        enqueued = Enqueued(self.transaction, endpoint.name, self.numbers.take(count),
                            self.random.choice(endpoint.key_counts))
        self.record.enqueued.append(enqueued)
        return enqueued

    def insert(self, endpoint: Endpoint, count: int, first_key: int = 0) -> None:
        enqueued = self.announce(endpoint, count)
        enqueued.first_key = first_key
        enqueued.ids = array("q", self.query(
            "INSERT INTO outbox.message (endpoint, payload, ordering_key) "
            "SELECT %s, jsonb_build_object('n', n), %s::int + n %% nullif(%s::int, 0) "
            "FROM generate_series(%s::int, %s::int) n RETURNING id",
            endpoint.name, first_key, enqueued.key_count, enqueued.numbers[0],
            enqueued.numbers[-1]))


class BulkWriter(Writer):
    """Keeps to the plan's pace, with larger bursts while it is behind."""

    BURSTS_A_SECOND = 20
    MOST_HURRY = 4

    def __init__(self, record: Record, name: str, url: str, numbers: Numbers) -> None:
        super().__init__(record, name, url, numbers)
        self.committed = 0
        self._started_at = time.monotonic()
        self._endpoints = itertools.cycle(SUPPLIED)

    def step(self) -> None:
        plan = self.record.plan
        pace = plan.messages / plan.seconds
        behind = time.monotonic() - self._started_at - self.committed / pace
        time.sleep(max(-behind, 0))
        endpoint = next(self._endpoints)
        usual = plan.supply(endpoint) * len(SUPPLIED) / self.BURSTS_A_SECOND
        hurry = min(max(behind, 1), self.MOST_HURRY)
        count = 1 + int(self.random.uniform(0, 2 * usual * hurry))
        if self.attempt(lambda: self.insert(endpoint, count), ROLLBACK_CHANCE):
            self.committed += count


class RacingWriter(Writer):
    """Gives fresh keys a queue, and commits a lower id while the relay is working through it."""

    def __init__(self, record: Record, name: str, url: str, numbers: Numbers) -> None:
        super().__init__(record, name, url, numbers)
        self._rival = Writer(record, f"{name}'s rival", url, numbers)

    def step(self) -> None:
        raced = ENDPOINTS["raced"]

        def work() -> None:
            first_key = self.transaction.number * raced.key_counts[0]
            self.insert(raced, raced.key_counts[0], first_key)
            self._rival.attempt(lambda: self._rival.insert(raced, 30, first_key))
            self.dawdle(0.15)

        self.attempt(work, ROLLBACK_CHANCE)
        # Enough to keep calls in flight that outlast a lease.
        self.attempt(lambda: self.insert(ENDPOINTS["slow"], 2))
        self.dawdle(0.3)

    def close(self) -> None:
        self._rival.close()
        super().close()


class FussyWriter(Writer):
    """Plays one small story after another."""

    def __init__(self, record: Record, name: str, url: str, numbers: Numbers) -> None:
        super().__init__(record, name, url, numbers)
        stories = [self._use_savepoints, self._commit_late, self._repeat_key, self._cancel,
                   self._disarm, self._set_timer]
        self._stories = itertools.cycle(self.random.sample(stories, len(stories)))

    def step(self) -> None:
        next(self._stories)()
        self.dawdle(0.05)

    def set_recurring_timer(self) -> None:
        n = self.numbers.take(1)[0]
        self.record.first_ticks[n] = self.query(
            "SELECT outbox.set_timer(%s, 'tick', jsonb_build_object('n', %s::int), "
            "every => %s * interval '1 s')", str(n), n, TICK)[0].timestamp()

    def _use_savepoints(self) -> None:
        def work() -> None:
            for _ in range(4):
                self.query("SAVEPOINT step")
                enqueued = self._enqueue(self._announce_any())
                if self.random.random() < 0.5:
                    enqueued.is_undone = True
                    self.query("ROLLBACK TO step")
        self.attempt(work, ROLLBACK_CHANCE)

    def _commit_late(self) -> None:
        """Higher ids of the same keys commit meanwhile."""
        def work() -> None:
            for _ in range(5):
                self._enqueue(self._announce_any())
            self.dawdle(0.6)
        self.attempt(work, ROLLBACK_CHANCE)

    def _repeat_key(self) -> None:
        def repeat(first: Enqueued) -> None:
            if (again := self._call_enqueue(first)) != first.ids[0]:
                self.record.surprises.append(f"the key of id {first.ids[0]} gave id {again}")

        if first := self._commit_one(has_own_key=True):
            self.dawdle(0.1)
            self.attempt(partial(repeat, first))

    def _cancel(self) -> None:
        def cancel(enqueued: Enqueued) -> None:
            if self.query("SELECT outbox.cancel(%s)", enqueued.ids[0])[0]:
                self.note(Deed.CANCELLED, enqueued.numbers[0])
                self.dawdle(0.05)

        if target := self._commit_one(delay=self.random.choice((0, 0.01, 0.05))):
            self.dawdle(0.02)
            self.attempt(partial(cancel, target), 0.3)

    def _disarm(self) -> None:
        def disarm(enqueued: Enqueued) -> None:
            try:
                self.query("SELECT outbox.disarm(%s)", enqueued.ids[0])
            except psycopg.errors.ObjectNotInPrerequisiteState:
                raise RollBack
            self.note(Deed.CANCELLED, enqueued.numbers[0])
            self.dawdle(0.3)  # often past the delay

        if clean_up := self._commit_one(delay=0.1):
            self.attempt(partial(disarm, clean_up), 0.5)

    def _set_timer(self) -> None:
        timers: list[int] = []

        def set_timers() -> None:
            for _ in range(5):
                enqueued = self.announce(ENDPOINTS["alarm"])
                timers.append(n := enqueued.numbers[0])
                enqueued.not_before = self.query(
                    "SELECT outbox.set_timer(%s, 'alarm', jsonb_build_object('n', %s::int), "
                    "delay => %s * interval '1 s')",
                    str(n), n, self.random.uniform(0, 0.1))[0].timestamp()

        def cancel_timers() -> None:
            for n in timers[:2]:
                if self.query("SELECT outbox.cancel_timer(%s)", str(n))[0]:
                    self.note(Deed.CANCELLED, n)

        if self.attempt(set_timers, ROLLBACK_CHANCE):
            self.dawdle(0.1)
            self.attempt(cancel_timers, 0.3)

    def _commit_one(self, delay: float = 0, has_own_key: bool = False) -> Enqueued | None:
        made: list[Enqueued] = []

        def work() -> None:
            made.append(enqueued := self._announce_any())
            enqueued.has_own_key = has_own_key
            enqueued.not_before = time.time() + delay if delay else 0
            self._enqueue(enqueued)
        return made[0] if self.attempt(work) else None

    def _announce_any(self) -> Enqueued:
        return self.announce(self.random.choice(SUPPLIED))

    def _enqueue(self, enqueued: Enqueued) -> Enqueued:
        enqueued.ids = [self._call_enqueue(enqueued)]
        return enqueued

    def _call_enqueue(self, enqueued: Enqueued) -> int:
        n = enqueued.numbers[0]
        key, path = (own_key(n), own_path(n)) if enqueued.has_own_key else (None, "")
        return int(self.query(
            "SELECT outbox.enqueue(%s, jsonb_build_object('n', %s::int), ordering_key => %s::text, "
            "idempotency_key => %s, path => %s, run_at => to_timestamp(nullif(%s::float8, 0)))",
            enqueued.endpoint, n, enqueued.ordering_key(n), key, path, enqueued.not_before)[0])
