"""Trials of how much: draining a backlog, the application's commits, and keeping up for long."""

import statistics
import sys
import time
from dataclasses import dataclass

from .contender import Contender
from .outboxd import Outboxd
from .peer import Peer
from .stage import Figures, Stage, require
from .usage import descriptors, megabytes
from .workload import NEXT, NO_BACKLOG, NOW, Shape, Writers, create_orders, written


def contender(stage: Stage, shape: Shape, peer: bool) -> Contender:
    return Peer(stage, shape) if peer else Outboxd(stage, shape)


@dataclass(frozen=True)
class Drain:
    shape: Shape
    peer: bool = False

    def run(self, stage: Stage) -> Figures:
        count = stage.scaled(self.shape.messages)
        relay = contender(stage, self.shape, self.peer)
        relay.load(count)
        if self.shape.follow_up:
            create_orders(stage.db, count)
        stage.db.execute("VACUUM ANALYZE")
        if self.shape.old_transaction:
            stage.db.connect().execute(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")

        began = relay.start()
        with stage.attached(relay.pids[0]):
            relay.await_arrival(count)
            ended = relay.await_empty()
        self._verify(relay, count)
        return ended.per_message(began, count) | relay.memory()

    def _verify(self, relay: Contender, count: int) -> None:
        shape, counts = self.shape, relay.receiver.counts()
        relay.receiver.verify(count)
        # The peer drops the spaces from its JSON.
        require(counts["bytes"] > 0.85 * shape.size * count, f"bodies are too short: {counts}")
        require(counts["signed_requests"] == counts["requests"] * shape.signed,
                f"signatures are missing: {counts}")
        if shape.follow_up:
            wrong = relay.db.value("SELECT count(*) FROM bench.orders WHERE paid <> 1")
            require(wrong == 0, f"{wrong} follow-ups did not take effect once")
        if shape.history:
            kept = relay.db.value("SELECT count(*) FROM outbox.history")
            require(kept == count, f"the history has {kept} of {count} messages")


@dataclass(frozen=True)
class Commits:
    """32 writers, where each flush of the WAL takes a millisecond more."""

    peer: bool = False

    def run(self, stage: Stage) -> Figures:
        relay = contender(stage, NO_BACKLOG, self.peer)
        for setting in ("commit_delay = 1000", "commit_siblings = 0"):
            stage.db.execute(f"ALTER DATABASE {stage.db.name} SET {setting}")
        relay.start()
        stage.db.execute(relay.enqueue(NEXT))
        relay.await_arrival(1)
        with stage.attached(relay.pids[0]):
            commits = Writers(stage, relay.enqueue(NEXT), 3 * stage.setup.scale, clients=32).wait()
        count = written(stage.db)
        relay.await_arrival(count)
        relay.receiver.verify(count)
        return {"commits": commits}


@dataclass(frozen=True)
class Steady:
    """Enqueueing at 70% of what the machine can both enqueue and deliver."""

    peer = False
    _PER_COMMIT = 20
    _SIZE = """SELECT sum(pg_total_relation_size(oid))::float8 / 1e6 FROM pg_class
               WHERE relnamespace = 'outbox'::regnamespace AND relkind = 'r'"""

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, NO_BACKLOG)
        statement = f"{relay.enqueue(NEXT, NOW)} FROM generate_series(1, {self._PER_COMMIT})"
        began = relay.start()
        Writers(stage, statement, 10 * stage.setup.scale, clients=8).wait()
        relay.await_arrival(written(stage.db))
        rate = 0.7 * relay.await_empty().per_message(began, written(stage.db))["rate"]
        stage.db.execute("TRUNCATE outbox.message")
        relay.receiver.latencies()

        seconds = stage.setup.minutes * 60
        writers = Writers(stage, statement, seconds, rate / self._PER_COMMIT, clients=8)
        with stage.attached(relay.pids[0]):
            samples = [self._sample(relay, seconds / 30) for _ in range(30)]
        writers.wait()
        relay.await_arrival(written(stage.db))
        relay.await_empty()
        relay.receiver.verify(written(stage.db))

        # The first third is left for the table to reach its size between vacuums.
        figures = {"offered": rate}
        for name in samples[0]:
            middle, last = (statistics.mean(sample[name] for sample in third)
                            for third in (samples[10:20], samples[20:]))
            figures |= {name: last, f"{name}_growth": last / middle if middle else 1}
        return figures | {"kept_up": figures["rate"] / rate} | relay.memory()

    def _sample(self, relay: Outboxd, seconds: float) -> Figures:
        began, before = relay.read(), relay.receiver.counts()["arrived"]
        time.sleep(seconds)
        relay.check_running()
        arrived = relay.receiver.counts()["arrived"] - before
        require(arrived, f"nothing arrived for {seconds:g} s")
        sample = relay.read().per_message(began, arrived) | relay.receiver.latencies() | {
            "table_mb": relay.db.value(self._SIZE),
            "resident_mb": megabytes(relay.pids[0], "VmRSS"),
            "descriptors": descriptors(relay.pids[0])}
        print("   ", *(f"{name}={value:.1f}" for name, value in sample.items()), file=sys.stderr)
        return sample
