"""Poolers, failover, faulty connections and unusual settings, each with the real thing."""

import select
import socket
from itertools import groupby

import psycopg
import pytest

from harness import Gate, enqueue, eventually
from harness.fleet import (QUICK_RETRY, bell_is_held, by_payload, pass_markers, sent,
                           wait_for_owner, wait_to_join)
from harness.listener import Listener
from harness.pgbouncer import pgbouncer

RECORD = """
    CREATE TABLE done (id bigint);
    CREATE FUNCTION record(r outbox.result) RETURNS void
    LANGUAGE sql AS 'INSERT INTO done VALUES (r.id)';
    CREATE FUNCTION work(payload jsonb) RETURNS void
    LANGUAGE sql AS 'INSERT INTO done VALUES (0)';
"""


def test_pgbouncer_in_transaction_mode(db, receiver, cleanup, start_relay):
    db.execute(RECORD)
    url = db.url_for(port=cleanup.enter_context(pgbouncer(db)))
    endpoints = {"e": {"url": receiver.url, "on_success": "record"}}
    old = start_relay(url, endpoints)
    wait_for_owner(db, "e", old)
    new = wait_to_join(db, start_relay(url, endpoints))
    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as application:
        ids = [enqueue(application, "e", n, ordering_key="k") for n in range(30)]
        receiver.wait_for(10)
        old.stop()
        ids += [enqueue(application, "e", n, ordering_key="k") for n in range(30, 40)]
        eventually(db.count, 0)
        assert receiver.payloads == list(range(40))
        assert db.column("SELECT id FROM done ORDER BY id") == ids

        # The servers' sessions are shared with applications, and must be left as they were.
        for _ in range(6):
            assert application.execute(
                "SELECT current_setting('idle_session_timeout'), "
                "current_setting('statement_timeout'), current_setting('lock_timeout'), "
                "current_setting('enable_seqscan'), (SELECT count(*) FROM pg_listening_channels())"
            ).fetchone() == ("0", "0", "0", "on", 0)
    assert not bell_is_held(db)
    assert "cannot" not in old.log + new.log


class LongRecords(Listener):
    """Speaks TLS for a database, and ends each long answer with the longest record there is."""

    def __init__(self, db, tls):
        self._address, self._tls = ("127.0.0.1", db.cluster.port), tls
        super().__init__()

    def serve(self, connection, number):
        connection.recv(8)  # the request for TLS
        connection.sendall(b"S")
        with self._tls.wrap_socket(connection.dup(), server_side=True) as client, \
                socket.create_connection(self._address) as server:
            answer = b""
            while True:
                source = select.select([client, server], [], [])[0][0]
                if not (data := source.recv(1 << 20)):
                    return
                if source is client:
                    server.sendall(data)
                elif (answer := answer + data).endswith((b"Z\0\0\0\5I", b"Z\0\0\0\5E")):
                    client.sendall(answer[:-16384])
                    client.sendall(answer[-16384:])
                    answer = b""


def test_tls_records_longer_than_postgresqls_own(db, receiver, ca, cleanup, start_relay):
    front = cleanup.enter_context(LongRecords(db, ca.server_context()))
    for _ in range(30):
        db.enqueue("e", "x" * 1000)
    start_relay(db.url_for(port=front.port) + "?sslmode=require&gssencmode=disable",
                {"e": receiver.url})
    eventually(db.count, 0)


def either(db, *ports):
    hosts = ",".join(f"127.0.0.1:{port}" for port in ports)
    return f"postgresql://postgres@{hosts}/{db.name}"


