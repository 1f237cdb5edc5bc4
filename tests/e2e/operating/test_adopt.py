"""A restored dump sends nothing until outboxd adopt, and then loses nothing."""

import pytest

from harness import Gate, eventually, outboxd


@pytest.fixture
def dump(cluster, db, make_receiver, start_relay):
    """Taken while a relay with a long lease is in the middle of a key's first message."""
    receiver = make_receiver(Gate())
    for n in (1, 2, 3):
        db.enqueue("billing", n, ordering_key="k", idempotency_key=f"key{n}")
    relay = start_relay(db, {"billing": receiver.url}, lease="2m")
    receiver.wait_for(1)
    with db.connect() as last_moment:
        last_moment.execute("""
            SELECT outbox.pause('billing'), outbox.enqueue('billing', '"plain"'),
                   outbox.set_timer('t', 'later', '"timer"', delay => '1 ms')""")
    text = cluster.run("pg_dump", "--clean", "--if-exists", db.url)
    relay.kill()
    return text


@pytest.fixture(params=["elsewhere", "in place"])
def copy(request, cluster, db, empty_db, dump):
    target = db if request.param == "in place" else empty_db
    cluster.run("psql", "-v", "ON_ERROR_STOP=1", "-f", "-", target.url, input=dump)
    target.execute("SELECT outbox.resume()")
    return target


def test_a_copy_waits_for_adoption_and_then_sends_everything(copy, receiver, start_relay):
    relay = start_relay(copy, {"billing": receiver.url, "later": receiver.url})
    relay.wait_for_log("adopt")
    assert copy.column("SELECT DISTINCT condition FROM outbox.status") == ["copied"]
    assert "outboxd adopt" in copy.message(1)["reason"]
    assert "outboxd adopt" in outboxd("doctor", "-c", relay.config_path, status=1).stdout
    assert receiver.requests == [] and copy.count() == 4

    assert "adopted" in outboxd("adopt", "-d", copy.url).stdout
    receiver.wait_for(5)
    eventually(copy.count, 0)
    assert sorted(map(str, receiver.payloads)) == ["1", "2", "3", "plain", "timer"]
    assert [r.key for r in receiver.requests if r.json in (1, 2, 3)] == ["key1", "key2", "key3"]
    assert copy.column("SELECT pid FROM outbox.relays") == [relay.pid]
    assert copy.enqueue("billing", 1, ordering_key="k", idempotency_key="key1") == 1


def test_a_copy_can_start_empty(copy, receiver, start_relay):
    outboxd("adopt", "--discard-pending", "-d", copy.url)
    for table in ("message", "timer", "timer_clock", "hint", "remembered_key"):
        assert copy.rows(f"TABLE outbox.{table}") == []
    copy.enqueue("billing", "new", ordering_key="k")
    start_relay(copy, {"billing": receiver.url, "later": receiver.url})
    eventually(copy.count, 0)
    assert receiver.payloads == ["new"]


def test_data_alone_is_a_copy_too(cluster, db, empty_db):
    for served in db, empty_db.migrate():
        served.execute("SELECT outbox.make_home()")
    db.enqueue("billing")
    data = cluster.run("pg_dump", "--data-only", "--exclude-table=outbox.migration", db.url)
    cluster.run("psql", "-v", "ON_ERROR_STOP=1", "-f", "-", empty_db.url, input=data)
    assert empty_db.column("SELECT condition FROM outbox.status") == ["copied"]


def test_the_original_is_never_emptied_by_mistake(db, command):
    db.execute("SELECT outbox.make_home(), outbox.enqueue('billing')")
    assert "not a copy" in command("adopt").stdout
    assert "not a copy" in command("adopt", "--discard-pending", status=1).stderr
    assert db.count() == 1


def test_a_relay_does_not_adopt_a_copy_that_is_still_being_restored(db, receiver, start_relay):
    """pg_restore --jobs may finish the small tables first. It adds a table's key after its rows."""
    db.execute("INSERT INTO outbox.home VALUES ('the original'); "
               "ALTER TABLE outbox.message DROP CONSTRAINT message_pkey")
    start_relay(db, {"billing": receiver.url})
    eventually(lambda: db.rows("TABLE outbox.relays"))
    db.enqueue("billing")
    db.execute("ALTER TABLE outbox.message ADD PRIMARY KEY (id)")
    assert db.column("SELECT condition FROM outbox.status") == ["copied"]
