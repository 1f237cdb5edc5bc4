"""Trials of how soon a message arrives, alone and beside trouble, and of what waiting costs."""

import re
import ssl
import time
from dataclasses import dataclass
from pathlib import Path

from .contender import Contender
from .outboxd import Outboxd, multiply
from .servers import Receiver
from .stage import Figures, Stage, require
from .throughput import contender
from .workload import NEXT, NO_BACKLOG, NOW, Shape, Writers, written

_SECONDS = 10
_FRESH_KEY = "gen_random_uuid()::text"
_QUERY = re.compile(r"LOG:  (statement|execute \S+): (?!BEGIN|COMMIT)")


def finish(relay: Contender) -> Figures:
    """Waits for all that was written. Returns the latencies since the last time."""
    count = written(relay.db)
    relay.await_arrival(count)
    relay.receiver.verify(count)
    return relay.receiver.latencies()


def warm_up(relay: Contender, key: str = "NULL") -> None:
    """Opens connections, and gives the peer's compiler its chance."""
    relay.db.execute(relay.enqueue(NEXT, key=key))
    finish(relay)
    Writers(relay.stage, relay.enqueue(NEXT, key=key), 1, rate=2000).wait()
    finish(relay)


def _trickle(relay: Contender, statement: str) -> Figures:
    with relay.stage.attached(relay.pids[0]):
        Writers(relay.stage, statement, _SECONDS * relay.stage.setup.scale, rate=100).wait()
    return finish(relay)


def _idle_cost(relay: Outboxd) -> Figures:
    """The database must have been told to log its statements."""
    def statements() -> int:
        return len(_QUERY.findall(relay.stage.setup.cluster.log))

    relay.db.execute(relay.enqueue(NEXT))
    finish(relay)
    time.sleep(1)  # for it to stop expecting more
    before, began = statements(), relay.read()
    with relay.stage.attached(relay.pids[0]):
        time.sleep(max(1, _SECONDS * relay.stage.setup.scale))
    ended = relay.read()
    seconds = ended.clock - began.clock
    relay.check_running()
    return {"queries": (statements() - before) / seconds,
            "relay_percent": (ended.relay - began.relay) * 100 / seconds,
            "postgres_percent": (ended.postgres - began.postgres) * 100 / seconds}


def _log_statements(stage: Stage) -> None:
    stage.db.execute(f"ALTER DATABASE {stage.db.name} SET log_statement = 'all'")


@dataclass(frozen=True)
class Latency:
    peer: bool = False

    def run(self, stage: Stage) -> Figures:
        relay = contender(stage, NO_BACKLOG, self.peer)
        relay.start()
        warm_up(relay)
        return _trickle(relay, relay.enqueue(NEXT, NOW))


@dataclass(frozen=True)
class Idle:
    endpoints: int = 1
    peer = False

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, Shape(messages=0, endpoints=self.endpoints))
        _log_statements(stage)
        relay.start()
        return _idle_cost(relay)


@dataclass(frozen=True)
class FreshKeys:
    """Behind `stuck` messages of one key, whose first is not due."""

    stuck: int
    peer = False

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, NO_BACKLOG)
        if self.stuck:
            stage.db.execute("SELECT outbox.enqueue('hook', '{}', 'stuck', delay => '1 day')")
            relay.copy_message("hook", stage.scaled(self.stuck), ordering_key="'stuck'")
            stage.db.execute("VACUUM ANALYZE")
        stage.db.execute(relay.enqueue(NEXT, key=_FRESH_KEY))
        began = relay.start()
        relay.await_arrival(1)
        first = {"first_ms": (time.monotonic() - began.clock) * 1000}
        warm_up(relay, _FRESH_KEY)
        return first | _trickle(relay, relay.enqueue(NEXT, NOW, _FRESH_KEY)) | relay.memory()


@dataclass(frozen=True)
class BesideHanging:
    peer = False

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, NO_BACKLOG)
        hanging = Receiver(stage, delay_ms=3_600_000)
        relay.endpoints["hanging"] = hanging.endpoint(concurrency=64)
        relay.load(stage.scaled(100_000), "hanging")
        stage.db.execute("VACUUM ANALYZE")
        relay.start()
        stage.cleanup.callback(hanging.process.kill)  # or the relay would wait for its calls
        relay.await_arrival(1, hanging)
        warm_up(relay)
        return _trickle(relay, relay.enqueue(NEXT, NOW))


@dataclass(frozen=True)
class BesideColdTls:
    peer = False
    _CONNECTIONS = 200

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, NO_BACKLOG)
        # Slow to answer, so that each message needs a connection of its own.
        cold = Receiver(stage, "tls", delay_ms=1500)
        assert cold.ca
        # Reading the system's authorities is part of the cost of a real first connection.
        cold.ca.write_text(Path(ssl.get_default_verify_paths().cafile).read_text()
                           + cold.ca.read_text())
        relay.endpoints["cold"] = cold.endpoint(concurrency=self._CONNECTIONS)
        relay.start()
        warm_up(relay)

        before = written(stage.db)
        writers = Writers(stage, relay.enqueue(NEXT, NOW), 2, rate=500)
        relay.await_arrival(before + 50)
        with stage.attached(relay.pids[0]):
            stage.db.execute(f"{relay.enqueue('n', endpoint='cold')} "
                             f"FROM generate_series(0, {self._CONNECTIONS - 1}) n")
            relay.await_arrival(self._CONNECTIONS, cold)
        require(writers.process.poll() is None, "the connections took over two seconds to open")
        writers.wait()
        cold.verify(self._CONNECTIONS)
        require(cold.counts()["connections"] >= self._CONNECTIONS, "connections were reused")
        return finish(relay)


@dataclass(frozen=True)
class Timers:
    """How late timers fire, and what the relay costs in between, with many more set."""

    peer = False

    def run(self, stage: Stage) -> Figures:
        relay = Outboxd(stage, NO_BACKLOG)
        stage.db.execute("SELECT outbox.set_timer('later', 'hook', '{}', delay => '1 day')")
        count = stage.scaled(1_000_000)
        multiply(stage.db, "outbox.timer", "true", count, name="'later-' || n")
        multiply(stage.db, "outbox.timer_clock", "true", count, timer_id="timer_id + n",
                 next_run_at="next_run_at + n * interval '1 s'")
        stage.db.execute("VACUUM ANALYZE")
        require(stage.db.value("SELECT count(*) FROM outbox.timers") > count, "timers are missing")
        _log_statements(stage)
        relay.start()
        idle = _idle_cost(relay)
        return idle | _trickle(relay, f"""
            SELECT outbox.set_timer('soon-' || n, 'hook', bench.as_jsonb(n, due), run_at => due)
            FROM (SELECT {NEXT} n, {NOW} + interval '500 ms' due) timer""")
