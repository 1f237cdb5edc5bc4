"""outbox.retry, discard, pause and resume, beside a running relay."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import CUT, Gate, eventually


def retry(db, id, options=""):
    return db.value(f"SELECT outbox.retry(%s{options})", id)


def discard(db, id):
    return db.value("SELECT outbox.discard(%s)", id)


def wait_until_dead(db, id, attempts=1):
    eventually(lambda: db.row("SELECT state, attempts FROM outbox.backlog WHERE id = %s", id),
               {"state": "dead", "attempts": attempts})


def test_a_corrected_dead_head_goes_with_its_key_and_frees_the_rest(db, receiver, start_relay):
    receiver.script(422, 200)
    head, _ = (db.enqueue("billing", n, ordering_key="k") for n in (1, 2))
    start_relay(db, {"billing": receiver.url})
    wait_until_dead(db, head)
    db.execute("UPDATE outbox.message SET payload = '11' WHERE id = %s", head)
    assert retry(db, head)
    eventually(db.count, 0)
    assert receiver.payloads == [1, 11, 2]
    assert receiver.requests[0].key == receiver.requests[1].key


def test_retry_gives_a_fresh_budget(db, receiver, start_relay):
    receiver.answer = 500
    id = db.enqueue("billing")
    start_relay(db, {"billing": {"url": receiver.url, "retry": {"first": "5ms", "attempts": 3}}})
    wait_until_dead(db, id, 3)
    assert retry(db, id)
    wait_until_dead(db, id, 6)


def test_retry_sends_an_expired_message_and_a_scheduled_one(db, receiver, start_relay):
    expired = db.enqueue("billing", 1, expires_at="2001-01-01")
    scheduled = db.enqueue("billing", 2, delay="1 day", ordering_key="k")
    start_relay(db, {"billing": receiver.url})
    wait_until_dead(db, expired, 0)
    assert retry(db, expired) and retry(db, scheduled)
    eventually(db.count, 0)
    assert sorted(receiver.payloads) == [1, 2]


@pytest.mark.parametrize("settings", [
    {"delivery": "at_most_once"}, {"retry": {"first": "1h", "max": "1h", "give_up_after": "1s"}}])
def test_repeating_an_effect_needs_force_or_a_new_key(db, receiver, start_relay, settings):
    receiver.answer = CUT
    forced, renewed = db.enqueue("billing", 1), db.enqueue("billing", 2)
    start_relay(db, {"billing": {"url": receiver.url, **settings}})
    eventually(lambda: db.column("SELECT state FROM outbox.backlog"), ["dead", "dead"])
    first_keys = {request.json: request.key for request in receiver.requests}
    receiver.answer = 200

    operator, notices = db.connect(autocommit=True), []
    operator.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    assert operator.execute("SELECT outbox.retry(%s, force => NULL)", [forced]).fetchone() == (
        False,)
    assert "force => true" in notices[0] and db.state(forced) == "dead"

    assert retry(db, forced, ", force => true") and retry(db, renewed, ", new_key => true")
    eventually(db.count, 0)
    last_keys = {request.json: request.key for request in receiver.requests}
    assert last_keys[1] == first_keys[1] and last_keys[2] != first_keys[2]


def test_retry_does_not_stretch_the_life_of_a_key(db, receiver, start_relay):
    receiver.answer = CUT
    id = db.enqueue("billing")
    start_relay(db, {"billing": {"url": receiver.url, "retry": {"attempts": 1}}})
    wait_until_dead(db, id)
    deadline = "SELECT reached_at FROM outbox.message"
    before = db.value(deadline)
    assert retry(db, id)
    wait_until_dead(db, id, 2)
    assert db.value(deadline) == before


@pytest.mark.parametrize("options, calls", [("", 1), (", force => true", 2)])
def test_retry_keeps_the_doubt_about_an_abandoned_call(db, receiver, start_relay, options, calls):
    receiver.script(Gate(), 422)
    endpoints = {"billing": {"url": receiver.url, "delivery": "at_most_once"}}
    id = db.enqueue("billing", ordering_key="k")
    relay = start_relay(db, endpoints)
    receiver.wait_for(1)
    relay.kill()
    db.execute("UPDATE outbox.relay SET expires_at = now()")
    assert (db.state(id), db.message(id)["outcome_unknown"]) == ("ready", True)
    assert retry(db, id, options)
    start_relay(db, endpoints, lease="2s")
    eventually(lambda: db.state(id), "dead")
    assert db.message(id)["outcome_unknown"] and len(receiver.requests) == calls


def test_retrying_a_finishing_message_runs_only_its_follow_up(db, receiver, every_state):
    db.execute("CREATE OR REPLACE FUNCTION broken(outbox.result) RETURNS void "
               "LANGUAGE sql AS 'SELECT'")
    eventually(lambda: retry(db, every_state["finishing"], ", new_key => true")
               or db.state(every_state["finishing"]) is None)
    eventually(lambda: db.state(every_state["finishing"]), None)
    assert len(receiver.requests) == 4


def test_only_a_message_being_sent_is_out_of_reach(db, every_state):
    sending = every_state.pop("sending")
    assert not retry(db, sending, ", force => true") and not discard(db, sending)
    for id in sorted(every_state.values(), reverse=True):
        eventually(lambda: discard(db, id))
        assert not discard(db, id) and not retry(db, id)
    assert db.column("SELECT id FROM outbox.message") == [sending]


@pytest.mark.parametrize("removal", ["SELECT outbox.discard(id) FROM", "DELETE FROM", "TRUNCATE"])
def test_removal_frees_a_key_unless_it_was_delivered(db, removal):
    undelivered, delivered = (db.enqueue("billing", idempotency_key=key) for key in "ab")
    db.execute("UPDATE outbox.message SET phase = 'finishing' WHERE id = %s", delivered)
    db.execute(f"{removal} outbox.message")
    assert db.count() == 0
    assert db.enqueue("billing", idempotency_key="a") != undelivered
    assert db.enqueue("billing", idempotency_key="b") == delivered


def test_a_discard_that_races_the_relay_tells_the_truth(db, receiver, start_relay):
    start_relay(db, {"billing": receiver.url})

    def race(n):
        return n, discard(db, db.enqueue("billing", n, delay=f"{n % 4 * 2} ms"))

    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(race, range(300)))
    eventually(db.count, 0)
    assert sorted(receiver.payloads) == [n for n, discarded in answers if not discarded]


def test_an_operators_open_transaction_holds_up_no_relay(db, receiver, start_relay):
    held = [db.enqueue("billing", n, delay="1 hour") for n in ("retried", "discarded")]
    start_relay(db, {"billing": receiver.url})
    beat = "SELECT heartbeat_at FROM outbox.relays"
    eventually(lambda: db.value("SELECT owns FROM outbox.relays"))
    operator = db.connect()
    operator.execute("SELECT outbox.retry(%s), outbox.discard(%s), outbox.pause(), "
                     "outbox.resume('billing'), outbox.adopt()", held)
    operator.execute("TABLE outbox.status; TABLE outbox.backlog")
    assert not discard(db, held[0])  # without waiting

    db.enqueue("billing", "other")
    before = db.value(beat)
    eventually(lambda: db.value(beat) > before)
    assert [request.json for request in receiver.wait_for(1)] == ["other"]
    operator.commit()
    eventually(db.count, 0)
    assert receiver.payloads == ["other", "retried"]


def test_a_pause_holds_for_relays_that_start_later(db, receiver, start_relay):
    db.execute("SELECT outbox.pause(), outbox.resume('b')")
    held = db.enqueue("a", "a")
    start_relay(db, {"a": receiver.url, "b": receiver.url})
    db.enqueue("b", "b")
    eventually(db.count, 1)
    assert db.column("SELECT condition FROM outbox.status") == ["paused", "ok"]
    assert "paused" in db.message(held)["reason"] and receiver.payloads == ["b"]

    db.execute("SELECT outbox.pause()")
    assert db.column("SELECT condition FROM outbox.status") == ["paused", "paused"]
    db.execute("SELECT outbox.pause('a'), outbox.resume()")
    eventually(db.count, 0)
    with pytest.raises(psycopg.Error, match="name is empty"):
        db.execute("SELECT outbox.pause('')")
