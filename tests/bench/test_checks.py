"""The benchmark's receiver must notice each way in which a relay could cheat."""

import json
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest
from benchmark.servers import Receiver
from benchmark.stage import Failure, Stage
from harness import BINARY


@pytest.fixture
def stage(tmp_path, cleanup):
    return Stage(SimpleNamespace(tools=BINARY.parent / "tests/bench"), None, tmp_path, cleanup)


def post(receiver, *bodies):
    connection = HTTPConnection(receiver.url.removeprefix("http://"), timeout=30)
    statuses = []
    for body in bodies:
        connection.request("POST", "/", json.dumps(body))
        with connection.getresponse() as response:
            response.read()
            statuses.append(response.status)
    connection.close()
    return statuses


def message(n, **more):
    return {"n": n, "t": 0, **more}


def test_single_batched_and_large_messages_are_counted(stage):
    receiver = Receiver(stage, keys=2)
    post(receiver, message(1), [{"id": "k", "payload": message(n)} for n in (0, 2, 4, 3)],
         message(5, filler="x" * 1_000_000))
    receiver.verify(6)
    assert receiver.counts()["bytes"] > 1_000_000


@pytest.mark.parametrize("numbers, complaint", [
    ([0, 1], "not the 3 messages"),
    ([0, 1, 3], "not the 3 messages"),
    ([0, 1, 1, 2], "repeated"),
    ([2, 1, 0], "out_of_order"),
    ([0, 1, 2, "x"], "malformed"),
])
def test_a_wrong_delivery_fails_the_run(stage, numbers, complaint):
    receiver = Receiver(stage, keys=2)
    post(receiver, *map(message, numbers))
    with pytest.raises(Failure, match=f"^{complaint}"):
        receiver.verify(3)


def test_a_refused_message_counts_only_once_it_is_sent_again(stage):
    receiver = Receiver(stage, fail_every=2)
    assert post(receiver, message(0), message(1)) == [500, 200]
    assert receiver.counts()["arrived"] == 1
    assert post(receiver, message(0)) == [200]
    receiver.verify(2)
