"""Several relays: sharing endpoints, and replacing one that stops, dies, freezes or is cut off."""

import signal
import time
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from harness import PLAIN_BINARY, Gate, Response, enqueue, eventually
from harness.fleet import (NO_RETRY_SOON, QUICK_RETRY, bell_is_held, by_payload, owners,
                           pass_markers, sent, wait_for_owner, wait_to_join)


def shares(db):
    return Counter(owners(db).values())


@pytest.mark.threads
def test_endpoints_even_out_as_relays_come_and_go_and_nothing_repeats(db, receiver, start_relay):
    endpoints = {f"e{n}": receiver.url for n in range(6)}
    enqueued = []

    def shares_under_load():
        for name in endpoints:
            enqueued.append([name, len(enqueued)])
            db.enqueue(name, enqueued[-1], ordering_key="k")
        return shares(db)

    a = start_relay(db, endpoints)
    eventually(shares_under_load, {a.pid: 6})
    b = start_relay(db, endpoints)
    eventually(shares_under_load, {a.pid: 3, b.pid: 3})
    c = start_relay(db, endpoints)
    eventually(shares_under_load, {a.pid: 2, b.pid: 2, c.pid: 2})
    a.signal(signal.SIGTERM)
    eventually(shares_under_load, {b.pid: 3, c.pid: 3})
    eventually(db.count, 0)
    assert sorted(receiver.payloads, key=lambda payload: payload[0]) == sorted(enqueued)
    assert a.wait() == 0
    assert set(db.column("SELECT pid FROM outbox.relays")) == {b.pid, c.pid}


def test_relays_with_different_files(db, receiver, start_relay):
    a = start_relay(db, {name: f"{receiver.url}/a" for name in ("a1", "a2", "shared")})
    wait_for_owner(db, "shared", a)
    b = start_relay(db, {name: f"{receiver.url}/b" for name in ("b", "shared")})
    eventually(lambda: owners(db), {"a1": a.pid, "a2": a.pid, "b": b.pid, "shared": b.pid})

    b.stop()
    for name in ("a1", "b", "shared"):
        db.enqueue(name, name)
    eventually(lambda: db.column("SELECT endpoint FROM outbox.message"), ["b"])
    assert {(request.json, request.path) for request in receiver.requests} == \
        {("a1", "/a"), ("shared", "/a")}


def test_an_endpoint_that_leaves_one_file_moves_to_another_relay(db, receiver, start_relay):
    a = start_relay(db, {"e": receiver.url})
    wait_for_owner(db, "e", a)
    b = wait_to_join(db, start_relay(db, {"e": receiver.url}))
    a.config["endpoints"] = {"other": {"url": receiver.url}}
    a.reload()
    wait_for_owner(db, "e", b)
    pass_markers(db, "e")


@pytest.mark.threads
def test_a_rolling_restart_goes_on_beside_the_old_relays_slow_calls(db, receiver, start_relay):
    slow, later = Gate(), Gate()
    receiver.answer = by_payload(slow=slow, later=later)
    endpoints = {"e": {"url": receiver.url, "concurrency": 4}}
    # Neither lease can run out within the test's patience, so only a handover will do.
    old = start_relay(db, endpoints, lease="2m")
    db.enqueue("e", "slow", ordering_key="k")
    db.enqueue("e", "slow")
    db.enqueue("e", "follower", ordering_key="k")
    receiver.wait_for(2)
    start_relay(db, endpoints, lease="2m")
    old.signal(signal.SIGTERM)
    eventually(lambda: owners(db).get("e") not in (None, old.pid))
    pass_markers(db, "e")
    assert sent(receiver) == ["slow", "slow"] and old.running

    for _ in range(6):
        db.enqueue("e", "later")
    eventually(lambda: receiver.in_flight, 4)
    slow.open()
    assert old.wait() == 0
    eventually(lambda: sent(receiver).count("later") >= 3 and receiver.in_flight == 4)
    later.open()
    eventually(db.count, 0)
    assert Counter(sent(receiver)) == {"slow": 2, "follower": 1, "later": 6}
    assert receiver.peak_concurrency == 4


