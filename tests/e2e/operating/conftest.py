"""Fixtures for the operators' SQL and commands."""

import json
import uuid

import pytest

from harness import Gate, Response, eventually, outboxd


@pytest.fixture
def command(db):
    """command("list", "--state", "dead") runs on `db`."""
    return lambda *args, **options: outboxd(*args, "-d", db.url, **options)


@pytest.fixture
def report(command):
    """The same, for the result of --json."""
    return lambda *args, **options: json.loads(command(*args, "--json", **options).stdout)


@pytest.fixture
def make_role(cluster):
    def make(prefix="role"):
        name = f"{prefix}_{uuid.uuid4().hex[:8]}"
        quoted = name.replace('"', '""')
        cluster.admin.execute(f'CREATE ROLE "{quoted}" LOGIN')
        return name
    return make


@pytest.fixture
def every_state(db, receiver, start_relay):
    """The id of one message in each state, put there by a relay that is still running."""
    answers = {"/dead": Response(422, "no such order"), "/retrying": 500, "/sending": Gate(),
               "/finishing": 200}
    receiver.answer = lambda request: answers[request.path]
    db.execute("CREATE FUNCTION broken(outbox.result) RETURNS void LANGUAGE plpgsql "
               "AS $$ BEGIN RAISE 'the ledger is closed'; END $$")
    ids = {
        "dead": db.enqueue("billing", {"order": 1}, path="/dead", ordering_key="k"),
        "blocked": db.enqueue("billing", path="/finishing", ordering_key="k"),
        "retrying": db.enqueue("billing", path="/retrying"),
        "sending": db.enqueue("billing", path="/sending"),
        "finishing": db.enqueue("billing", path="/finishing"),
        "scheduled": db.enqueue("billing", path="/finishing", delay="1 hour"),
        "ready": db.enqueue("nowhere"),
    }
    start_relay(db, {"billing": {"url": receiver.url, "on_success": "broken", "timeout": "5m",
                                 "retry": {"first": "1h", "max": "1h"}}})
    eventually(lambda: {state: db.state(id) for state, id in ids.items()}, {s: s for s in ids})
    eventually(lambda: db.message(ids["finishing"])["last_error"])
    receiver.wait_for(4)
    return ids
