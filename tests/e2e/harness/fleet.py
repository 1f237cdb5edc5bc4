"""What tests of ordering, limits and failover keep asking of a running fleet."""

import uuid
from typing import Any

from .database import Database
from .receiver import Answer, Receiver, Request
from .relay import Relay
from .wait import eventually

QUICK_RETRY = {"first": "10ms", "max": "50ms"}
NO_RETRY_SOON = {"first": "1h", "max": "1h"}
_MARKER = "marker "


def owners(db: Database) -> dict[str, int]:
    """The pid of the relay that starts each endpoint's calls."""
    return {row["endpoint"]: row["pid"] for row in db.rows(
        "SELECT endpoint, pid FROM outbox.lease JOIN outbox.relay r ON r.id = relay_id "
        "WHERE calls_left IS NULL")}


def wait_for_owner(db: Database, endpoint: str, relay: Relay) -> None:
    eventually(lambda: owners(db).get(endpoint), relay.pid)


def wait_to_join(db: Database, relay: Relay) -> Relay:
    eventually(lambda: db.value("SELECT true FROM outbox.relay WHERE pid = %s", relay.pid))
    return relay


def condition(db: Database, endpoint: str) -> Any:
    return db.value("SELECT condition FROM outbox.status WHERE endpoint = %s", endpoint)


def bell_is_held(db: Database) -> bool:
    return bool(db.value(
        "SELECT true FROM pg_locks WHERE (classid, objid, mode) = (1869968482, 0, 'ExclusiveLock') "
        "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"))


def pass_markers(db: Database, endpoint: str) -> None:
    """Returns once later messages have been delivered, so what has not gone is being held back."""
    for _ in range(2):
        name = _MARKER + str(uuid.uuid4())
        id = db.enqueue(endpoint, name, ordering_key=name)
        eventually(lambda: db.value("SELECT id FROM outbox.message WHERE id = %s", id), None)


def sent(receiver: Receiver) -> list[Any]:
    """Its payloads, without the markers."""
    return [payload for payload in receiver.payloads if not str(payload).startswith(_MARKER)]


def by_payload(**answers: Answer) -> Answer:
    """Answers each named payload as given, or with a list's answers in turn; others with 200."""
    def answer(request: Request) -> Answer:
        chosen = answers.get(str(request.json), 200)
        if isinstance(chosen, list):
            return chosen.pop(0) if len(chosen) > 1 else chosen[0]
        return chosen
    return answer
