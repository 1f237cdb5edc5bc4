"""Rates, holds and probing, which are the endpoint's whichever relay serves it.

A busy machine only makes calls later, so times are compared with lower bounds alone.
"""

import math
import time
from collections import Counter
from email.utils import formatdate

import pytest

from harness import CUT, Gate, Response, eventually
from harness.fleet import (NO_RETRY_SOON, QUICK_RETRY, by_payload, condition, pass_markers, sent,
                           wait_for_owner, wait_to_join)


@pytest.fixture
def serve(db, receiver, start_relay):
    def start(lease="10s", **settings):
        return start_relay(db, {"e": {"url": receiver.url, "retry": QUICK_RETRY, **settings}},
                           lease=lease)
    return start


def assert_paced(requests, rate, since):
    """No call can have come before its turn, counting from a moment before the first."""
    early = [place for place, request in enumerate(requests)
             if request.arrived_at < since + place / rate - 0.01]
    assert requests and not early


@pytest.mark.threads
def test_the_rate_is_smooth_and_shared_by_the_fleet(db, receiver, serve):
    for _ in range(2):
        wait_to_join(db, serve(rate="50/s"))
    start = time.monotonic()
    db.enqueue_many("e", 60)
    eventually(db.count, 0)
    assert len(receiver.requests) == 60
    assert_paced(receiver.requests, 50, start)


def test_a_pause_saves_up_no_burst(db, receiver, start_relay):
    start_relay(db, {"e": {"url": receiver.url, "rate": "20/s"}, "clock": receiver.url})
    pass_markers(db, "e")
    db.execute("SELECT outbox.pause('e')")
    db.enqueue_many("e", 15)
    db.enqueue("clock", delay="1 second")
    before = len(receiver.wait_for(3))
    assert db.value("SELECT count(*) FROM outbox.message WHERE endpoint = 'e'") == 15
    start = time.monotonic()
    db.execute("SELECT outbox.resume('e')")
    eventually(db.count, 0)
    assert_paced(receiver.requests[before:], 20, start)


@pytest.mark.parametrize("how, seconds", [("stop", 2), ("kill", 4)])
def test_the_rate_holds_through_a_takeover(db, receiver, serve, how, seconds):
    rate = f"{60 // seconds}/m"
    old = serve(lease="2s", rate=rate)
    wait_for_owner(db, "e", old)
    wait_to_join(db, serve(rate=rate))
    start = time.monotonic()
    db.enqueue_many("e", 2)
    eventually(db.count, 1)
    getattr(old, how)()
    assert_paced(receiver.wait_for(2), 1 / seconds, start)


def test_retries_count_against_the_rate(db, receiver, serve):
    receiver.script(*[500] * 10, 200)
    serve(rate="20/s", retry={"first": "1ms", "max": "1ms"})
    start = time.monotonic()
    db.enqueue_many("e", 3)
    eventually(db.count, 0)
    assert_paced(receiver.requests, 20, start)


def wait_in_seconds(status, seconds):
    return Response(status, headers={"Retry-After": str(seconds)})


def wait_until_date(status, seconds):
    """By a clock that is a day slow, and says so."""
    now = time.time() - 86400
    return Response(status, headers={"Date": formatdate(now, usegmt=True),
                                     "Retry-After": formatdate(now + seconds, usegmt=True)})


@pytest.mark.parametrize("status, form", [(429, wait_until_date), (503, wait_in_seconds)])
def test_retry_after_holds_its_endpoint_and_no_other(db, make_receiver, start_relay, status, form):
    held, other = make_receiver(), make_receiver()
    held.script(form(status, 2), 200)
    start_relay(db, {"held": {"url": held.url, "concurrency": 1, "retry": QUICK_RETRY},
                     "other": other.url})
    db.enqueue_many("held", 5)
    held.wait_for(1)
    pass_markers(db, "other")
    eventually(db.count, 0)
    first, *rest = held.requests
    assert len(rest) == 5 and rest[0].arrived_at >= first.arrived_at + 2


def test_a_bare_429_holds_the_endpoint_ever_longer(db, receiver, serve):
    receiver.script(429, 429, 429, 200)
    serve(concurrency=1, retry={"first": "200ms"})
    db.enqueue_many("e", 10)
    eventually(db.count, 0)
    times = [request.arrived_at for request in receiver.requests]
    assert all(times[n + 1] - times[n] >= 0.2 * 2 ** n for n in range(3))


@pytest.mark.parametrize("how", ["stop", "kill"])
def test_a_hold_outlasts_its_relay_until_an_operator_lifts_it(db, receiver, start_relay, how):
    endpoints = {"e": receiver.url, "other": receiver.url}
    receiver.answer = by_payload(a=wait_in_seconds(429, 3600))
    old = start_relay(db, endpoints, lease="2s")
    a = db.enqueue("e", "a")
    eventually(lambda: db.state(a), "retrying")
    getattr(old, how)()
    db.enqueue("e", "b")
    wait_for_owner(db, "e", start_relay(db, endpoints))
    pass_markers(db, "other")
    assert sent(receiver) == ["a"]
    eventually(lambda: condition(db, "e"), "throttled")

    db.execute("SELECT outbox.resume('e')")
    eventually(lambda: sent(receiver), ["a", "b"])


@pytest.mark.parametrize("fault, keyed", [(503, False), (CUT, True), (Gate(), False)],
                         ids=["503", "reset-keyed", "hang"])
