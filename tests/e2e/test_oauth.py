"""OAuth2 client credentials."""

import base64
import itertools
import time
from urllib.parse import parse_qs

import pytest

from harness import Gate, Response, eventually
from harness.recipes import recipe

SECRET = "s3cr3t:with+signs"


def issuer(**extra):
    numbers = itertools.count(1)
    return lambda request: Response(200, {"access_token": f"access-token-{next(numbers)}",
                                          "token_type": "bearer", **extra})


def tokens(receiver):
    return [int(request.headers["authorization"].removeprefix("Bearer access-token-"))
            for request in receiver.requests]


@pytest.fixture
def login(make_receiver):
    return make_receiver(issuer())


@pytest.fixture
def crm(receiver, login):
    return recipe("OAuth2", {"https://crm.example.com": receiver.url,
                             "https://login.example.com": login.url})


@pytest.fixture
def start(db, crm, start_relay):
    return lambda **defaults: start_relay(db, crm.endpoints, env={"CRM_SECRET": SECRET},
                                          defaults=defaults)


@pytest.mark.threads
def test_one_fetch_serves_every_call(db, receiver, login, crm, start):
    db.execute(crm.sql)
    db.enqueue_many("crm", 99)
    start()
    eventually(db.count, 0)
    assert tokens(receiver) == [1] * 100
    [fetch] = login.requests
    assert fetch.headers["content-type"] == "application/x-www-form-urlencoded"
    assert parse_qs(fetch.body.decode()) == {"grant_type": ["client_credentials"],
                                             "scope": ["contacts.read contacts.write"]}
    assert base64.b64decode(fetch.headers["authorization"][6:]) == b"shop:s3cr3t%3Awith%2Bsigns"


def test_a_revoked_token_is_replaced_and_kills_nothing(db, receiver, start):
    receiver.script(200, 401, 200)
    start(retry={"first": "10ms"}, retry_status=["5xx"])
    for _ in range(2):
        db.enqueue("crm", 1)
        eventually(db.count, 0)
    assert tokens(receiver) == [1, 1, 2]


def test_a_token_is_renewed_early_and_no_call_waits_for_that(db, receiver, login, start):
    def send_one():
        db.enqueue("crm", 1)
        eventually(lambda: db.count() == 0 or len(login.requests) == 2)
        return len(login.requests) == 2

    login.script(issuer(expires_in="4"), Gate())
    relay = start(timeout="10m")
    eventually(send_one)
    if time.monotonic() - login.requests[0].arrived_at > 3.4:
        pytest.skip("this machine was too slow to send between renewal and expiry")
    eventually(db.count, 0)
    assert set(tokens(receiver)) == {1}
    relay.stop()  # with the renewal still in flight


def test_an_expired_token_is_not_used(db, receiver, login, start):
    login.answer = issuer(expires_in=0.000001)
    start()
    for _ in range(2):
        db.enqueue("crm", 1)
        eventually(db.count, 0)
    assert tokens(receiver) == [1, 2]


@pytest.mark.parametrize("answer, reason", [
    (Response(400, {"error": "invalid_client", "error_description": f"bad {SECRET}"}),
     r"HTTP 400: invalid_client: bad \[redacted\]"),
    (Response(200, "<html>"), "not JSON with an access_token"),
])
def test_a_failing_token_server_kills_no_message(db, receiver, login, start, answer, reason):
    login.answer = answer
    db.enqueue_many("crm", 5)
    start(retry={"attempts": 1}, delivery="at_most_once").wait_for_log(f"no access token.*{reason}")
    login.answer = issuer()
    eventually(db.count, 0)
    assert len(receiver.requests) == 5


def test_an_echoed_token_is_not_stored(db, receiver, start):
    receiver.answer = lambda request: Response(422, request.headers["authorization"])
    start()
    id = db.enqueue("crm", 1)
    eventually(lambda: db.state(id), "dead")
    assert db.message(id)["last_response"] == "Bearer [redacted]"
