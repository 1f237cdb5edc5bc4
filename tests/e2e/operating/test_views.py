"""outbox.backlog, outbox.status, outbox.relays and outbox.find."""

import random
from collections import Counter
from datetime import timedelta

import psycopg
import pytest

from harness import Gate, Response, enqueue, eventually, reserve_port

STATES = ["scheduled", "ready", "blocked", "sending", "retrying", "finishing", "dead"]


def condition(db, endpoint="billing"):
    return db.value("SELECT condition FROM outbox.status WHERE endpoint = %s", endpoint)


def test_each_state_has_a_reason_and_a_count(db, every_state):
    reasons = {state: db.message(id)["reason"] for state, id in every_state.items()}
    assert reasons["blocked"].startswith(
        f"waits behind {every_state['dead']}, which is dead: HTTP 422")
    assert "HTTP 422" in reasons["dead"]
    assert "HTTP 500" in reasons["retrying"] and "the next is at" in reasons["retrying"]
    assert "attempt 1" in reasons["sending"]
    assert "on_success" in reasons["finishing"] and "the ledger is closed" in reasons["finishing"]
    assert "not due until" in reasons["scheduled"]
    assert "no running relay has its endpoint" in reasons["ready"]
    assert db.message(every_state["blocked"])["blocked_by"] == every_state["dead"]
    assert db.message(every_state["dead"])["last_response"] == "no such order"

    billing, nowhere = db.rows("SELECT * FROM outbox.status")
    assert [billing[state] for state in STATES] == [1, 0, 1, 1, 1, 1, 1]
    assert (billing["condition"], nowhere["condition"], nowhere["ready"]) == ("ok", "unrouted", 1)
    assert db.column("SELECT owns FROM outbox.relays") == [["billing"]]


def test_status_and_find_agree_with_the_backlog(db):
    """They reach the same states by three different routes."""
    chance = random.Random(6)
    db.execute("INSERT INTO outbox.relay VALUES (gen_random_uuid(), 'h', 1, '', now(), now(), "
               "now() + '1 hour', '{a,b}')")
    db.execute("INSERT INTO outbox.lease (endpoint, relay_id, message_table) "
               "SELECT 'a', id, 'outbox.message'::regclass FROM outbox.relay")
    with db.connect() as connection:
        for key in range(150):
            endpoint, ordering_key = chance.choice("ab"), chance.choice([None, str(key)])
            ids = [enqueue(connection, endpoint, ordering_key=ordering_key,
                           delay=chance.choice(["0", "0", "1 hour"]))
                   for _ in range(chance.randint(1, 4))]
            front = "at_front = ordering_key IS NOT NULL"
            connection.execute("UPDATE outbox.message SET " + chance.choice([
                "failures = 0", front, f"failures = 1, {front}", "epoch = 1", "epoch = 99",
                f"failures = 1, epoch = 1, {front}", f"phase = 'dead', {front}", "phase = 'dead'",
                f"phase = 'finishing', {front}"]) + " WHERE id = %s", [chance.choice(ids)])
    db.execute("INSERT INTO outbox.flight SELECT epoch, 1, id, 0, now(), endpoint, ordering_key "
               "FROM outbox.message WHERE epoch IS NOT NULL AND ordering_key IS NOT NULL")

    backlog = db.rows("SELECT id, endpoint, state, reason FROM outbox.backlog ORDER BY id")
    assert {row["state"] for row in backlog} == set(STATES)
    assert all(row["reason"] for row in backlog)
    assert Counter((row["endpoint"], row["state"]) for row in backlog) == Counter(
        {(row["endpoint"], state): row[state]
         for row in db.rows("SELECT * FROM outbox.status") for state in STATES})
    for endpoint in (None, "a"):
        for states in (None, STATES, *([state] for state in STATES)):
            wanted = [row["id"] for row in backlog if endpoint in (None, row["endpoint"])
                      and row["state"] in (states or STATES)]
            assert db.column("SELECT outbox.find(%s, %s)", endpoint, states) == wanted, states
            few = db.column("SELECT outbox.find(%s, %s, max_count => 3)", endpoint, states)
            assert len(few) == 3 and set(few) <= set(wanted)


def test_find_refuses_an_unknown_state(db):
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="the states are"):
        db.execute("SELECT outbox.find(states => '{daed}')")