def wait_to_replay(primary, standby):
    position = primary.value("SELECT pg_current_wal_insert_lsn()::text")
    eventually(lambda: standby.value("SELECT pg_last_wal_replay_lsn() >= %s::pg_lsn", position))


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["crash", "silence", "read-only"])
def test_failover_to_a_standby(private_db, receiver, make_proxy, cleanup, start_relay, fault):
    primary = private_db
    standby = cleanup.enter_context(primary.cluster.standby()).database(primary.name)
    network = make_proxy(primary.cluster.port)
    gate = Gate()
    receiver.answer = by_payload(a=gate)
    start_relay(either(primary, network.port, standby.cluster.port),
                {"e": {"url": receiver.url, "retry": QUICK_RETRY}}, lease="6s")
    for payload in "abc":
        primary.enqueue("e", payload, ordering_key="k")
    receiver.wait_for(1)
    eventually(lambda: bell_is_held(primary))
    wait_to_replay(primary, standby)

    standby.cluster.promote()
    if fault == "crash":
        primary.cluster.crash()
    elif fault == "silence":
        network.silence()
    else:
        primary.execute("ALTER SYSTEM SET default_transaction_read_only = on")
        primary.execute("SELECT pg_reload_conf()")
    eventually(lambda: standby.value("SELECT heartbeat_at > pg_last_xact_replay_timestamp() "
                                     "FROM outbox.relay"))
    gate.open()
    standby.enqueue("e", "d", ordering_key="k", delay="100 ms")
    eventually(standby.count, 0)
    assert [payload for payload, _ in groupby(receiver.payloads)] == list("abcd")
    # Every connection has moved, also those that write nothing.
    eventually(lambda: bell_is_held(standby))


def test_a_silent_first_host_does_not_delay_every_connection(db, receiver, make_proxy, start_relay):
    silent = make_proxy(db.cluster.port)
    silent.silence()
    start_relay(either(db, silent.port, db.cluster.port) + "?connect_timeout=2",
                {"e": receiver.url})
    db.enqueue("e")
    eventually(db.count, 0)
    sessions = db.value("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
                        "AND application_name LIKE 'outboxd %'")
    assert 0 < silent.connections < sessions


@pytest.mark.slow
@pytest.mark.parametrize("statement, is_pooled", [
    ("heartbeat", False), ("claim", False), ("settle_delivered", False), ("claim", True)])
def test_a_connection_goes_silent_just_before_its_commit(db, receiver, make_proxy, cleanup,
                                                         start_relay, statement, is_pooled):
    network = make_proxy(cleanup.enter_context(pgbouncer(db)) if is_pooled else db.cluster.port)
    # The server keeps that transaction's locks, and no timeout of its own applies.
    network.hold_up(f"outbox.{statement}(".encode(), at=b"COMMIT")
    for payload in "ab":
        db.enqueue("e", payload, ordering_key="k")
    start_relay(db.url_for(port=network.port),
                {"e": {"url": receiver.url, "delivery": "at_most_once"}})
    eventually(db.count, 0)
    assert network.requests_held == 1 and sent(receiver) == list("ab")


@pytest.mark.slow
@pytest.mark.threads
@pytest.mark.parametrize("statement", ["claim", "settle_delivered"])
def test_a_connection_goes_silent_and_its_request_arrives_late(db, receiver, make_proxy, cleanup,
                                                               start_relay, statement):
    # Behind a pooler, the relay cannot end the session that it gave up on.
    network = make_proxy(cleanup.enter_context(pgbouncer(db)))
    late = network.hold_up(f"outbox.{statement}(".encode())
    for payload in "ab":
        db.enqueue("e", payload, ordering_key="k")
    start_relay(db.url_for(port=network.port),
                {"e": {"url": receiver.url, "delivery": "at_most_once"}})
    eventually(db.count, 0)
    assert network.requests_held == 1

    gate = Gate()
    receiver.answer = by_payload(c=gate)
    for payload in "cd":
        db.enqueue("e", payload, ordering_key="k")
    eventually(lambda: "c" in sent(receiver))
    late.set()
    pass_markers(db, "e")
    assert sent(receiver) == list("abc")
    gate.open()
    eventually(db.count, 0)
    assert sent(receiver) == list("abcd")


