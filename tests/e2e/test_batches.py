"""`batch`: several messages in one request."""

import pytest

from harness import eventually
from harness.recipes import recipe


def numbers(request):
    return [member["payload"]["n"] for member in request.json]


def test_the_batch_recipe_does_not_wait_to_fill(db, receiver, start_relay):
    events = recipe("Batches", {"https://events.example.com": receiver.url})
    start_relay(db, events.endpoints)
    db.execute(events.sql)
    eventually(db.count, 0)
    [request] = receiver.requests
    assert f"The body is `{request.body.decode()}`" in events.text


@pytest.mark.threads
def test_a_rejected_batch_is_split_down_to_the_bad_message(db, receiver, start_relay):
    receiver.answer = lambda request: 422 if {77, 150} & set(numbers(request)) else 200
    db.enqueue_many("events", 250)
    start_relay(db, {"events": {"url": receiver.url, "batch": 100}})
    eventually(lambda: db.column("SELECT state FROM outbox.backlog"), ["dead", "dead"])
    accepted = [n for request in receiver.requests if request.status == 200
                for n in numbers(request)]
    assert sorted(accepted) == [n for n in range(1, 251) if n not in (77, 150)]
    assert 1 < max(len(request.json) for request in receiver.requests) <= 100
    assert len(receiver.requests) < 60
    assert len({request.key for request in receiver.requests}) == len(
        {request.body for request in receiver.requests})


def test_a_retried_message_keeps_its_id(db, receiver, start_relay):
    receiver.script(500, 200)
    db.enqueue_many("events", 10)
    start_relay(db, {"events": {"url": receiver.url, "batch": 100, "retry": {"first": "10ms"}}})
    eventually(db.count, 0)
    members = [(member["id"], member["payload"]["n"]) for batch in receiver.payloads
               for member in batch]
    assert len(members) > len(set(members)) == 10


def test_order_holds_within_each_key_through_failures(db, receiver, start_relay):
    accepted = []

    def answer(request):
        return 500 if len(receiver.requests) % 4 == 0 else accepted.extend(numbers(request))

    receiver.answer = answer
    db.execute("INSERT INTO outbox.message (endpoint, ordering_key, payload) SELECT 'events', "
               "mod(n, 7), jsonb_build_object('n', n) FROM generate_series(1, 140) n")
    start_relay(db, {"events": {"url": receiver.url, "batch": 5, "retry": {"first": "10ms"}}})
    eventually(db.count, 0)
    for key in range(7):
        assert [n for n in accepted if n % 7 == key] == [n for n in range(1, 141) if n % 7 == key]


def test_a_batch_is_bounded_in_bytes(db, receiver, start_relay):
    db.execute("INSERT INTO outbox.message (endpoint, payload) "
               "SELECT 'events', to_jsonb(repeat('x', 400000)) FROM generate_series(1, 20)")
    start_relay(db, {"events": {"url": receiver.url, "batch": 100}})
    eventually(db.count, 0)
    assert sum(len(batch) for batch in receiver.payloads) == 20
    assert max(len(request.body) for request in receiver.requests) < 1_100_000


def test_a_message_with_a_request_of_its_own_goes_by_itself(db, receiver, start_relay):
    for own in ({"method": "PUT"}, {"path": "/a"}, {"headers": {"X-A": "1"}}):
        db.enqueue("events", "alone", **own)
        db.enqueue("events", "together")
    db.enqueue("events", body=b'"alone"')
    start_relay(db, {"events": {"url": receiver.url, "batch": 100}})
    eventually(db.count, 0)
    assert receiver.payloads.count("alone") == 4
    assert [member["payload"] for batch in receiver.payloads if batch != "alone"
            for member in batch] == ["together"] * 3