def test_a_down_endpoint_is_probed_and_loses_nothing(db, receiver, serve, fault, keyed):
    receiver.answer = fault
    db.execute("INSERT INTO outbox.message (endpoint, payload, ordering_key) SELECT 'e', "
               "to_jsonb(n), CASE WHEN %s THEN mod(n, 50) END FROM generate_series(1, 200) n",
               keyed)
    relay = serve(concurrency=8, timeout="300ms", retry={**QUICK_RETRY, "attempts": 4})
    eventually(lambda: condition(db, "e"), "down")
    start, before = time.monotonic(), len(receiver.requests)
    probes = receiver.wait_for(before + 3)[before:]
    assert probes[2].arrived_at >= start + 0.3
    assert len(receiver.requests) < 40

    # It is back at full concurrency, not one at a time.
    gate = Gate()
    receiver.script(200, gate)
    relay.config["endpoints"]["e"]["timeout"] = "30s"
    relay.reload()
    eventually(lambda: receiver.in_flight, 8)
    gate.open()
    eventually(db.count, 0)
    assert {request.json for request in receiver.requests if request.status == 200} == \
        set(range(1, 201))
    eventually(lambda: condition(db, "e"), "ok")


def test_an_outage_spends_no_attempts_and_survives_a_takeover(db, receiver, serve):
    receiver.stop()
    db.enqueue_many("e", 50)
    old = serve(concurrency=4, retry={**QUICK_RETRY, "attempts": 3})
    eventually(lambda: condition(db, "e"), "down")
    old.stop()
    tried = db.value("SELECT sum(attempts) FROM outbox.message")
    serve(concurrency=32, retry={**QUICK_RETRY, "attempts": 3})
    eventually(lambda: db.value("SELECT sum(attempts) FROM outbox.message") >= tried + 4)
    assert db.value("SELECT max(failures) FROM outbox.message") <= 2
    assert db.value("SELECT count(*) FROM outbox.message WHERE attempts > 0") < 20
    receiver.start()
    eventually(db.count, 0)
    assert len(receiver.requests) == 50


@pytest.mark.parametrize("run_at", ["clock_timestamp()", "now() + '1 second'"],
                         ids=["in-turn", "due-together"])
@pytest.mark.parametrize("keyed", [False, True], ids=["plain", "keyed"])
def test_probes_rotate_among_a_few_old_messages(db, receiver, serve, keyed, run_at):
    receiver.answer = 503
    db.execute("INSERT INTO outbox.message (endpoint, payload, ordering_key, run_at) "
               f"SELECT 'e', to_jsonb(n), CASE WHEN %s THEN n END, {run_at} "
               "FROM generate_series(1, 50) n", keyed)
    relay = serve(concurrency=1, retry=NO_RETRY_SOON)
    eventually(lambda: condition(db, "e"), "down")
    # A reload brings the next probe forward.
    eventually(lambda: relay.reload() or len(receiver.requests) >= 40)
    probed = Counter(receiver.payloads[3:])
    assert 2 <= sum(count > 2 for count in probed.values()) <= 4, probed
    # Eight untried ones and up to five more in 30 s, beside the four that rotate.
    assert 8 <= len(probed) <= 8 + 5 + 4, probed
    # Keys that are due together have no newest, so there the untried ones may include those four.
    if not (keyed and run_at.startswith("now()")):
        assert 8 <= sum(count == 1 for count in probed.values()) < 16, probed


def test_an_endpoints_next_owner_probes_no_faster(db, receiver, serve):
    receiver.answer = 503
    db.enqueue_many("e", 100)
    for _ in range(2):
        serve(lease="2s", concurrency=1, delivery="at_most_once", retry=NO_RETRY_SOON)
    start = time.monotonic()
    eventually(lambda: db.value("SELECT max(epoch) >= 3 FROM outbox.lease"))
    # Three find it down, each relay has one try of its own, and the other gaps double.
    assert len(receiver.requests) <= 3 + 2 + math.log2((time.monotonic() - start) / 0.1 + 1)


def test_a_relay_that_cannot_reach_an_endpoint_lets_another_try(db, make_receiver, start_relay):
    unreachable, reachable = make_receiver(), make_receiver()
    unreachable.stop()
    wait_for_owner(db, "e", start_relay(db, {"e": unreachable.url}, lease="2s"))
    start_relay(db, {"e": reachable.url})
    db.enqueue_many("e", 10)
    eventually(db.count, 0)
    assert len(reachable.requests) == 10


@pytest.mark.parametrize("fault", [503, CUT, Gate()], ids=["503", "reset", "hang"])
def test_one_poison_message_never_takes_an_endpoint_down(db, receiver, serve, fault):
    receiver.answer = by_payload(poison=fault)
    relay = serve(timeout="200ms")
    id = db.enqueue("e", "poison")
    # A probe would not count as a failure.
    eventually(lambda: db.value("SELECT failures >= 6 FROM outbox.message WHERE id = %s", id))
    pass_markers(db, "e")
    assert "down" not in relay.log


@pytest.mark.parametrize("fault", [500, 503, Gate()], ids=["500", "503", "hang"])
def test_several_poison_messages_fail_alone_once_a_healthy_one_has_passed(db, receiver, serve,
                                                                          fault):
    receiver.answer = by_payload(poison=fault)
    db.execute("INSERT INTO outbox.message (endpoint, payload) "
               "SELECT 'e', '\"poison\"' FROM generate_series(1, 5)")
    serve(timeout="200ms", retry={**QUICK_RETRY, "attempts": 5})
    eventually(lambda: db.value("SELECT min(failures) FROM outbox.message"))
    pass_markers(db, "e")
    eventually(lambda: db.column("SELECT state FROM outbox.backlog"), ["dead"] * 5)
    eventually(lambda: condition(db, "e"), "ok")