def test_finding_a_few_among_many_reads_only_a_few(db):
    db.execute("ANALYZE outbox.message")  # while it is empty
    db.enqueue_many("busy", 5000)
    db.execute("INSERT INTO outbox.message (endpoint, ordering_key) "
               "SELECT 'keyed', 'k' FROM generate_series(1, 5000)")
    db.execute("UPDATE outbox.message SET phase = 'dead' WHERE id = %s", db.enqueue("rare"))
    for _ in ("with stale statistics", "with fresh ones"):
        connection = db.connect()
        for arguments in ("", "'rare',", "'busy',", "'keyed',", "NULL, '{dead}',",
                          "NULL, '{retrying}',", "'keyed', '{ready}',", "'keyed', '{blocked}',"):
            connection.execute("SELECT * FROM outbox.backlog WHERE id = ANY "
                               f"(ARRAY(SELECT outbox.find({arguments} max_count => 5)))")
        read, = connection.execute("SELECT seq_tup_read + idx_tup_fetch "
                                   "FROM pg_stat_xact_user_tables WHERE relname = 'message'")
        assert read[0] < 1000
        db.execute("ANALYZE outbox.message")


def test_a_message_being_sent_stays_ahead_of_a_lower_id(db, receiver, start_relay):
    receiver.answer = Gate()
    late = db.connect()
    lower = enqueue(late, "billing", ordering_key="k")
    higher = db.enqueue("billing", ordering_key="k")
    start_relay(db, {"billing": receiver.url})
    receiver.wait_for(1)
    late.commit()
    assert (db.state(lower), db.message(lower)["blocked_by"]) == ("blocked", higher)
    assert db.row("SELECT ready, blocked, sending FROM outbox.status") == {
        "ready": 0, "blocked": 1, "sending": 1}


def test_oldest_age_counts_from_when_a_message_was_due(db):
    def age():
        return db.value("SELECT oldest_age FROM outbox.status")

    db.enqueue("billing", delay="1 hour")
    db.enqueue("billing", run_at="infinity")
    assert age() is None
    db.execute("INSERT INTO outbox.message (endpoint, created_at, run_at) "
               "VALUES ('billing', now() - interval '9 days', now() - interval '2 hours')")
    db.enqueue("billing", run_at="-infinity")
    assert timedelta(hours=2) <= age() < timedelta(hours=3)


def test_a_response_is_cut_between_characters_and_may_be_binary(db):
    assert db.value("SELECT outbox.preview(%s)", ("a" + "é" * 600).encode()) == "a" + "é" * 511
    assert db.value("SELECT outbox.preview(%s)", b"a\0\xff") == r"a\000\377"


def test_conditions_follow_the_relay(db, start_relay):
    db.enqueue_many("billing", 20)
    assert condition(db) == "no_relay"
    relay = start_relay(db, {"billing": {"url": f"http://127.0.0.1:{reserve_port()}",
                                         "retry": {"first": "10ms"}}, "idle": {"function": "f"}})
    eventually(lambda: condition(db), "down")
    assert condition(db, "idle") == "ok"
    assert db.value("SELECT last_error FROM outbox.status WHERE endpoint = 'billing'")
    assert db.value("SELECT bool_and(reason LIKE '%endpoint is down%') FROM outbox.backlog "
                    "WHERE state <> 'sending'")
    relay.stop()
    assert condition(db) == "no_relay"
    assert db.rows("SELECT * FROM outbox.relays") == []


def test_resume_lifts_a_hold_but_not_the_next(db, receiver, start_relay):
    receiver.answer = Response(429, headers={"Retry-After": "600"})
    start_relay(db, {"billing": receiver.url})
    first = db.enqueue("billing")
    eventually(lambda: condition(db), "throttled")
    db.enqueue("billing")
    db.execute("SELECT outbox.resume('billing'), outbox.retry(%s)", first)
    receiver.wait_for(2)
    eventually(lambda: condition(db), "throttled")


def test_everything_that_an_operator_reads_has_a_comment(db):
    assert db.column("""
        SELECT concat_ws('.', c.relname, a.attname) FROM pg_class c
        LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
                                AND c.relname IN ('backlog', 'status', 'relays', 'history')
        WHERE c.oid = ANY ('{outbox.message, outbox.backlog, outbox.status, outbox.relays,
                             outbox.timers, outbox.history}'::regclass[])
          AND (obj_description(c.oid) IS NULL
               OR (a.attnum > 0 AND col_description(c.oid, a.attnum) IS NULL))""") == []
