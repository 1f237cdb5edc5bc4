"""Endpoints that are SQL functions: work after commit, committed once."""

import pytest

from harness import Gate, Response, eventually
from harness.fleet import NO_RETRY_SOON, QUICK_RETRY

# `work` fails for a payload while `trouble` names it.
SCHEMA = """
    CREATE SCHEMA "Shop";
    CREATE TABLE done (place serial, payload jsonb, scheduled_at timestamptz);
    CREATE TABLE results OF outbox.result;
    CREATE TABLE trouble (payload jsonb, statement text DEFAULT 'SELECT 1 / 0');

    CREATE FUNCTION work(given jsonb) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO done (payload) VALUES (given);
        EXECUTE coalesce((SELECT statement FROM trouble WHERE payload = given), '');
    END $$;
    CREATE FUNCTION "Shop".timed(given jsonb, at timestamptz) RETURNS integer LANGUAGE sql AS $$
        INSERT INTO done (payload, scheduled_at) VALUES (given, at) RETURNING place
    $$;
    CREATE FUNCTION record(r outbox.result) RETURNS void
    LANGUAGE sql AS 'INSERT INTO results SELECT r.*';
"""


@pytest.fixture
def serve(db, start_relay):
    db.execute(SCHEMA)

    def start(lease="10s", **settings):
        return start_relay(db, {"f": {"function": "work", "retry": QUICK_RETRY, **settings}},
                           lease=lease)
    return start


def done(db):
    return db.column("SELECT payload FROM done ORDER BY place")


def test_it_is_given_the_payload_and_the_scheduled_time(db, serve):
    serve(function='"Shop".timed')
    at = db.value("SELECT now() + '200 ms'")
    db.enqueue("f", {"order": 42}, run_at=at)
    eventually(db.count, 0)
    assert db.rows("SELECT payload, scheduled_at FROM done") == \
        [{"payload": {"order": 42}, "scheduled_at": at}]


@pytest.mark.parametrize("statement, error", [("SELECT 1 / 0", "division by zero"),
                                              ("SELECT pg_sleep(600)", "timeout")])
def test_a_failure_is_undone_and_retried_and_holds_only_its_key(db, serve, statement, error):
    db.execute("INSERT INTO trouble VALUES ('3', %s)", statement)
    ids = [db.enqueue("f", n, ordering_key=str(n % 2)) for n in range(10)]
    serve(timeout="1s")
    eventually(lambda: sorted(done(db)), [0, 1, 2, 4, 6, 8])
    eventually(lambda: error in (db.message(ids[3])["last_error"] or ""))
    db.execute("DELETE FROM trouble")
    eventually(db.count, 0)
    assert done(db)[6:] == [3, 5, 7, 9]


def test_it_has_follow_ups_like_any_other(db, serve):
    db.execute("INSERT INTO trouble VALUES ('2')")
    db.enqueue("f", 1)
    bad = db.enqueue("f", 2)
    serve(on_success="record", on_failure="record", retry={**QUICK_RETRY, "attempts": 3})
    eventually(lambda: (db.count(), db.state(bad)), (1, "dead"))
    assert done(db) == [1]
    assert db.rows("SELECT payload, cause, attempts, outcome_unknown FROM results ORDER BY id") == [
        {"payload": 1, "cause": None, "attempts": 1, "outcome_unknown": False},
        {"payload": 2, "cause": "gave_up", "attempts": 3, "outcome_unknown": False}]


def test_a_missing_function_loses_nothing(db, serve):
    serve(function="later", retry=NO_RETRY_SOON)
    id = db.enqueue("f", 1)
    eventually(lambda: db.state(id), "retrying")
    assert "does not exist" in db.message(id)["last_error"]
    db.execute("ALTER FUNCTION work RENAME TO later")
    assert db.value("SELECT outbox.retry(%s)", id)
    eventually(lambda: done(db), [1])


def test_an_expired_message_is_not_run(db, serve):
    serve()
    id = db.enqueue("f", 1, expires_at="2000-01-01")
    eventually(lambda: db.state(id), "dead")
    assert done(db) == []


@pytest.mark.parametrize("change, state", [
    ("UPDATE outbox.message SET expires_at = now()", "dead"), ("SELECT outbox.pause('f')", "ready"),
], ids=["expired", "paused"])
def test_a_run_that_starts_late_is_checked_again(db, make_proxy, start_relay, change, state):
    db.execute(SCHEMA)
    network = make_proxy(db.cluster.port)
    late_run = network.hold_up(b"outbox.run_function(")
    id = db.enqueue("f", 1)
    start_relay(db.url_for(port=network.port), {"f": {"function": "work"}})
    eventually(lambda: network.requests_held)
    db.execute(change)
    late_run.set()
    eventually(lambda: db.state(id) != "sending")
    assert done(db) == []
    eventually(lambda: db.state(id), state)


@pytest.mark.threads
def test_each_runs_once_and_in_order_through_a_kill(db, serve):
    db.execute("INSERT INTO trouble VALUES ('150', 'SELECT pg_sleep(600)')")
    db.execute("INSERT INTO outbox.message (endpoint, payload, ordering_key) "
               "SELECT 'f', to_jsonb(n), mod(n, 10) FROM generate_series(0, 299) n")
    doomed = serve(lease="2s", timeout="10m")
    eventually(db.count, 15)
    doomed.kill()
    db.execute("DELETE FROM trouble")
    serve()
    eventually(db.count, 0)
    assert sorted(done(db), key=lambda n: n % 10) == sorted(range(300), key=lambda n: n % 10)


def test_a_reload_that_makes_it_a_url_sends_whole_requests(db, receiver, make_proxy, start_relay):
    network = make_proxy(db.cluster.port)
    failing_run = network.hold_up(b"outbox.run_function(")
    db.enqueue_many("f", 2)
    relay = start_relay(db.url_for(port=network.port), {"f": {"function": "missing"}})
    eventually(lambda: network.requests_held)
    relay.config["endpoints"]["f"] = {"url": receiver.url}
    relay.reload()
    failing_run.set()
    eventually(db.count, 0)
    assert sorted(request.body for request in receiver.requests) == [b'{"n": 1}', b'{"n": 2}']


@pytest.mark.parametrize("answer", [503, Response(429, headers={"Retry-After": "3600"})],
                         ids=["down", "held"])
def test_a_function_owes_nothing_to_the_url_that_it_replaced(db, receiver, start_relay, answer):
    db.execute(SCHEMA)
    receiver.answer = gate = Gate(answer)
    db.enqueue_many("f", 3)
    relay = start_relay(db, {"f": {"url": receiver.url, "retry": NO_RETRY_SOON}})
    receiver.wait_for(3)
    relay.config["endpoints"]["f"] = {"function": "work", "retry": NO_RETRY_SOON}
    relay.reload()
    gate.open()
    eventually(lambda: db.column("SELECT state FROM outbox.backlog"), ["retrying"] * 3)
    db.enqueue("f", "next", delay="500 ms")  # by when an outage would have been logged
    eventually(lambda: done(db), ["next"])
    assert "down" not in relay.log
