"""Starting, reloading and stopping the relay."""

import signal
from datetime import timedelta

import pytest

from harness import Gate, eventually

UNTIL_EMPTY = ["--until-empty"]


def test_until_empty_sends_what_is_due_and_leaves_what_is_scheduled(db, receiver, start_relay):
    db.enqueue_many("billing", 200)
    db.enqueue("billing", delay=timedelta(hours=1))
    assert start_relay(db, {"billing": receiver.url}, UNTIL_EMPTY).wait() == 0
    assert len(receiver.requests) == 200
    assert db.column("SELECT state FROM outbox.backlog") == ["scheduled"]


def test_until_empty_with_nothing_to_do(db, receiver, start_relay):
    assert start_relay(db, {"billing": receiver.url}, UNTIL_EMPTY).wait() == 0


def test_until_empty_waits_for_a_call_in_flight(db, receiver, start_relay):
    receiver.answer = gate = Gate()
    db.enqueue("slow")
    relay = start_relay(db, {"slow": receiver.url}, UNTIL_EMPTY)
    receiver.wait_for(1)
    db.execute("SELECT pg_sleep(0.5)")
    assert relay.running
    gate.open()
    assert relay.wait() == 0
    assert db.count() == 0


@pytest.mark.parametrize("endpoint, answer", [("billing", 422), ("billing", 500), ("unknown", 200)])
def test_until_empty_fails_if_messages_are_left(db, receiver, start_relay, endpoint, answer):
    receiver.answer = lambda request: answer if request.json == "left" else 200
    left = db.enqueue(endpoint, "left")
    db.enqueue("billing", "fine")
    relay = start_relay(db, {"billing": receiver.url}, UNTIL_EMPTY,
                        defaults={"retry": {"first": "1h", "max": "1h"}})
    assert relay.wait() == 1
    assert db.column("SELECT id FROM outbox.message") == [left]


def test_until_empty_ends_when_an_endpoint_is_down(db, receiver, start_relay):
    receiver.stop()
    db.enqueue_many("billing", 200)
    assert start_relay(db, {"billing": receiver.url}, UNTIL_EMPTY).wait() == 1
    assert db.count() == 200


def test_run_never_migrates(empty_db, receiver, start_relay):
    relay = start_relay(empty_db, {"billing": receiver.url})
    assert relay.wait() == 1
    assert "outboxd migrate" in relay.log
    assert empty_db.value("SELECT to_regnamespace('outbox')") is None


def test_a_bad_file_is_exit_status_2(db, start_relay):
    relay = start_relay(db, {"billing": {"uri": "http://127.0.0.1"}})
    assert relay.wait() == 2
    assert f"{relay.config_path}:4" in relay.log
    assert "READY=1" not in relay.notifications


@pytest.mark.threads
def test_reload_swaps_the_file_without_dropping_a_call(db, make_receiver, start_relay):
    gate = Gate()
    old, new = make_receiver(gate), make_receiver()
    relay = start_relay(db, {"billing": old.url})
    db.enqueue("billing", "before")
    old.wait_for(1)
    relay.config["endpoints"]["billing"]["url"] = new.url
    relay.reload()
    db.enqueue("billing", "after")
    new.wait_for(1)
    assert old.in_flight == 1
    gate.open()
    eventually(db.count, 0)
    assert (old.payloads, new.payloads) == (["before"], ["after"])


def test_reload_finishes_the_call_of_an_endpoint_that_it_removes(db, receiver, start_relay):
    gate = Gate()
    receiver.script(gate, 200)
    relay = start_relay(db, {"removed": receiver.url, "kept": receiver.url})
    db.enqueue("removed", "in flight")
    receiver.wait_for(1)
    del relay.config["endpoints"]["removed"]
    relay.reload()
    gate.open()
    eventually(db.count, 0)
    waiting = db.enqueue("removed", "waiting")
    db.enqueue("kept", "marker")
    eventually(lambda: db.column("SELECT id FROM outbox.message"), [waiting])
    assert receiver.payloads == ["in flight", "marker"]


@pytest.mark.parametrize("text", ["endpoints: [", "endpoints: {billing: {url: '${UNSET}'}}"])
def test_a_bad_reload_leaves_the_old_file_in_force(db, receiver, start_relay, text):
    relay = start_relay(db, {"billing": receiver.url})
    relay.reload(text)
    relay.wait_for_log(r"outboxd\.yaml:\d")
    db.enqueue("billing", "charge")
    eventually(db.count, 0)
    assert receiver.payloads == ["charge"]


@pytest.mark.threads
def test_reloads_under_load_lose_and_repeat_nothing(db, receiver, start_relay):
    relay = start_relay(db, {"billing": receiver.url})
    for concurrency in [1, 16, 3, 32, 2, 8]:
        db.enqueue_many("billing", 200)
        relay.config["endpoints"]["billing"]["concurrency"] = concurrency
        relay.reload()
    eventually(db.count, 0)
    assert len(receiver.requests) == len({request.key for request in receiver.requests}) == 1200


@pytest.mark.threads
@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_stopping_finishes_calls_and_hands_back_the_rest(db, receiver, start_relay, how):
    gate = Gate()
    receiver.script(*200 * [200], gate)  # quick at first, so that the relay claims ahead
    db.enqueue_many("billing", 300)
    relay = start_relay(db, {"billing": {"url": receiver.url, "concurrency": 4}})
    receiver.wait_for(204)
    relay.signal(how)
    eventually(lambda: db.row("SELECT sending, ready FROM outbox.status"),
               {"sending": 4, "ready": 96})
    eventually(lambda: "STOPPING=1" in relay.notifications)
    assert relay.running
    gate.open()
    assert relay.wait() == 0
    assert len(receiver.requests) == 204
    assert db.rows("SELECT DISTINCT state, attempts, outcome_unknown FROM outbox.backlog") == \
        [{"state": "ready", "attempts": 0, "outcome_unknown": False}]
    assert db.column("SELECT outbox.cancel(id) FROM outbox.message") == 96 * [True]


def test_a_stopped_relay_leaves_no_lease_to_wait_for(db, receiver, start_relay):
    for sent in (1, 2):
        relay = start_relay(db, {"billing": receiver.url}, lease="5m")
        db.enqueue("billing")
        receiver.wait_for(sent)
        relay.stop()
    assert db.rows("SELECT * FROM outbox.relays") == []


def test_the_log_is_quiet_when_all_is_well(db, receiver, start_relay):
    relay = start_relay(db, {"billing": receiver.url})
    db.enqueue("billing")
    eventually(db.count, 0)
    at_start = relay.log
    db.enqueue_many("billing", 500)
    eventually(db.count, 0)
    assert relay.log == at_start
    assert 1 <= len(at_start.splitlines()) <= 4


@pytest.mark.parametrize("answer", [500, 422])
def test_a_failing_endpoint_does_not_flood_the_log(db, receiver, start_relay, answer):
    receiver.answer = answer
    db.enqueue_many("billing", 500)
    relay = start_relay(db, {"billing": {"url": receiver.url,
                                         "retry": {"first": "10ms", "attempts": 2}}})
    eventually(lambda: db.value("SELECT dead FROM outbox.status"), 500)
    assert str(answer) in relay.log
    assert len(relay.log.splitlines()) < 20
