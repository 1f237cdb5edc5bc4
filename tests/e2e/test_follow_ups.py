"""on_success and on_failure: a call's outcome, brought back into a transaction exactly once."""

import json

import pytest

from harness import CUT, Gate, Response, eventually
from harness.fleet import NO_RETRY_SOON, QUICK_RETRY, by_payload, pass_markers, sent

# `record` misbehaves for payloads that `trouble` names, by running that row's statement.
SCHEMA = """
    CREATE TABLE done OF outbox.result;
    CREATE TABLE trouble (payload text, statement text);
    CREATE TABLE account (id integer PRIMARY KEY, balance integer);
    CREATE TABLE entry (account integer REFERENCES account DEFERRABLE INITIALLY DEFERRED);
    INSERT INTO account VALUES (1, 0), (2, 0);

    CREATE FUNCTION record(r outbox.result) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        INSERT INTO done SELECT r.*;
        EXECUTE coalesce((SELECT statement FROM trouble WHERE payload = r.payload #>> '{}'), '');
    END $$;
    CREATE FUNCTION deal_with(r outbox.result) RETURNS boolean LANGUAGE sql AS $$
        SELECT record(r);
        SELECT (r.context ->> 'dealt_with')::boolean;
    $$;
"""
HANG = "SELECT pg_sleep(600)"
WAIT_FOR_REPAIR = ("DO 'BEGIN WHILE EXISTS (SELECT FROM trouble) LOOP PERFORM pg_sleep(0.3); "
                   "END LOOP; END'")


@pytest.fixture
def serve(db, receiver, start_relay):
    db.execute(SCHEMA)

    def start(lease="10s", **settings):
        endpoint = {"url": receiver.url, "retry": QUICK_RETRY, "on_success": "record",
                    "on_failure": "record", **settings}
        return start_relay(db, {"e": endpoint}, lease=lease)
    return start


def make_trouble(db, payload, statement):
    db.execute("INSERT INTO trouble VALUES (%s, %s)", payload, statement)


def done(db):
    return db.column("SELECT payload FROM done WHERE payload::text !~ 'marker' ORDER BY id")


def sleepers(db):
    return db.value("SELECT count(*) FROM pg_stat_activity "
                    "WHERE wait_event = 'PgSleep' AND datname = current_database()")


def test_on_success_is_given_everything(db, receiver, serve):
    receiver.script(500, Response(201, {"charge": "ch_1"}, {"X-Trace": "t", "Set-Cookie": "s=1"}))
    serve()
    id = db.enqueue("e", {"order": 42}, ordering_key="k", idempotency_key="once", context={"v": 7})
    eventually(db.count, 0)
    assert db.rows("SELECT * FROM done") == [{
        "id": id, "endpoint": "e", "idempotency_key": "once", "ordering_key": "k",
        "payload": {"order": 42}, "context": {"v": 7}, "attempts": 2, "status": 201,
        "response": {"charge": "ch_1"}, "response_body": b'{"charge": "ch_1"}',
        "response_headers": {"content-length": "18", "content-type": "application/json",
                             "x-trace": "t"},
        "error": None, "cause": None, "outcome_unknown": False}]
    assert db.enqueue("e", {"order": 42}, ordering_key="k", idempotency_key="once") == id


@pytest.mark.parametrize("answers, settings, arguments, expected", [
    ([Response(402, {"code": "declined"})], {}, {},
     {"cause": "rejected", "attempts": 1, "status": 402, "error": "HTTP 402",
      "response": {"code": "declined"}, "outcome_unknown": False}),
    ([CUT, 402], {}, {}, {"cause": "rejected", "attempts": 2, "outcome_unknown": True}),
    ([500], {"retry": {**QUICK_RETRY, "attempts": 3}}, {},
     {"cause": "gave_up", "attempts": 3, "status": 500, "outcome_unknown": True}),
    ([Response(404, {"no": "such"})], {"retry": {**NO_RETRY_SOON, "give_up_after": "1s"}}, {},
     {"cause": "gave_up", "attempts": 1, "status": 404, "error": "HTTP 404",
      "response": {"no": "such"}, "outcome_unknown": False}),
    ([200], {}, {"expires_at": "2000-01-01"},
     {"cause": "expired", "attempts": 0, "status": None, "response_body": None,
      "outcome_unknown": False}),
], ids=["declined", "declined-after-a-cut", "attempts", "give_up_after", "expired"])
def test_on_failure_is_told_why(db, receiver, serve, answers, settings, arguments, expected):
    receiver.script(*answers)
    serve(**settings)
    id = db.enqueue("e", "a", **arguments)
    eventually(lambda: db.state(id), "dead")
    [result] = db.rows("SELECT * FROM done")
    assert {name: result[name] for name in expected} == expected
    assert result["error"] and db.message(id)["last_error"] == result["error"]


