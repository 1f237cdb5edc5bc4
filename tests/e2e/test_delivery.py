"""Commit means send, and rollback means nothing."""

from datetime import timedelta

import psycopg
import pytest

from harness import Gate, enqueue, eventually


@pytest.fixture
def relay(db, receiver, start_relay):
    return start_relay(db, {"billing": receiver.url + "/charges"})


def drained(db, receiver):
    """What was sent, once the outbox is empty."""
    eventually(db.count, 0)
    return receiver.payloads


def test_a_committed_message_is_sent_once_and_removed(db, receiver, relay):
    db.enqueue("billing", {"order": 42})
    assert drained(db, receiver) == [{"order": 42}]
    request, = receiver.requests
    assert (request.method, request.path) == ("POST", "/charges")


def test_nothing_is_sent_before_the_commit_or_after_a_rollback(db, receiver, relay):
    committing, aborting = db.connect(), db.connect()
    enqueue(committing, "billing", "committed")
    enqueue(aborting, "billing", "rolled back")
    db.enqueue("billing", "marker")
    assert drained(db, receiver) == ["marker"]
    aborting.rollback()
    committing.commit()
    assert drained(db, receiver) == ["marker", "committed"]


def test_a_rollback_to_a_savepoint_withdraws_only_what_followed_it(db, receiver, relay):
    app = db.connect()
    enqueue(app, "billing", "before")
    app.execute("SAVEPOINT attempt")
    enqueue(app, "billing", "withdrawn")
    app.execute("ROLLBACK TO attempt")
    enqueue(app, "billing", "after")
    app.commit()
    assert sorted(drained(db, receiver)) == ["after", "before"]


def test_a_retried_transaction_sends_once(db, receiver, relay):
    db.execute("CREATE TABLE account AS SELECT 0 AS balance")
    app = db.connect()
    app.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
    enqueue(app, "billing", "charge", idempotency_key="order-1")
    db.execute("UPDATE account SET balance = 1")
    with pytest.raises(psycopg.errors.SerializationFailure):
        app.execute("UPDATE account SET balance = 2")
    app.rollback()
    enqueue(app, "billing", "charge", idempotency_key="order-1")
    app.commit()
    assert drained(db, receiver) == ["charge"]


def test_a_supplied_key_is_sent_and_remembered_after_delivery(db, receiver, relay):
    first = db.enqueue("billing", "charge", idempotency_key="order-1")
    eventually(db.count, 0)
    assert db.enqueue("billing", "charge", idempotency_key="order-1") == first
    assert drained(db, receiver) == ["charge"]
    assert receiver.requests[0].key == "order-1"


def test_insert_and_copy_are_sent_too_each_with_its_own_key(db, receiver, relay):
    db.execute("INSERT INTO outbox.message (endpoint, payload) VALUES ('billing', '1')")
    with db.connect() as app, \
            app.cursor().copy("COPY outbox.message (endpoint, payload) FROM STDIN") as copy:
        copy.write("billing\t2\nbilling\t3\n")
    assert sorted(drained(db, receiver)) == [1, 2, 3]
    assert len({request.key for request in receiver.requests}) == 3


def test_a_lower_id_that_commits_last_is_sent(db, receiver, relay):
    slow = db.connect()
    low = enqueue(slow, "billing", "low")
    db.enqueue_many("billing", 500)
    assert db.enqueue("billing", "high") > low
    assert len(drained(db, receiver)) == 501
    slow.commit()
    assert drained(db, receiver)[501:] == ["low"]


def test_a_lower_id_is_sent_while_higher_ones_keep_coming(db, receiver, start_relay):
    def enqueue_another(request):
        db.enqueue("billing", "high")

    slow = db.connect()
    enqueue(slow, "billing", "low")
    db.enqueue_many("billing", 20)
    receiver.answer = enqueue_another
    start_relay(db, {"billing": {"url": receiver.url, "concurrency": 1}})
    receiver.wait_for(50)
    slow.commit()
    eventually(lambda: "low" in receiver.payloads)


@pytest.mark.parametrize("boundary", [2**31, 2**32, 2**53, 2**63 - 10])
def test_large_ids(db, receiver, start_relay, boundary):
    db.execute("SELECT setval(pg_get_serial_sequence('outbox.message', 'id'), %s)", boundary - 3)
    ids = [db.enqueue("billing", n) for n in range(6)]
    assert ids[0] < boundary < ids[-1]
    receiver.script(*6 * [500], 200)
    start_relay(db, {"billing": {"url": receiver.url, "retry": {"first": "10ms"}}})
    eventually(db.count, 0)
    assert sorted(r.json for r in receiver.requests if r.status == 200) == list(range(6))