@pytest.mark.parametrize("statement, key, settings", [
    ("claim", None, {}), ("claim", "k", {}), ("settle_delivered", "k", {}), ("heartbeat", None, {}),
    ("settle_kept", "k", {"on_success": "record"}),
    ("run_follow_ups", "k", {"on_success": "record"}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_commit_whose_answer_is_lost(db, receiver, make_proxy, start_relay, statement, settings,
                                       key):
    db.execute(RECORD)
    network = make_proxy(db.cluster.port)
    network.drop_answer_to(f"outbox.{statement}(".encode())
    ids = [db.enqueue("e", n, ordering_key=key) for n in range(5)]
    # Under at_most_once, a claim wrongly taken for a call would leave its message dead.
    start_relay(db.url_for(port=network.port),
                {"e": {"url": receiver.url, "delivery": "at_most_once", "retry": QUICK_RETRY,
                       "history": "1h", **settings}})
    eventually(db.count, 0)
    assert network.answers_dropped == 1
    assert (receiver.payloads if key else sorted(receiver.payloads)) == list(range(5))
    assert db.column("SELECT attempts FROM outbox.history") == [1] * 5
    assert db.column("SELECT id FROM done ORDER BY id") == (ids if settings else [])


@pytest.mark.parametrize("count", [1, 5])
def test_a_function_whose_answer_is_lost_runs_once(db, make_proxy, start_relay, count):
    db.execute(RECORD)
    network = make_proxy(db.cluster.port)
    network.drop_answer_to(b"outbox.run_function(")
    db.enqueue_many("f", count)
    start_relay(db.url_for(port=network.port), {"f": {"function": "work", "retry": QUICK_RETRY}})
    eventually(lambda: network.answers_dropped and db.count() == 0)
    assert db.value("SELECT count(*) FROM done") == count


def test_prepared_transactions(make_cluster, receiver, start_relay):
    db = make_cluster({"max_prepared_transactions": 4}).create_database().migrate()
    gate = Gate()
    receiver.answer = by_payload(d=gate)
    start_relay(db, {"e": receiver.url})
    pass_markers(db, "e")
    application = db.connect(autocommit=True)
    for name in ("a", "never"):
        application.execute("BEGIN")
        enqueue(application, "e", name, ordering_key="k")
        application.execute(f"PREPARE TRANSACTION '{name}'")
    for payload in "bc":
        db.enqueue("e", payload, ordering_key="k")
    # Long enough for the relay to rule out low ids, were it blind to prepared transactions.
    until = db.value("SELECT now() + '600 ms'")
    eventually(lambda: pass_markers(db, "e") or db.value("SELECT now() > %s", until))
    for payload in "de":
        db.enqueue("e", payload, ordering_key="k")
    eventually(lambda: sent(receiver), list("bcd"))

    application.execute("ROLLBACK PREPARED 'never'")
    application.execute("COMMIT PREPARED 'a'")
    gate.open()
    eventually(db.count, 0)
    assert sent(receiver) == list("bcdae")


@pytest.mark.parametrize("moment", ["claimed", "settled"])
def test_asynchronous_commit_lets_no_crash_undo_a_call(make_cluster, receiver, start_relay, moment):
    db = make_cluster().create_database().migrate()
    db.cluster.restart(synchronous_commit="off", wal_writer_delay="10s", wal_level="minimal",
                       max_wal_senders=0, autovacuum="off")
    gate = Gate()
    receiver.answer = by_payload(a=gate)
    relay = start_relay(db, {"e": {"url": receiver.url, "delivery": "at_most_once"}})
    pass_markers(db, "e")
    db.enqueue("e", "a")
    eventually(lambda: sent(receiver))
    if moment == "settled":
        db.execute("CHECKPOINT")
        gate.open()
        eventually(db.count, 0)
    db.cluster.crash()
    db.cluster.start()
    assert db.column("SELECT attempts FROM outbox.message") == ([1] if moment == "claimed" else [])
    gate.open()
    eventually(db.count, 0)
    assert sent(receiver) == ["a"] and relay.running