def test_on_failure_decides_whether_a_message_stays_and_runs_at_each_death(db, receiver, serve):
    receiver.answer = 422
    serve(on_failure="deal_with")
    _, refused, silent = [db.enqueue("e", n, context={"dealt_with": answer}, ordering_key=str(n))
                          for n, answer in enumerate([True, False, None])]
    db.enqueue("e", 3, context={"dealt_with": True}, ordering_key="0")
    eventually(lambda: db.rows("SELECT id, state FROM outbox.backlog ORDER BY id"),
               [{"id": refused, "state": "dead"}, {"id": silent, "state": "dead"}])
    assert db.value("SELECT outbox.retry(%s)", refused)
    eventually(lambda: done(db), [0, 1, 1, 2, 3])


def test_a_response_that_jsonb_cannot_hold_comes_as_bytes(db, receiver, serve):
    bodies = [b"", b"<html>", b'"\\u0000"', b"1e999999", b'"\xff"', b"a\0b",
              b"[" * 200000 + b"]" * 200000]
    receiver.answer = lambda request: Response(200, bodies[request.json["n"] - 1])
    db.enqueue_many("e", len(bodies))
    serve()
    eventually(db.count, 0)
    assert db.column("SELECT response_body FROM done WHERE response IS NULL ORDER BY id") == bodies


def test_a_long_response_is_cut_at_a_mebibyte(db, receiver, serve):
    body = json.dumps("x" * (3 << 20)).encode()
    receiver.answer = Response(200, body)
    serve()
    db.enqueue("e")
    eventually(db.count, 0)
    assert db.rows("SELECT response, response_body FROM done") == \
        [{"response": None, "response_body": body[:1 << 20]}]


@pytest.mark.parametrize("statement, error, status", [
    ("SELECT 1 / 0", "division by zero", 200), ("SELECT 1 / 0", "division by zero", 422),
    (HANG, "timeout", 200), ("INSERT INTO entry VALUES (99)", "foreign key", 422),
    ("SELECT pg_terminate_backend(pg_backend_pid())", "follow-up failed", 200),
], ids=["raises", "on_failure-raises", "hangs", "deferred-constraint", "loses-its-connection"])
def test_a_failing_follow_up_is_retried_alone(db, receiver, serve, statement, error, status):
    receiver.answer = Response(status, {"kept": True})
    make_trouble(db, "bad", statement)
    db.enqueue_many("e", 5)
    bad = db.enqueue("e", "bad", ordering_key="k", context={"dealt_with": True})
    db.enqueue("e", "follower", ordering_key="k", context={"dealt_with": True})
    db.enqueue_many("e", 5)
    # The limits on calls are not the follow-up's.
    serve(timeout="1s", on_failure="deal_with", retry={**QUICK_RETRY, "attempts": 1})
    eventually(lambda: db.value("SELECT failures >= 2 FROM outbox.message WHERE id = %s", bad))
    eventually(lambda: len(done(db)), 10)
    message = db.message(bad)
    assert message["state"] == "finishing" and error in message["last_error"]
    assert "bad" not in done(db) and len(receiver.requests) == 11

    db.execute("DELETE FROM trouble")
    eventually(lambda: done(db)[5:7], ["bad", "follower"])
    assert len(done(db)) == len(receiver.requests) == 12
    assert db.row("SELECT status, response, error, attempts FROM done WHERE id = %s", bad) == {
        "status": status, "response": {"kept": True}, "attempts": 1,
        "error": None if status == 200 else "HTTP 422"}


def test_a_missing_follow_up_waits_to_be_created(db, receiver, serve):
    serve(on_success="later")
    id = db.enqueue("e", "a")
    eventually(lambda: "does not exist" in (db.message(id)["last_error"] or ""))
    assert db.state(id) == "finishing"
    assert not db.value("SELECT outbox.cancel(%s)", id)
    db.execute("CREATE FUNCTION later(r outbox.result) RETURNS void LANGUAGE sql "
               "AS 'SELECT record(r)'")
    eventually(db.count, 0)
    assert done(db) == sent(receiver) == ["a"]


def test_a_follow_up_yields_in_a_deadlock_with_an_application(db, receiver, serve):
    db.execute(f"ALTER DATABASE {db.name} SET deadlock_timeout = '4s'")
    make_trouble(db, "a", "UPDATE account SET balance = balance + 1 WHERE id = 1; "
                          "UPDATE account SET balance = balance + 1 WHERE id = 2")
    application = db.connect()
    application.execute("UPDATE account SET balance = balance + 10 WHERE id = 2")
    serve()
    db.enqueue("e", "a")
    eventually(lambda: db.value("SELECT true FROM pg_stat_activity WHERE %s = ANY "
                                "(pg_blocking_pids(pid))", application.info.backend_pid))
    application.execute("UPDATE account SET balance = balance + 10 WHERE id = 1")
    application.commit()
    eventually(db.count, 0)
    assert db.column("SELECT balance FROM account") == [11, 11]
    assert done(db) == sent(receiver) == ["a"]


