"""Messages with one ordering_key go one at a time, lowest id first, whatever happens."""

import random
from collections import defaultdict
from itertools import groupby

import psycopg
import pytest

from harness import Gate, enqueue, eventually
from harness.fleet import NO_RETRY_SOON, QUICK_RETRY, by_payload, pass_markers, sent


@pytest.fixture
def serve(db, receiver, start_relay):
    def start(lease="10s", **settings):
        return start_relay(db, {"e": {"url": receiver.url, "retry": QUICK_RETRY, **settings}},
                           lease=lease)
    return start


def line_up(db, *payloads, key="k"):
    return [db.enqueue("e", payload, ordering_key=key) for payload in payloads]


def enqueue_uncommitted(db, payload):
    connection = db.connect()
    enqueue(connection, "e", payload, ordering_key="k")
    return connection


def assert_drains_to(db, receiver, payloads):
    eventually(db.count, 0)
    assert sent(receiver) == payloads
    eventually(lambda: db.value("SELECT count(*) FROM outbox.flight"), 0)


def advance_horizon(db):
    """Delivers keyed messages until the relay has learnt that low ids can no longer commit."""
    floor = db.enqueue("e", "marker 0")

    def has_advanced():
        id = db.enqueue("e", "marker 1", ordering_key="probe", delay="1 day")
        pass_markers(db, "e")
        horizon = db.value("SELECT max(from_id) FROM outbox.hint WHERE ordering_key = 'probe'")
        db.execute("DELETE FROM outbox.message WHERE id = %s", id)
        return (horizon or 0) > floor
    eventually(has_advanced)


@pytest.mark.threads
def test_many_keys_keep_their_order_through_failures(db, receiver, serve):
    dice = random.Random(1)
    busy, overlaps = set(), []

    def answer(request):
        key = request.json["key"]
        if key in busy:
            overlaps.append(key)
        busy.add(key)
        unsettled = db.value("SELECT count(*) FROM outbox.message WHERE ordering_key = %s "
                             "AND (payload->'n')::int < %s", str(key), request.json["n"])
        if unsettled:
            overlaps.append(key)
        busy.discard(key)
        return 500 if dice.random() < 0.2 else 200
    receiver.answer = answer
    db.execute("INSERT INTO outbox.message (endpoint, ordering_key, payload) "
               "SELECT 'e', mod(n, 12), jsonb_build_object('key', mod(n, 12), 'n', n) "
               "FROM generate_series(0, 239) n")
    serve(concurrency=4)
    eventually(db.count, 0)

    seen = defaultdict(list)
    for payload in receiver.payloads:
        seen[payload["key"]].append(payload["n"])
    assert {key: [n for n, _ in groupby(ns)] for key, ns in seen.items()} == \
        {key: list(range(key, 240, 12)) for key in range(12)}
    assert len(receiver.requests) > 240 and not overlaps


def test_a_key_belongs_to_its_endpoint(db, receiver, start_relay):
    receiver.answer = by_payload(slow=Gate())
    start_relay(db, {"e": receiver.url, "other": receiver.url})
    line_up(db, "slow")
    receiver.wait_for(1)
    db.enqueue("other", "quick", ordering_key="k")
    eventually(lambda: sent(receiver), ["slow", "quick"])


@pytest.mark.parametrize("status, state", [(500, "retrying"), (422, "dead")])
@pytest.mark.parametrize("verb, rest", [("retry", ["a", "b"]), ("discard", ["b"])])
def test_a_failed_head_holds_only_its_key(db, receiver, serve, status, state, verb, rest):
    receiver.answer = by_payload(a=[status, 200])
    a, b = line_up(db, "a", "b")
    serve(retry=NO_RETRY_SOON)
    eventually(lambda: db.state(a), state)
    pass_markers(db, "e")
    assert sent(receiver) == ["a"]
    assert (db.state(b), db.message(b)["blocked_by"]) == ("blocked", a)

    assert db.value(f"SELECT outbox.{verb}(%s)", a)
    assert_drains_to(db, receiver, ["a", *rest])


