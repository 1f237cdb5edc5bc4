"""What happens to a message whose call fails."""

from datetime import timedelta
from itertools import pairwise

import pytest

from harness import CUT, Gate, Response, eventually

AT_ONCE = {"first": "10ms", "max": "10ms"}
NOT_SOON = {"first": "1h", "max": "1h"}


@pytest.fixture
def serve(db, receiver, start_relay):
    return lambda **settings: start_relay(db, {"billing": {"url": receiver.url, **settings}})


def dead(db, id):
    eventually(lambda: db.state(id), "dead")
    return db.message(id)


def by_path(request):
    return int(request.path[1:])


def fates(db, ids):
    """By status, what became of each message after one attempt."""
    eventually(lambda: db.value("SELECT count(*) FROM outbox.backlog "
                                "WHERE state NOT IN ('retrying', 'dead')"), 0)
    return {status: db.state(id) or "delivered" for status, id in ids.items()}


@pytest.mark.threads
def test_every_attempt_has_the_same_key_body_and_path(db, receiver, serve):
    receiver.script(500, CUT, Gate(), 409, 200)
    id = db.enqueue("billing", {"order": 42}, path="/orders/42?expand=1")
    key = db.message(id)["idempotency_key"]
    serve(retry=AT_ONCE, timeout="1s")
    eventually(db.count, 0)
    assert len(receiver.requests) >= 5
    assert {(r.key, r.path, r.body) for r in receiver.requests} == \
        {(key, "/orders/42?expand=1", b'{"order": 42}')}


def test_the_key_outlasts_a_killed_relay(db, receiver, start_relay):
    receiver.script(Gate(), 200)
    killed = start_relay(db, {"billing": receiver.url}, lease="2s")
    db.enqueue("billing")
    receiver.wait_for(1)
    killed.kill()
    start_relay(db, {"billing": receiver.url}, lease="2s")
    eventually(db.count, 0)
    first, second = receiver.requests
    assert first.key == second.key


def test_waits_double(db, receiver, serve):
    receiver.script(500, 500, 500, 500, 200)
    serve(retry={"first": "100ms"})
    db.enqueue("billing")
    eventually(db.count, 0)
    waits = [b.arrived_at - a.arrived_at for a, b in pairwise(receiver.requests)]
    for wait, ceiling in zip(waits, [0.1, 0.2, 0.4, 0.8], strict=True):
        assert wait >= ceiling / 2  # jitter takes off at most half


def test_messages_that_fail_together_retry_apart(db, receiver, serve):
    receiver.answer = 500
    db.enqueue_many("billing", 30)
    serve(retry=NOT_SOON)
    eventually(lambda: db.value("SELECT retrying FROM outbox.status"), 30)
    waits = db.column("SELECT run_at - now() FROM outbox.message ORDER BY 1")
    assert timedelta(minutes=29) < waits[0] and waits[-1] <= timedelta(hours=1)
    assert waits[-1] - waits[0] > timedelta(minutes=5)


def test_the_wait_after_attempt_10000_is_still_the_maximum(db, receiver, serve):
    receiver.answer = 500
    id = db.enqueue("billing")
    db.execute("UPDATE outbox.message SET attempts = 9999, failures = 9999")
    serve(retry={"first": "1s", "max": "1h"})
    eventually(lambda: db.message(id)["last_status"], 500)
    assert db.message(id)["attempts"] == 10000
    wait = db.value("SELECT run_at - now() FROM outbox.message")
    assert timedelta(minutes=29) < wait <= timedelta(hours=1)


def test_default_status_lists(db, receiver, start_relay):
    expected = dict.fromkeys([200, 201, 202, 299], "delivered") \
        | dict.fromkeys([301, 307, 401, 403, 404, 408, 409, 425, 429, 500, 503], "retrying") \
        | dict.fromkeys([400, 402, 405, 410, 413, 422], "dead")
    receiver.answer = by_path
    ids = {status: db.enqueue(f"e{status}", path=f"/{status}") for status in expected}
    start_relay(db, {f"e{status}": receiver.url for status in expected},
                defaults={"retry": NOT_SOON})
    assert fates(db, ids) == expected
    assert len(receiver.requests) == len(expected)


def test_status_lists_from_the_file(db, receiver, serve):
    receiver.answer = by_path
    ids = {status: db.enqueue("billing", path=f"/{status}") for status in [200, 202, 404, 422, 500]}
    ids["DELETE 404"] = db.enqueue("billing", path="/404", method="DELETE")
    serve(success_status=[200, "DELETE 404"], retry_status=[422], retry=NOT_SOON)
    assert fates(db, ids) == {200: "delivered", 202: "dead", 404: "dead", 422: "retrying",
                              500: "dead", "DELETE 404": "delivered"}