def test_a_follow_up_commits_once_though_its_relay_is_killed_within_it(db, receiver, serve):
    make_trouble(db, "a", HANG)
    doomed = serve(lease="2s", timeout="10m")
    db.enqueue("e", "a")
    eventually(lambda: sleepers(db))
    doomed.kill()
    db.execute("DELETE FROM trouble")
    serve()
    eventually(db.count, 0)
    assert done(db) == sent(receiver) == ["a"]


@pytest.mark.threads
@pytest.mark.slow
def test_follow_ups_add_up_through_repeated_kills(db, receiver, serve):
    db.enqueue_many("e", 600)
    for reached in (100, 300):
        doomed = serve(lease="2s", rate="500/s")
        eventually(lambda: len(done(db)) >= reached)
        doomed.kill()
    serve()
    eventually(db.count, 0)
    assert done(db) == [{"n": n} for n in range(1, 601)]


def test_a_follow_up_enqueues_the_next_step(db, receiver, serve):
    make_trouble(db, "charge", "SELECT outbox.enqueue('e', '\"ship\"', ordering_key => 'k')")
    make_trouble(db, "ship", "SELECT outbox.enqueue('e', '\"never\"'); SELECT 1 / 0")
    serve()
    db.enqueue("e", "charge", ordering_key="k")
    eventually(lambda: db.value("SELECT failures > 1 FROM outbox.message"))
    pass_markers(db, "e")
    assert sent(receiver) == ["charge", "ship"] and done(db) == ["charge"]


def test_a_key_is_held_until_the_follow_up_commits(db, receiver, serve):
    make_trouble(db, "a", "SELECT 1 / 0")
    serve(retry=NO_RETRY_SOON)
    a, b = [db.enqueue("e", payload, ordering_key="k") for payload in "ab"]
    eventually(lambda: db.message(a)["last_error"])
    pass_markers(db, "e")
    assert sent(receiver) == ["a"] and db.message(b)["blocked_by"] == a
    db.execute("DELETE FROM trouble")
    assert db.value("SELECT outbox.retry(%s)", a)
    eventually(db.count, 0)
    assert done(db) == sent(receiver) == ["a", "b"]


def test_stopping_leaves_the_outcome_for_the_next_relay(db, receiver, serve):
    gate = Gate(Response(200, {"late": True}))
    receiver.answer = by_payload(a=gate)
    old = serve()
    db.enqueue("e", "a")
    receiver.wait_for(1)
    old.process.terminate()
    eventually(lambda: db.value("SELECT calls_left FROM outbox.lease"))
    gate.open()
    assert old.wait() == 0
    serve()
    eventually(db.count, 0)
    assert db.column("SELECT response FROM done") == [{"late": True}] and sent(receiver) == ["a"]


@pytest.mark.parametrize("setting", ["on_success", "function"])
def test_a_function_that_outlasts_its_lease_commits_once(db, receiver, start_relay, setting):
    db.execute(SCHEMA)
    make_trouble(db, "a", WAIT_FOR_REPAIR)
    db.execute("CREATE FUNCTION record(payload jsonb) RETURNS void LANGUAGE sql AS "
               "'SELECT record(jsonb_populate_record(NULL::outbox.result, "
               "jsonb_build_object(''payload'', payload)))'")
    db.enqueue("e", "a")
    called = {"url": receiver.url} if setting == "on_success" else {}
    start_relay(db, {"e": {setting: "record", **called}})
    eventually(lambda: sleepers(db))
    db.execute("DELETE FROM outbox.lease")  # as another relay does, when this one has gone silent
    db.execute("DELETE FROM trouble")
    eventually(db.count, 0)
    assert done(db) == ["a"]


@pytest.mark.parametrize("endpoints, each, hanging, statement", [
    (3, 10, 12, "SELECT pg_sleep(0.3)"), (26, 1, 20, "")], ids=["few", "many"])
def test_endpoints_whose_follow_ups_hang_leave_connections_for_others(
        db, receiver, start_relay, endpoints, each, hanging, statement):
    db.execute(SCHEMA)
    make_trouble(db, "bad", WAIT_FOR_REPAIR)
    make_trouble(db, "good", statement)
    names = [f"bad{n}" for n in range(endpoints)]
    for name in names * each:
        db.enqueue(name, "bad")
    start_relay(db, {name: receiver.url for name in [*names, "e"]},
                defaults={"on_success": "record", "timeout": "10m", "retry": NO_RETRY_SOON})
    eventually(lambda: hanging <= db.value(
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' "
        "AND datname = current_database() AND xact_start < now() - interval '1 second'"))
    db.enqueue("e", "good")
    eventually(lambda: done(db), ["good"])
    db.execute("DELETE FROM trouble")
    eventually(db.count, 0)