@pytest.mark.parametrize("release, expected", [
    ("SELECT outbox.cancel(%s)", ["b"]),
    ("DELETE FROM outbox.message WHERE id = %s", ["b"]),
    ("SELECT outbox.retry(%s)", ["a", "b"]),
    ("UPDATE outbox.message SET run_at = now() + '200 ms' WHERE id = %s", ["a", "b"]),
], ids=["cancel", "delete", "retry", "reschedule"])
def test_a_delayed_head_holds_its_key(db, receiver, serve, release, expected):
    a = db.enqueue("e", "a", ordering_key="k", delay="1 day")
    line_up(db, "b")
    serve()
    pass_markers(db, "e")
    assert sent(receiver) == []
    db.execute(release, a)
    assert_drains_to(db, receiver, expected)


def test_an_expired_head_holds_its_key(db, receiver, serve):
    a = db.enqueue("e", "a", ordering_key="k", expires_at="2000-01-01")
    line_up(db, "b")
    serve()
    eventually(lambda: db.state(a), "dead")
    pass_markers(db, "e")
    assert sent(receiver) == []
    assert db.value("SELECT outbox.discard(%s)", a)
    assert_drains_to(db, receiver, ["b"])


@pytest.mark.parametrize("ending, expected", [("commit", ["b"]), ("rollback", ["a", "b"])])
def test_a_head_that_is_being_cancelled_is_not_overtaken(db, receiver, serve, ending, expected):
    a, _ = line_up(db, "a", "b")
    canceller = db.connect()
    assert canceller.execute("SELECT outbox.cancel(%s)", [a]).fetchone() == (True,)
    serve()
    pass_markers(db, "e")
    assert sent(receiver) == []
    getattr(canceller, ending)()
    assert_drains_to(db, receiver, expected)


@pytest.mark.parametrize("horizon", ["fresh", "advanced"])
def test_a_late_commit_goes_after_the_one_in_flight_and_before_the_rest(db, receiver, serve,
                                                                        horizon):
    gate = Gate()
    receiver.answer = by_payload(d=gate)
    serve()
    if horizon == "advanced":
        advance_horizon(db)
    late = enqueue_uncommitted(db, "a")
    line_up(db, "b", "c")
    eventually(lambda: sent(receiver), ["b", "c"])
    # The horizon has every chance to pass the open transaction, and must not.
    until = db.value("SELECT now() + '600 ms'")
    eventually(lambda: pass_markers(db, "e") or db.value("SELECT now() > %s", until))
    line_up(db, "d", "e")
    eventually(lambda: sent(receiver), ["b", "c", "d"])
    late.commit()
    pass_markers(db, "e")
    assert sent(receiver) == ["b", "c", "d"]
    gate.open()
    assert_drains_to(db, receiver, ["b", "c", "d", "a", "e"])


@pytest.mark.parametrize("status, state", [(500, "retrying"), (422, "dead")])
def test_a_message_once_attempted_stays_before_a_late_commit(db, receiver, serve, status, state):
    receiver.answer = by_payload(b=[status, 200])
    serve(retry=NO_RETRY_SOON)
    advance_horizon(db)
    late = enqueue_uncommitted(db, "a")
    b, _ = line_up(db, "b", "c")
    eventually(lambda: db.state(b), state)
    late.commit()
    pass_markers(db, "e")
    assert sent(receiver) == ["b"]
    assert db.value("SELECT outbox.retry(%s)", b)
    assert_drains_to(db, receiver, ["b", "b", "a", "c"])


def test_a_message_in_flight_at_a_crash_stays_before_a_late_commit(db, receiver, serve):
    receiver.answer = by_payload(b=[Gate(), 200])
    late = enqueue_uncommitted(db, "a")
    line_up(db, "b", "c")
    doomed = serve(lease="2s")
    receiver.wait_for(1)
    doomed.kill()
    late.commit()
    serve()
    assert_drains_to(db, receiver, ["b", "b", "a", "c"])


@pytest.mark.parametrize("removal, status", [
    ("DELETE FROM outbox.message", 200), ("DELETE FROM outbox.message", 500),
    ("TRUNCATE outbox.message RESTART IDENTITY", 200)])
def test_removal_in_mid_call_frees_the_key_only_when_the_call_ends(db, receiver, serve, removal,
                                                                   status):
    gate = Gate(status)
    receiver.answer = by_payload(a=gate)
    line_up(db, "a", "removed")
    serve()
    receiver.wait_for(1)
    db.execute(removal)
    line_up(db, "b", "c")
    pass_markers(db, "e")
    assert sent(receiver) == ["a"]
    gate.open()
    assert_drains_to(db, receiver, ["a", "b", "c"])