def test_a_rejected_message_stays_with_its_error_and_fails_alone(db, receiver, serve):
    receiver.answer = lambda r: Response(422, "no such card") if r.json == "bad" else 200
    id = db.enqueue("billing", "bad")
    db.enqueue_many("billing", 20)
    relay = serve(retry=AT_ONCE)
    message = dead(db, id)
    assert (message["attempts"], message["last_status"]) == (1, 422)
    assert "422" in message["last_error"]
    assert message["last_response"] == "no such card"
    assert message["outcome_unknown"] is False

    relay.stop()
    serve(retry=AT_ONCE)
    db.enqueue("billing", "marker")
    eventually(db.count, 1)
    assert receiver.payloads.count("bad") == 1


def test_attempts_are_limited(db, receiver, serve):
    receiver.answer = 500
    serve(retry={**AT_ONCE, "attempts": 3})
    assert dead(db, db.enqueue("billing"))["attempts"] == 3
    assert len(receiver.requests) == 3


def test_a_call_that_timed_out_leaves_its_outcome_unknown(db, receiver, serve):
    receiver.script(Gate(), 422)
    serve(retry=AT_ONCE, timeout="1s")
    assert dead(db, db.enqueue("billing"))["outcome_unknown"] is True


def test_a_message_gives_up(db, receiver, serve):
    receiver.answer = 500
    serve(retry={"first": "50ms", "max": "50ms", "give_up_after": "1s"})
    message = dead(db, db.enqueue("billing"))
    assert message["attempts"] == len(receiver.requests)
    assert db.value("SELECT now() - created_at FROM outbox.message") >= timedelta(seconds=0.9)


def test_give_up_after_is_checked_before_sending(db, receiver, serve):
    receiver.answer = 500
    relay = serve(retry={"first": "50ms", "max": "50ms"})
    id = db.enqueue("billing")
    receiver.wait_for(1)
    relay.stop()
    attempts = len(receiver.requests)
    db.execute("SELECT pg_sleep(1)")
    serve(retry={"give_up_after": "1s"})
    dead(db, id)
    assert len(receiver.requests) == attempts


def test_a_message_that_reached_nobody_never_gives_up(db, receiver, serve):
    receiver.stop()
    id = db.enqueue("billing", "charge")
    serve(retry={"first": "50ms", "max": "50ms", "give_up_after": "1s"})
    eventually(lambda: db.message(id)["last_error"])
    db.execute("SELECT pg_sleep(1.5)")
    assert db.message(id)["outcome_unknown"] is False
    receiver.start()
    eventually(db.count, 0)
    assert receiver.payloads == ["charge"]


def test_an_expired_message_dies_unsent(db, receiver, serve):
    now = db.value("SELECT now()")
    stale = db.enqueue("billing", "stale", expires_at=now + timedelta(seconds=0.5))
    db.enqueue("billing", "fresh", expires_at=now + timedelta(hours=1))
    db.execute("SELECT pg_sleep(0.5)")
    serve()
    message = dead(db, stale)
    assert (message["attempts"], message["outcome_unknown"]) == (0, False)
    assert "expire" in message["reason"]
    eventually(db.count, 1)
    assert receiver.payloads == ["fresh"]


def test_expiry_is_checked_when_a_slot_comes_free(db, receiver, serve):
    """A fast endpoint makes the relay claim ahead, so the message expires in its hands."""
    gate = Gate()
    receiver.answer = lambda request: gate if request.json == "slow" else 200
    serve(concurrency=1)
    db.enqueue_many("billing", 100)
    eventually(db.count, 0)
    db.execute("""INSERT INTO outbox.message (endpoint, payload, expires_at)
                  VALUES ('billing', '"slow"', NULL), ('billing', '"stale"', now() + '1s')""")
    receiver.wait_for(101)
    db.execute("SELECT pg_sleep(1)")
    gate.open()
    eventually(lambda: db.column("SELECT state FROM outbox.backlog"), ["dead"])
    assert "stale" not in receiver.payloads


def test_retries_end_at_expiry(db, receiver, serve):
    receiver.answer = 500
    serve(retry={"first": "50ms", "max": "50ms"})
    id = db.enqueue("billing", expires_at=db.value("SELECT now() + '1s'"))
    assert "expire" in dead(db, id)["reason"]


def test_a_cut_connection_does_not_let_a_request_past_the_rate(db, receiver, serve):
    """libcurl would at once resend a request that was cut off on a reused connection."""
    receiver.script(200, CUT, 200)
    serve(rate="100/s", concurrency=1, retry=NOT_SOON)
    db.enqueue("billing")
    id = db.enqueue("billing")
    eventually(lambda: db.state(id) in ("retrying", None))
    assert [request.connection for request in receiver.requests] == [1, 1]
    assert db.message(id)["outcome_unknown"]
