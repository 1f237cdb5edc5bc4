"""What is measured, and the target of each figure."""

from dataclasses import dataclass, replace

from .latency import BesideColdTls, BesideHanging, FreshKeys, Idle, Latency, Timers
from .operators import Operators
from .stage import Trial
from .throughput import Commits, Drain, Steady
from .workload import Shape


@dataclass(frozen=True)
class Row:
    """With `against`, the target is for the ratio of the two trials' figures."""

    label: str
    trial: Trial
    figure: str = "rate"
    against: Trial | None = None
    at_least: float | None = None
    at_most: float | None = None


PLAIN = Shape()
KEYS = Shape(messages=100_000, keys=1000)
FOLLOW_UP = Shape(messages=50_000, follow_up=True)
SLOW = Shape(messages=120_000, delay_ms=50)
LARGE = Shape(messages=15_000, size=16_000)
HUGE = Shape(messages=400, size=1_000_000)
BACKLOG = Shape(messages=5_000_000)


def _versus_peer(label: str, shape: Shape, at_least: float | None) -> Row:
    return Row(label, Drain(shape), against=Drain(shape, peer=True), at_least=at_least)


def _versus_plain(label: str, shape: Shape, at_least: float | None = None) -> Row:
    return Row(label, Drain(shape), against=Drain(PLAIN), at_least=at_least)


def _memory(label: str, shape: Shape, at_most: float) -> Row:
    return Row(f"{label}: peak memory", Drain(shape), "memory_mb", at_most=at_most)


def _idle(label: str, trial: Trial) -> list[Row]:
    return [Row(f"{label}: relay's CPU", trial, "relay_percent", at_most=0.5),
            Row(f"{label}: PostgreSQL's CPU", trial, "postgres_percent"),
            Row(f"{label}: queries", trial, "queries", at_most=5)]


TARGETS: dict[str, list[Row]] = {
    "drain": [_versus_peer("drain a backlog", PLAIN, 2)],
    "tls": [_versus_peer("over TLS", Shape(protocol="tls"), 2)],
    "old-transaction": [_versus_plain("old transaction open", Shape(old_transaction=True), 0.8)],
    "latency": [Row(f"enqueue to arrival, {name}", Latency(), f"{name}_ms", Latency(peer=True),
                    at_most=0.7) for name in ("median", "p99")],
    "commits": [Row("application commits", Commits(), "commits", Commits(peer=True), at_least=10)],
    "memory": [_memory("drain a backlog", PLAIN, 40)],
    "idle": _idle("idle", Idle()),

    "keys": [_versus_peer("1,000 ordering keys", KEYS, 1.5)],
    "many-keys": [_versus_peer("100,000 ordering keys", Shape(200_000, keys=100_000), 1.5)],
    "keys-old-transaction": [
        Row("1,000 keys, old transaction open", Drain(replace(KEYS, old_transaction=True)),
            against=Drain(KEYS), at_least=0.6)],
    "one-key": [Row("one ordering key", Drain(Shape(messages=3000, keys=1)), at_least=1000)],
    "stuck-key": [
        Row("first key behind 500,000 stuck", FreshKeys(500_000), "first_ms", at_most=1000),
        Row("later keys, median", FreshKeys(500_000), "median_ms", FreshKeys(0), at_most=1.25)],
    "slow-1000": [Row("50 ms receiver, 1,000 in flight", Drain(replace(SLOW, concurrency=1000)),
                      at_least=19_000)],
    "slow-4000": [
        _versus_peer("50 ms receiver, 4,000 in flight", replace(SLOW, concurrency=4000), 2)],
    "endpoints": [_versus_plain("500 endpoints, one busy", Shape(endpoints=500), 0.9),
                  *_idle("500 endpoints, idle", Idle(endpoints=500))],
    "hanging": [
        Row("beside a hanging endpoint, p99", BesideHanging(), "p99_ms", Latency(), at_most=2)],

    "follow-up": [_versus_peer("follow-up", FOLLOW_UP, 2),
                  Row("follow-up", Drain(FOLLOW_UP), at_least=10_000)],
    "history": [_versus_plain("history", Shape(history=True), 0.7)],
    "timers": [Row("timer's lateness, p99", Timers(), "p99_ms", at_most=20),
               *_idle("1,000,000 timers, idle", Timers())],

    "batch": [Row("batches of 100", Drain(Shape(batch=100)), against=Drain(PLAIN, peer=True),
                  at_least=4)],
    "signed": [_versus_peer("signed webhooks", Shape(messages=150_000, signed=True), 2)],
    "http2": [_versus_peer("HTTP/2", Shape(messages=150_000, protocol="http2"), 2)],
    "16kb": [_versus_peer("16 KB payloads", LARGE, 1.5), _memory("16 KB payloads", LARGE, 100)],
    "1mb": [_versus_peer("1 MB payloads", HUGE, 1.5), _memory("1 MB payloads", HUGE, 100)],
    "cold-tls": [
        Row("beside 200 TLS handshakes, worst", BesideColdTls(), "worst_ms", at_most=50)],

    "operators": [
        *(Row(f"2,000,000 rows: {label}", Operators(), figure, at_most=limit)
          for label, figure, limit in (("`status`", "status_ms", 1000),
                                       ("dashboard's first view", "dashboard_ms", 1000),
                                       ("`list`", "list_ms", 100),
                                       ("`list --endpoint`", "list_endpoint_ms", 100),
                                       ("`show`", "show_ms", 100),
                                       ("/metrics", "metrics_ms", 100),
                                       ("`retry` of 500,000", "retry_ms", 20_000),
                                       ("others meanwhile, worst", "beside_retry_ms", 1000))),
        Row("2,000,000 rows: peak memory", Operators(), "memory_mb", at_most=40)],
}

# These run only when named.
FURTHER: dict[str, list[Row]] = {
    "combined": [_versus_plain("ordered, signed, follow-up and history",
                               replace(KEYS, signed=True, follow_up=True, history=True))],
    "backlog": [_versus_plain("backlog of 5,000,000", BACKLOG),
                _memory("backlog of 5,000,000", BACKLOG, 40)],
    "failures": [_versus_plain("10% fail once", Shape(fail_every=10))],
    "distant": [_versus_peer("database 2 ms away", Shape(database_ms=2), None),
                _versus_peer("2 ms away, 1,000 keys", replace(KEYS, database_ms=2), None)],
    "steady": [Row("steady: delivered", Steady()),
               Row("steady: delivered over offered", Steady(), "kept_up", at_least=0.98),
               Row("steady: p99", Steady(), "p99_ms"),
               Row("steady: tables' size", Steady(), "table_mb"),
               Row("steady: peak memory", Steady(), "memory_mb", at_most=40),
               *(Row(f"steady: growth of {name}", Steady(), f"{figure}_growth", at_most=1.1)
                 for name, figure in (("tables", "table_mb"), ("memory", "resident_mb"),
                                      ("descriptors", "descriptors")))],
}