def test_what_the_old_relay_learns_last_reaches_the_new(db, receiver, start_relay):
    gate = Gate(Response(429, headers={"Retry-After": "1"}))
    receiver.answer = by_payload(a=[gate, 200])
    endpoints = {"e": {"url": receiver.url, "retry": QUICK_RETRY}}
    old = start_relay(db, endpoints)
    db.enqueue("e", "a", ordering_key="k")
    db.enqueue("e", "b", ordering_key="k")
    receiver.wait_for(1)
    old.signal(signal.SIGTERM)
    wait_for_owner(db, "e", start_relay(db, endpoints))
    opened_at = time.monotonic()
    gate.open()
    eventually(db.count, 0)
    assert sent(receiver) == ["a", "a", "b"]
    assert receiver.requests[1].arrived_at >= opened_at + 1


@pytest.mark.parametrize("while_stopping", [False, True])
def test_a_killed_relay_is_replaced(db, receiver, start_relay, while_stopping):
    receiver.script(Gate(), Gate(), 200)
    endpoints = {"e": {"url": receiver.url, "concurrency": 2}}
    doomed = start_relay(db, endpoints, lease="2s")
    db.enqueue_many("e", 10)
    cut_short = receiver.wait_for(2)
    heir = wait_to_join(db, start_relay(db, endpoints))
    if while_stopping:
        doomed.signal(signal.SIGTERM)
        wait_for_owner(db, "e", heir)
    doomed.kill()
    eventually(db.count, 0)
    repeats = [key for key, n in Counter(r.key for r in receiver.requests).items() if n > 1]
    assert sorted(repeats) == sorted(request.key for request in cut_short)
    assert len(receiver.requests) == 12
    assert db.column("SELECT pid FROM outbox.relay") == [heir.pid]


@pytest.mark.parametrize("stale_answer", [200, 422])
def test_a_frozen_relay_changes_nothing_when_it_wakes(db, receiver, start_relay, stale_answer):
    stale, fresh = Gate(stale_answer), Gate(500)
    receiver.answer = by_payload(a=[stale, fresh])
    endpoints = {"e": {"url": receiver.url, "retry": NO_RETRY_SOON}}
    frozen = start_relay(db, endpoints, lease="2s")
    a = db.enqueue("e", "a", ordering_key="k")
    db.enqueue("e", "b", ordering_key="k")
    receiver.wait_for(1)
    frozen.signal(signal.SIGSTOP)
    stale.open()
    start_relay(db, endpoints)
    receiver.wait_for(2)
    before = db.rows("SELECT * FROM outbox.message ORDER BY id")
    # Its session that listens would otherwise keep the server's NOTIFY queue from emptying.
    eventually(lambda: db.value(
        "SELECT count(DISTINCT application_name) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name LIKE 'outboxd %'"), 1)

    frozen.signal(signal.SIGCONT)
    frozen.wait_for_log("lost its lease")
    frozen.stop()
    assert db.rows("SELECT * FROM outbox.message ORDER BY id") == before
    fresh.open()
    eventually(lambda: db.state(a), "retrying")
    assert sent(receiver) == ["a", "a"]


def test_a_frozen_relay_sends_nothing_that_it_had_claimed_ahead(db, receiver, start_relay):
    def answer(request):
        if request.json["n"] == 100 and request.path == "/frozen":
            frozen.signal(signal.SIGSTOP)
    receiver.answer = answer
    frozen = start_relay(db, {"e": {"url": f"{receiver.url}/frozen", "concurrency": 1}}, lease="2s")
    db.enqueue_many("e", 300)
    eventually(lambda: {"n": 100} in receiver.payloads)
    start_relay(db, {"e": f"{receiver.url}/heir"})
    eventually(db.count, 0)
    before = len(receiver.requests)
    frozen.signal(signal.SIGCONT)
    frozen.wait_for_log("lost its lease")
    frozen.stop()
    assert len(receiver.requests) == before
    assert {payload["n"] for payload in receiver.payloads} == set(range(1, 301))


