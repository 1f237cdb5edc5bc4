"""The relay outlasts its database."""

import time

import pytest

from harness import Gate, eventually, reserve_port


def test_a_database_that_is_not_up_yet(private_db, receiver, start_relay):
    private_db.enqueue("billing", "charge")
    private_db.cluster.stop()
    relay = start_relay(private_db, {"billing": receiver.url})
    relay.wait_for_log("Connection refused")
    assert "READY=1" in relay.notifications
    private_db.cluster.start()
    eventually(private_db.count, 0)
    assert receiver.payloads == ["charge"]


@pytest.mark.threads
@pytest.mark.parametrize("how", ["stop", "crash"])
def test_outcomes_that_arrive_in_an_outage_are_recorded(private_db, receiver, start_relay, how):
    db = private_db
    receiver.answer = gate = Gate(lambda request: request.json)
    ids = [db.enqueue("billing", status) for status in (200, 422, 500)]
    start_relay(db, {"billing": {"url": receiver.url, "retry": {"first": "1h", "max": "1h"}}})
    receiver.wait_for(3)
    getattr(db.cluster, how)()
    gate.open()
    eventually(lambda: all(request.status for request in receiver.requests))
    db.cluster.start()
    eventually(lambda: [db.state(id) for id in ids], [None, "dead", "retrying"])
    db.enqueue("billing", 201)
    eventually(db.count, 2)
    assert sorted(receiver.payloads) == [200, 201, 422, 500]


@pytest.mark.slow
def test_an_outcome_is_kept_through_an_outage_longer_than_the_lease(private_db, receiver,
                                                                    start_relay):
    db = private_db
    receiver.answer = gate = Gate()
    db.enqueue("billing", "charge")
    start_relay(db, {"billing": receiver.url}, lease="3s")
    receiver.wait_for(1)
    db.cluster.crash()
    gate.open()
    time.sleep(4)
    db.cluster.start()
    eventually(db.count, 0)
    assert receiver.payloads == ["charge"]


def test_stopping_waits_to_record_what_it_holds(private_db, receiver, start_relay):
    db = private_db
    receiver.answer = gate = Gate()
    db.enqueue("billing")
    relay = start_relay(db, {"billing": receiver.url}, lease="30s")
    receiver.wait_for(1)
    db.cluster.stop()
    relay.process.terminate()
    eventually(lambda: "STOPPING=1" in relay.notifications)
    gate.open()
    db.cluster.start()
    assert relay.wait() == 0
    assert db.count() == 0


@pytest.mark.parametrize("fault", ["stop", "silence"])
def test_an_idle_relay_stops_without_its_database(db, receiver, make_proxy, start_relay, fault):
    proxy = make_proxy(db.cluster.port)
    relay = start_relay(db.url_for(port=proxy.port), {"billing": receiver.url}, lease="2s")
    db.enqueue("billing")
    eventually(db.count, 0)
    getattr(proxy, fault)()
    relay.stop()


@pytest.mark.threads
def test_terminated_connections_lose_and_repeat_nothing(db, receiver, start_relay):
    start_relay(db, {"billing": receiver.url}, lease="30s")
    for round in range(4):
        db.enqueue_many("billing", 300)
        receiver.wait_for(300 * round + 50)
        assert db.column("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                         "WHERE datname = %s AND application_name LIKE 'outboxd%%'", db.name)
    eventually(db.count, 0)
    assert len(receiver.requests) == len({request.key for request in receiver.requests}) == 1200


@pytest.mark.slow
def test_an_outage_does_not_flood_the_log(db, make_proxy, receiver, start_relay):
    proxy = make_proxy(db.cluster.port)
    relay = start_relay(db.url_for(port=proxy.port), {"billing": receiver.url})
    db.enqueue("billing")
    eventually(db.count, 0)
    before = proxy.connections
    proxy.target_port = reserve_port()  # where nothing listens
    proxy.cut()
    eventually(lambda: proxy.connections > before + 25)
    proxy.target_port = db.cluster.port
    db.enqueue("billing")
    eventually(db.count, 0)
    assert "database" in relay.log
    assert len(relay.log.splitlines()) < 15
