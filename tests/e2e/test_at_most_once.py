"""For receivers that cannot deduplicate: a request that may have arrived is never sent again."""

import signal

import pytest

from harness import CUT, Gate, Response, eventually
from harness.fleet import QUICK_RETRY, by_payload, pass_markers, sent


@pytest.fixture
def serve(db, receiver, start_relay):
    def start(lease="10s", **settings):
        endpoint = {"url": receiver.url, "delivery": "at_most_once", "retry": QUICK_RETRY}
        return start_relay(db, {"e": endpoint | settings}, lease=lease)
    return start


def dead(db):
    return db.rows("SELECT payload, attempts, outcome_unknown FROM outbox.message "
                   "WHERE phase = 'dead' ORDER BY id")


@pytest.mark.parametrize("answer", [CUT, b"", 500, 503, Gate()],
                         ids=["reset", "closed", "500", "503", "timeout"])
def test_a_request_that_may_have_arrived_dies(db, receiver, serve, answer):
    receiver.answer = by_payload(a=answer)
    serve(concurrency=1, timeout="1s")
    pass_markers(db, "e")  # leaves a connection that libcurl would reuse, and silently replace
    db.enqueue("e", "a")
    eventually(lambda: dead(db), [{"payload": "a", "attempts": 1, "outcome_unknown": True}])
    pass_markers(db, "e")
    assert sent(receiver) == ["a"]


def test_a_refused_connection_is_retried(db, receiver, serve):
    receiver.stop()
    serve()
    id = db.enqueue("e", "a")
    eventually(lambda: db.message(id)["attempts"] > 2)
    assert not db.message(id)["outcome_unknown"]
    receiver.start()
    eventually(db.count, 0)
    assert sent(receiver) == ["a"]


def test_a_429_is_retried(db, receiver, serve):
    receiver.script(429, Response(429, headers={"Retry-After": "0"}), 200)
    serve()
    db.enqueue("e", "a")
    eventually(db.count, 0)
    assert sent(receiver) == ["a"] * 3


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_crash_costs_only_the_calls_in_flight(db, receiver, serve, how):
    # Quick answers first, which would teach any other endpoint to claim far ahead.
    receiver.script(*[200] * 50, Gate(), Gate(), 200)
    doomed = serve(lease="2s", concurrency=2)
    db.enqueue_many("e", 100)
    in_flight = receiver.wait_for(52)[50:]
    eventually(db.count, 50)
    doomed.signal(how)
    serve()
    eventually(lambda: len(dead(db)) == db.count())
    doomed.close()
    assert dead(db) == [{"payload": {"n": n}, "attempts": 1, "outcome_unknown": True}
                        for n in sorted(request.json["n"] for request in in_flight)]
    assert sorted(payload["n"] for payload in receiver.payloads) == list(range(1, 101))


def test_a_rolling_restart_costs_nothing(db, receiver, serve):
    old = serve(rate="200/s")
    db.enqueue_many("e", 150)
    receiver.wait_for(20)
    serve()
    old.stop()
    eventually(db.count, 0)
    assert len(receiver.requests) == 150


@pytest.mark.parametrize("permission, keys", [("force", 1), ("new_key", 2)])
def test_only_an_operator_who_insists_sends_it_again(db, receiver, serve, permission, keys):
    receiver.answer = by_payload(a=[CUT, CUT, 200])
    serve()
    id = db.enqueue("e", "a", ordering_key="k")
    db.enqueue("e", "b", ordering_key="k")
    for attempts in (1, 2):
        eventually(lambda: dead(db), [{"payload": "a", "attempts": attempts,
                                       "outcome_unknown": True}])
        assert not db.value("SELECT outbox.retry(%s)", id)
        assert db.value(f"SELECT outbox.retry(%s, {permission} => true)", id)
    eventually(db.count, 0)
    assert sent(receiver) == ["a", "a", "a", "b"]
    assert len({request.key for request in receiver.requests[:2]}) == keys


def test_a_plain_retry_does_not_resend_what_a_dead_relay_had(db, receiver, serve):
    receiver.answer = by_payload(a=Gate())
    doomed = serve(lease="2s")
    id = db.enqueue("e", "a")
    receiver.wait_for(1)
    doomed.kill()
    eventually(lambda: db.state(id) != "sending")
    db.execute("SELECT outbox.retry(%s)", id)
    serve()
    eventually(lambda: dead(db), [{"payload": "a", "attempts": 1, "outcome_unknown": True}])
    assert sent(receiver) == ["a"]


def test_a_revoked_token_costs_no_message(db, receiver, make_receiver, serve):
    login = make_receiver(Response(200, {"access_token": "an-access-token"}))
    receiver.answer = by_payload(a=[401, 200])
    serve(auth={"oauth2": {"token_url": login.url, "client_id": "shop", "client_secret": "s3cr3t"}})
    pass_markers(db, "e")
    db.enqueue("e", "a")
    eventually(db.count, 0)
    assert sent(receiver) == ["a", "a"] and len(login.requests) == 2


def test_a_database_clock_that_steps_back_repeats_nothing(db, receiver, serve):
    id = db.enqueue("e", "a")
    db.execute("UPDATE outbox.message SET attempts = 1, epoch = 0, claim = 1, "
               "claimed_at = now() + '1 hour'")
    serve()
    eventually(lambda: db.state(id), "dead")
    assert sent(receiver) == []