def test_a_frozen_relay_blocks_no_application_and_loses_the_doorbell(db, receiver, start_relay):
    receiver.answer = Gate()
    relay = start_relay(db, {"e": receiver.url})
    db.enqueue("e", "a", ordering_key="k", idempotency_key="a")
    receiver.wait_for(1)

    def freeze_with_the_bell():
        relay.signal(signal.SIGCONT)
        eventually(lambda: bell_is_held(db))
        relay.signal(signal.SIGSTOP)
        return bell_is_held(db)
    eventually(freeze_with_the_bell)

    application = db.connect()
    application.execute("SET lock_timeout = '5s'")
    enqueue(application, "e", "a", ordering_key="k", idempotency_key="a")
    enqueue(application, "e", "b", ordering_key="k")
    application.execute("LOCK outbox.message")
    application.commit()
    eventually(lambda: bell_is_held(db), False)

    relay.signal(signal.SIGCONT)
    receiver.answer.open()
    eventually(db.count, 0)
    eventually(lambda: bell_is_held(db))


@pytest.mark.threads
def test_a_partitioned_relay_ends_its_calls_before_another_starts(db, receiver, make_proxy,
                                                                  start_relay):
    receiver.script(Gate(), 200)
    endpoints = {"e": {"url": receiver.url, "concurrency": 1}}
    network = make_proxy(db.cluster.port)
    isolated = start_relay(db.url_for(port=network.port), endpoints, lease="3s")
    db.enqueue_many("e", 5)
    receiver.wait_for(1)
    heir = wait_to_join(db, start_relay(db, endpoints))
    network.silence()
    eventually(db.count, 0)
    assert receiver.peak_concurrency == 1

    network.resume()
    isolated.wait_for_log("lost its lease")
    heir.stop()
    pass_markers(db, "e")
    assert [payload["n"] for payload in sent(receiver)] == [1, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("offset", ["-400d", "+400d"])
def test_a_relays_own_clock_does_not_matter(db, receiver, start_relay, offset):
    library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    wrong_clock = {"LD_PRELOAD": str(library), "FAKETIME": offset, "DONT_FAKE_MONOTONIC": "1",
                   "ASAN_OPTIONS": "verify_asan_link_order=0"}
    receiver.answer = by_payload(retried=[500, 200])
    endpoints = {"e": {"url": receiver.url, "retry": QUICK_RETRY}}
    sound = wait_to_join(db, start_relay(db, {"other": receiver.url}))
    start_relay(db, endpoints, env=wrong_clock, binary=PLAIN_BINARY)

    start = time.monotonic()
    tomorrow = db.enqueue("e", "tomorrow", delay="1 day")
    db.enqueue("e", "retried", ordering_key="k", expires_at=db.value("SELECT now() + '1 hour'"))
    db.enqueue("e", "delayed", ordering_key="k", delay="500 ms")
    expired = db.enqueue("e", "expired", expires_at=db.value("SELECT now() - interval '1 hour'"))
    eventually(lambda: (db.count(), db.state(tomorrow), db.state(expired)),
               (2, "scheduled", "dead"))
    assert sent(receiver) == ["retried", "retried", "delayed"]
    assert receiver.requests[2].arrived_at >= start + 0.5
    assert owners(db)["other"] == sound.pid and "lost its lease" not in sound.log


# A busy machine can only lengthen these times, so each needs to be met just once.

@pytest.mark.slow
def test_a_killed_relay_is_replaced_within_the_lease_and_two_seconds(db, receiver, start_relay):
    relays = [start_relay(db, {"e": receiver.url}, lease="2s")]
    wait_for_owner(db, "e", relays[0])

    def seconds_to_replace():
        relays.append(wait_to_join(db, start_relay(db, {"e": receiver.url}, lease="2s")))
        relays[-2].kill()
        killed_at = time.monotonic()
        db.enqueue("e")
        eventually(db.count, 0)
        return receiver.requests[-1].arrived_at - killed_at
    eventually(lambda: seconds_to_replace() < 4)


def test_a_rolling_restart_pauses_for_under_a_second(db, receiver, start_relay):
    endpoints = {"e": {"url": receiver.url, "rate": "20/s"}}
    db.enqueue_many("e", 1000)
    relays = [start_relay(db, endpoints)]

    def longest_pause():
        first = len(receiver.wait_for(1)) - 1
        relays.append(wait_to_join(db, start_relay(db, endpoints)))
        relays[-2].stop()
        requests = receiver.wait_for(len(receiver.requests) + 2)[first:]
        return max(b.arrived_at - a.arrived_at for a, b in pairwise(requests))
    eventually(lambda: longest_pause() < 1)