def test_a_database_whose_default_isolation_is_serializable(db, receiver, start_relay):
    db.execute(f"ALTER DATABASE {db.name} SET default_transaction_isolation = serializable")
    relay = start_relay(db, {"billing": receiver.url})
    app = db.connect(autocommit=True)
    assert app.execute("SHOW transaction_isolation").fetchone() == ("serializable",)
    for n in range(300):
        enqueue(app, "billing", n)
    assert sorted(drained(db, receiver)) == list(range(300))
    assert "serializ" not in relay.log


@pytest.mark.parametrize("argument", ["delay", "run_at"])
def test_a_delayed_message_is_not_sent_early(db, receiver, relay, argument):
    arrivals = []
    receiver.answer = lambda request: arrivals.append(db.value("SELECT now()"))
    delay = timedelta(seconds=0.7)
    due = db.value("SELECT now()") + delay
    db.enqueue("billing", "soon", **{argument: delay if argument == "delay" else due})
    distant = db.enqueue("billing", "distant", delay=timedelta(days=1))
    eventually(db.count, 1)
    assert receiver.payloads == ["soon"]
    assert arrivals[0] >= due
    assert db.state(distant) == "scheduled"


def test_an_unknown_endpoint_waits_until_a_relay_knows_it(db, receiver, relay):
    waiting = db.enqueue("shipping", "parcel")
    db.enqueue("billing", "marker")
    eventually(db.count, 1)
    assert db.message(waiting)["attempts"] == 0
    eventually(lambda: db.value("SELECT condition FROM outbox.status WHERE endpoint = 'shipping'"),
               "unrouted")
    relay.config["endpoints"]["shipping"] = {"url": receiver.url}
    relay.reload()
    assert drained(db, receiver) == ["marker", "parcel"]


def test_a_call_in_flight_holds_no_transaction_and_no_row_lock(db, receiver, relay):
    receiver.answer = Gate()
    id = db.enqueue("billing")
    receiver.wait_for(1)
    assert db.state(id) == "sending"
    assert db.value("SELECT id FROM outbox.message FOR UPDATE NOWAIT") == id
    eventually(lambda: db.value("SELECT count(xact_start) FROM pg_stat_activity WHERE datname = %s "
                                "AND application_name <> 'test'", db.name), 0)


def test_cancel_is_too_late_once_a_message_was_attempted(db, receiver, start_relay):
    receiver.answer = gate = Gate(500)
    start_relay(db, {"billing": {"url": receiver.url, "retry": {"first": "1h", "max": "1h"}}})
    id = db.enqueue("billing")
    receiver.wait_for(1)
    assert db.value("SELECT outbox.cancel(%s)", id) is False
    gate.open()
    eventually(lambda: db.state(id), "retrying")
    assert db.value("SELECT outbox.cancel(%s)", id) is False


@pytest.mark.parametrize("ending, sent", [("commit", []), ("rollback", ["cancelled"])])
def test_an_open_cancel_holds_its_message_and_no_other(db, receiver, start_relay, ending, sent):
    id = db.enqueue("billing", "cancelled")
    db.enqueue("billing", "marker")
    app = db.connect()
    assert app.execute("SELECT outbox.cancel(%s)", [id]).fetchone() == (True,)
    start_relay(db, {"billing": receiver.url})
    eventually(db.count, 1)
    assert receiver.payloads == ["marker"]
    getattr(app, ending)()
    assert drained(db, receiver) == ["marker", *sent]


@pytest.mark.threads
def test_cancel_racing_the_relay_tells_the_truth(db, receiver, relay):
    app = db.connect(autocommit=True)
    too_late = []
    for n in range(200):
        id = enqueue(app, "billing", n)
        app.execute("SELECT pg_sleep(%s)", [n % 4 / 1000])
        if n % 50 == 0:  # so that the relay wins some, however slow it is
            eventually(lambda: n in receiver.payloads)
        if not app.execute("SELECT outbox.cancel(%s)", [id]).fetchone()[0]:
            too_late.append(n)
    assert sorted(drained(db, receiver)) == too_late


def test_an_outcome_finds_its_message_after_the_table_is_rewritten(db, receiver, start_relay):
    """Another message, still unanswered, moves into the place of the one that succeeds."""
    gates = {"first": Gate(), "second": Gate()}
    receiver.answer = lambda request: gates[request.json]
    for name in gates:
        db.enqueue("billing", name)
    start_relay(db, {"billing": receiver.url})
    receiver.wait_for(2)
    place_of = "SELECT ctid::text FROM outbox.message WHERE payload = to_jsonb(%s::text)"
    old_place = db.value(place_of, "first")
    db.execute("VACUUM FULL outbox.message")
    db.execute("UPDATE outbox.message SET context = '1' WHERE payload = '\"second\"'")
    assert db.value(place_of, "second") == old_place
    gates["first"].open()
    eventually(lambda: db.column("SELECT payload FROM outbox.message"), ["second"])
    gates["second"].open()
    eventually(db.count, 0)
    assert len(receiver.requests) == 2
