"""Applications notify only a relay that is asleep, and always wake it."""

import random
import signal
import time

import pytest

from harness import enqueue, eventually

SLOW_POLL = 1.0  # how long a message would wait after a lost wake-up


@pytest.fixture
def rings(db):
    """A function that lists the notifications so far: endpoints, and "" for a relay letting go."""
    heard = []
    listener = db.connect(autocommit=True)
    listener.add_notify_handler(heard.append)
    listener.execute("LISTEN outbox_work")

    def so_far():
        marker = f"marker {len(heard)}"  # notifications arrive in commit order
        db.execute("SELECT pg_notify('outbox_work', %s)", marker)
        eventually(lambda: listener.execute("SELECT") and marker in [n.payload for n in heard])
        return [n.payload for n in heard if not n.payload.startswith("marker")]

    return so_far


def is_asleep(db):
    return db.value("""
        SELECT EXISTS (SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
                       WHERE d.datname = current_database() AND l.locktype = 'advisory'
                         AND l.objid = 0 AND l.mode = 'ExclusiveLock')""")


def test_nothing_rings_without_a_relay(db, receiver, start_relay, rings):
    db.enqueue("billing")
    relay = start_relay(db, {"billing": receiver.url})
    eventually(lambda: db.count() == 0 and is_asleep(db))
    relay.kill()
    eventually(lambda: not is_asleep(db))
    db.enqueue("billing")
    assert rings() == []


def test_a_sleeping_relay_is_rung(db, receiver, start_relay, rings):
    start_relay(db, {"billing": receiver.url})
    for sent in range(1, 4):
        eventually(lambda: is_asleep(db))
        db.enqueue("billing")
        receiver.wait_for(sent)
    assert rings().count("billing") >= 2  # other databases' rings can make it let go for a moment


def test_a_relay_lets_go_when_rings_crowd(db, receiver, start_relay, rings):
    start_relay(db, {"billing": receiver.url})
    eventually(lambda: is_asleep(db))
    db.execute("SELECT outbox.ring('endpoint ' || n) FROM generate_series(1, 200) n")
    eventually(lambda: "" in rings())
    eventually(lambda: is_asleep(db))


def test_a_relay_lets_go_when_slow_commits_queue_to_ring(private_db, receiver, start_relay):
    """Only the applications wait for a standby, which never comes."""
    db = private_db
    db.cluster.restart(synchronous_standby_names="absent", synchronous_commit="local")
    start_relay(db, {"billing": receiver.url})
    eventually(lambda: is_asleep(db))
    for _ in range(2):
        app = db.connect(autocommit=True)
        app.execute("SET synchronous_commit = on")
        app.pgconn.send_query(b"SELECT outbox.enqueue('billing')")
    eventually(lambda: not is_asleep(db))


def test_nothing_rings_while_writers_overlap(db, receiver, start_relay, rings):
    """As in a busy application, some transaction that enqueued silently is always open."""
    writers = [db.connect(), db.connect()]
    enqueue(writers[0], "billing")
    start_relay(db, {"billing": receiver.url})
    for n in range(1, 21):
        enqueue(writers[n % 2], "billing")
        writers[1 - n % 2].commit()
        receiver.wait_for(n)
    assert rings() == []


@pytest.mark.slow
def test_a_frozen_relay_is_not_rung_for_long(db, receiver, start_relay, rings):
    relay = start_relay(db, {"billing": receiver.url}, lease="30s")
    eventually(lambda: is_asleep(db))
    relay.signal(signal.SIGSTOP)
    eventually(lambda: not is_asleep(db))
    db.enqueue("billing")
    assert rings() == []
    relay.signal(signal.SIGCONT)
    eventually(db.count, 0)


@pytest.mark.slow
def test_no_wake_up_is_lost(db, receiver, start_relay):
    """Each round commits a silent enqueue, which kept the relay awake, so that it now falls asleep.
    Without a last look, about every other round would wait for the slow poll; a few are allowed,
    for a busy machine."""
    pauses = random.Random(1)
    start_relay(db, {"billing": receiver.url})
    app = db.connect()
    waits = []
    for sent in range(1, 41):
        enqueue_silently(db, app)
        time.sleep(pauses.uniform(0, 0.05))
        app.commit()
        committed_at = time.monotonic()
        eventually(lambda: receiver.payloads.count("silent"), sent)
        waits.append(time.monotonic() - committed_at)
    assert sum(wait > 0.8 * SLOW_POLL for wait in waits) <= 3, waits


def enqueue_silently(db, app):
    """Rings from other transactions until the relay is awake to let this one through."""
    while not app.execute("SELECT pg_try_advisory_xact_lock_shared(1869968482, 0)").fetchone()[0]:
        db.execute("SELECT outbox.ring('billing')")
        time.sleep(0.001)
    enqueue(app, "billing", "silent")