def test_a_delete_in_mid_call_then_a_crash_strands_nothing(db, receiver, serve):
    receiver.answer = by_payload(a=Gate())
    a, _ = line_up(db, "a", "b")
    doomed = serve(lease="2s")
    receiver.wait_for(1)
    db.execute("DELETE FROM outbox.message WHERE id = %s", a)
    doomed.kill()
    serve()
    assert_drains_to(db, receiver, ["a", "b"])


@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_an_open_delete_of_a_delivered_message_holds_only_its_key(db, receiver, serve, ending):
    gate = Gate()
    receiver.answer = by_payload(a=gate)
    a, _ = line_up(db, "a", "b")
    serve()
    receiver.wait_for(1)
    operator = db.connect()
    operator.execute("DELETE FROM outbox.message WHERE id = %s", [a])
    gate.open()
    pass_markers(db, "e")
    assert sent(receiver) == ["a"]
    getattr(operator, ending)()
    assert_drains_to(db, receiver, ["a", "b"])


def test_moving_a_dead_head_frees_its_old_key_and_holds_the_new(db, receiver, serve):
    receiver.answer = by_payload(a=[422, 200])
    a, _ = line_up(db, "a", "b")
    serve()
    eventually(lambda: db.state(a), "dead")
    db.execute("UPDATE outbox.message SET ordering_key = 'new' WHERE id = %s", a)
    line_up(db, "c", key="new")
    eventually(lambda: sent(receiver), ["a", "b"])
    pass_markers(db, "e")
    assert sent(receiver) == ["a", "b"]
    assert db.value("SELECT outbox.retry(%s)", a)
    assert_drains_to(db, receiver, ["a", "b", "a", "c"])


def test_an_old_message_moved_into_a_busy_key_takes_its_place_by_id(db, receiver, serve):
    gate = Gate()
    receiver.answer = by_payload(b=gate)
    a = db.enqueue("e", "a", ordering_key="old", delay="1 day")
    serve()
    advance_horizon(db)
    line_up(db, "b", "c")
    eventually(lambda: sent(receiver), ["b"])
    db.execute("UPDATE outbox.message SET ordering_key = 'k', run_at = now() WHERE id = %s", a)
    pass_markers(db, "e")
    gate.open()
    assert_drains_to(db, receiver, ["b", "a", "c"])
    eventually(lambda: db.value("SELECT count(*) FROM outbox.moved"), 0)


def test_a_message_in_flight_cannot_change_its_key(db, receiver, serve):
    receiver.answer = Gate()
    line_up(db, "a")
    serve()
    receiver.wait_for(1)
    with pytest.raises(psycopg.errors.ObjectNotInPrerequisiteState):
        db.execute("UPDATE outbox.message SET ordering_key = 'new'")


def test_keys_flow_past_a_long_queue_behind_a_dead_head(db, receiver, serve):
    receiver.answer = by_payload(stuck=422)
    db.execute("INSERT INTO outbox.message (endpoint, ordering_key, payload) "
               "SELECT 'e', 'stuck', '\"stuck\"' FROM generate_series(1, 10000)")
    line_up(db, "a", "b", "c")
    serve()
    eventually(db.count, 10000)
    assert [payload for payload in sent(receiver) if payload != "stuck"] == ["a", "b", "c"]
    assert sent(receiver).count("stuck") == 1
    # The relay has stopped looking at them.
    eventually(lambda: db.value("SELECT count(*) FROM outbox.hint"), 0)


def test_deleting_a_message_postponed_under_a_dead_relay_frees_its_key(db, receiver, serve):
    receiver.script(Gate(), 200)
    first, _ = line_up(db, "first", "second")
    relay = serve(lease="2s")
    receiver.wait_for(1)
    relay.kill()
    db.execute("UPDATE outbox.message SET run_at = 'infinity' WHERE id = %s", first)
    serve()
    eventually(lambda: db.value("SELECT count(*) FROM outbox.flight"), 0)
    pass_markers(db, "e")
    db.execute("DELETE FROM outbox.message WHERE id = %s", first)
    assert_drains_to(db, receiver, ["first", "second"])
