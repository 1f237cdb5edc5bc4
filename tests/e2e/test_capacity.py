"""Large backlogs, large bodies and slow receivers stay within bounds."""

import re
import signal
import time
from pathlib import Path

import pytest

from harness import PLAIN_BINARY, Gate, enqueue, eventually


def rows_read(db):
    """By sessions that have ended, from all of the schema's tables and indexes."""
    db.close()
    eventually(lambda: db.cluster.admin.value(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = %s", db.name), 0)
    return db.value("SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables) + "
                    "(SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)")


def peak_megabytes(relay):
    status = Path(f"/proc/{relay.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


@pytest.mark.parametrize("limit", [1, 7, 32])
def test_concurrency_is_reached_and_never_passed(db, receiver, start_relay, limit):
    receiver.answer = gate = Gate()
    db.enqueue_many("billing", 300)
    setting = {} if limit == 32 else {"concurrency": limit}
    start_relay(db, {"billing": {"url": receiver.url, **setting}})
    eventually(lambda: receiver.in_flight, limit)
    assert db.value("SELECT sending FROM outbox.status") <= 2 * limit
    gate.open()
    eventually(db.count, 0)
    assert receiver.peak_concurrency == limit
    assert len(receiver.requests) == 300


@pytest.mark.threads
def test_a_hanging_endpoint_holds_up_no_other(db, make_receiver, start_relay):
    hanging, healthy = make_receiver(Gate()), make_receiver()
    db.enqueue_many("hanging", 5000)
    start_relay(db, {"hanging": {"url": hanging.url, "timeout": "5m", "concurrency": 100},
                     "healthy": healthy.url})
    eventually(lambda: hanging.in_flight, 100)
    db.enqueue_many("healthy", 500)
    eventually(db.count, 5000)
    assert (len(healthy.requests), len(hanging.requests)) == (500, 100)


@pytest.mark.slow
def test_a_response_slower_than_the_lease_is_not_sent_twice(db, receiver, start_relay):
    receiver.answer = lambda request: time.sleep(7)
    for _ in range(2):
        start_relay(db, {"billing": receiver.url}, lease="3s")
    db.enqueue("billing", "charge")
    eventually(db.count, 0)
    assert receiver.payloads == ["charge"]


@pytest.mark.slow
@pytest.mark.parametrize("concurrency, count", [(32, 50000), (1000, 3000)])
def test_a_backlog_with_256_descriptors(db, receiver, start_relay, concurrency, count):
    db.enqueue_many("billing", count)
    relay = start_relay(db, {"billing": {"url": receiver.url, "concurrency": concurrency}},
                        ["--until-empty"], wrapper=["prlimit", "--nofile=256"], binary=PLAIN_BINARY)
    assert relay.wait(150) == 0, relay.log
    assert db.count() == 0
    assert len(receiver.requests) == len({request.key for request in receiver.requests}) == count


@pytest.mark.slow
def test_a_hundred_20_mb_bodies_do_not_exhaust_memory(db, receiver, start_relay):
    sizes = []

    def measure(request):
        sizes.append(len(request.body))
        request.body = b""

    receiver.answer = measure
    db.execute("INSERT INTO outbox.message (endpoint, body) "
               "VALUES ('store', convert_to(repeat('x', 20000000), 'SQL_ASCII'))")
    db.execute("INSERT INTO outbox.message (endpoint, body) "  # copied without recompressing
               "SELECT endpoint, body FROM outbox.message, generate_series(2, 100)")
    relay = start_relay(db, {"store": {"url": receiver.url, "concurrency": 100, "timeout": "2m"}},
                        binary=PLAIN_BINARY)
    eventually(db.count, 0, timeout=150)
    assert sizes == 100 * [20000000]
    assert peak_megabytes(relay) < 256


@pytest.mark.slow
def test_statistics_from_an_empty_table_then_200000_rows(make_cluster, receiver, start_relay):
    db = make_cluster({"autovacuum": "off"}).create_database().migrate()
    db.execute("VACUUM ANALYZE")
    receiver.answer = lambda request: 500 if len(receiver.requests) % 10 == 1 else 200
    relay = start_relay(db, {"billing": {"url": receiver.url, "concurrency": 4,
                                         "retry": {"first": "10ms"}}}, lease="5m")
    for _ in range(10):  # enough for PostgreSQL to settle on its plans
        db.enqueue("billing")
        eventually(db.count, 0)
    relay.signal(signal.SIGSTOP)  # any plan would step over the rows while they are uncommitted
    db.enqueue_many("billing", 200000)
    relay.signal(signal.SIGCONT)
    receiver.wait_for(3000)
    relay.stop()
    # One plan that walks the table would read all of it for each batch.
    assert rows_read(db) < 30 * len(receiver.requests) + 50000


def test_a_heavy_claim_that_cannot_be_read_costs_no_attempt(db, receiver, start_relay):
    """Its bodies need one more connection, which the database refuses for a while."""
    start_relay(db, {"store": {"url": receiver.url, "delivery": "at_most_once"}})
    db.enqueue("store", "opens the other connections")
    eventually(db.count, 0)
    app = db.connect(autocommit=True)
    db.cluster.admin.execute(f"ALTER DATABASE {db.name} ALLOW_CONNECTIONS false")
    bodies = [letter * 300_000 for letter in (b"a", b"b")]
    for body in bodies:
        enqueue(app, "store", body=body, ordering_key="k")

    def claim():
        return app.execute("SELECT max(claim) FROM outbox.message").fetchone()[0]

    first = eventually(claim)
    eventually(lambda: claim() > first)
    db.cluster.admin.execute(f"ALTER DATABASE {db.name} ALLOW_CONNECTIONS true")
    eventually(db.count, 0)
    assert [request.body for request in receiver.requests[1:]] == bodies
