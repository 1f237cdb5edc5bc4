"""What an application meets when it enqueues. No relay runs."""

import os
import random
import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from urllib.parse import quote, unquote

import pytest
from harness import enqueue, eventually
from psycopg.errors import InvalidParameterValue, SerializationFailure, UniqueViolation

ROUNDS = int(os.environ.get("OUTBOXD_FUZZ_SCALE", "1"))

REFUSALS = [
    ({"endpoint": "NULL"}, "endpoint"), ({"endpoint": "''"}, "endpoint"),
    ({"endpoint": "repeat('é', 101)"}, "endpoint"), ({"endpoint": r"E'a\n'"}, "endpoint"),
    ({"payload": "'1'", "body": "'x'"}, "not both"),
    ({"ordering_key": "repeat('k', 1025)"}, "ordering_key"),
    ({"idempotency_key": "''"}, "1 to 255"), ({"idempotency_key": "repeat('k', 256)"}, "1 to 255"),
    ({"idempotency_key": r"E'k\r\nA: b'"}, "line break"), ({"idempotency_key": "'k '"}, "space"),
    ({"method": "''"}, "method"), ({"method": "'GET /'"}, "method"),
    ({"method": r"E'GET\n'"}, "method"), ({"method": "'connect'"}, "method"),
    ({"path": "'/docs/' || NULL"}, "path is NULL"), ({"path": "repeat('p', 8193)"}, "8192"),
    ({"path": "'/a b'"}, "space"), ({"path": "'/a#b'"}, "#"), ({"path": r"'/a\b'"}, "backslash"),
    ({"path": "'/100%'"}, "no escape"), ({"path": "'..'"}, "climb"),
    ({"path": "'/a/%2E%2e/b'"}, "climb"), ({"path": "'/a/..;/b'"}, "climb"),
    ({"path": "'/' || outbox.url_encode('..')"}, "climb"), ({"path": "'/a/..?b'"}, "climb"),
    ({"headers": "'[]'"}, "object"), ({"headers": """'{"A B": "c"}'"""}, "header name"),
    ({"headers": r"""'{"A": "b\nC: d"}'"""}, "line break"),
    ({"headers": """'{"A": null}'"""}, "string"), ({"headers": """'{"A": 1, "a": 2}'"""}, "twice"),
    ({"headers": """'{"hOST": "h"}'"""}, "frames"),
    ({"headers": """'{"Content-Length": 1}'"""}, "frames"),
    ({"headers": "jsonb_build_object('A', repeat('v', 16384))"}, "16384"),
]


def ids(db):
    return db.column("SELECT id FROM outbox.message ORDER BY id")


def someone_waits(db):
    return db.value("SELECT count(*) FROM pg_stat_activity "
                    "WHERE datname = current_database() AND wait_event_type = 'Lock'")


def deliver(db, id, remembered_for="24 hours"):
    """Leaves what a relay's delivery does."""
    db.execute("INSERT INTO outbox.receipt VALUES (%s, now() + %s::interval)", id, remembered_for)
    db.execute("DELETE FROM outbox.message WHERE id = %s", id)


def test_what_could_never_be_sent_is_refused_by_either_way_in(db):
    for given, cause in REFUSALS:
        given = {"endpoint": "'e'", **given}
        arguments = ", ".join(f"{name} => {value}" for name, value in given.items())
        for sql in [f"SELECT outbox.enqueue({arguments})",
                    f"INSERT INTO outbox.message ({', '.join(given)}) "
                    f"VALUES ({', '.join(given.values())})"]:
            with pytest.raises(InvalidParameterValue, match=cause):
                db.execute(sql)
    with pytest.raises(InvalidParameterValue, match="delay or run_at"):
        db.execute("SELECT outbox.enqueue('e', delay => '1s', run_at => now())")
    with pytest.raises(InvalidParameterValue, match="64 MiB"):
        db.execute("SELECT outbox.enqueue('e', body => repeat('12345678', 8388608)::bytea || 'x')")
    assert ids(db) == []


def test_the_sessions_way_of_reading_backslashes_does_not_matter(db):
    app = db.connect(autocommit=True)
    app.execute("SET standard_conforming_strings = off")
    enqueue(app, "e", path="/orders/a.b", headers={"A": "b"}, idempotency_key="k")
    app.execute("SELECT outbox.set_timer('t', 'e', cron => '*/5 1-3 * * mon')")
    with pytest.raises(InvalidParameterValue, match="climb"):
        enqueue(app, "e", path="/a/../b")
    assert db.count() == 1


def test_values_at_their_limits_fit_the_indexes(db):
    noise = random.Random(1).randbytes(4096).hex()
    id = db.enqueue(noise[:200], ordering_key=noise[:1024], idempotency_key=noise[:255], path=noise)
    assert ids(db) == [id]


def test_only_what_commits_remains(db):
    app = db.connect()
    enqueue(app, "e", idempotency_key="k")
    app.rollback()
    kept = enqueue(app, "e")
    app.execute("SAVEPOINT s")
    enqueue(app, "e", 1, idempotency_key="k")
    app.execute("ROLLBACK TO s")
    again = enqueue(app, "e", 2, idempotency_key="k")
    assert ids(db) == []
    app.commit()
    assert ids(db) == [kept, again]


def test_a_delay_counts_from_the_call(db):
    app = db.connect()
    before, = app.execute("SELECT clock_timestamp()").fetchone()
    enqueue(app, "e", delay=timedelta(hours=1))
    app.commit()
    start = db.value("SELECT run_at FROM outbox.message") - timedelta(hours=1)
    assert before <= start <= db.value("SELECT now()")


def test_copy_is_checked_and_gets_random_keys(db):
    def copy(lines):
        with db.connect(autocommit=True).cursor().copy(
                "COPY outbox.message (endpoint, path, idempotency_key) FROM STDIN CSV") as stream:
            stream.write(lines)

    copy("e,/a,\ne,/b,\ne,/c,k\n")
    first, second, _ = db.column("SELECT idempotency_key FROM outbox.message ORDER BY id")
    assert first != second and uuid.UUID(first).version == 4
    with pytest.raises(InvalidParameterValue):
        copy("e,/ok,\ne,/..,\n")
    with pytest.raises(UniqueViolation):
        copy("e,/c,k\n")
    assert db.enqueue("e", path="/c", idempotency_key="k") == ids(db)[2]
    assert db.count() == 3


def test_a_key_stands_for_one_request_to_one_endpoint(db):
    request = {"payload": {"a": 1}, "idempotency_key": "k"}
    first = db.enqueue("e", **request)
    assert db.enqueue("e", **request, context=1, delay=timedelta(days=1)) == first
    for change in [{"payload": {"a": 2}}, {"path": "/a"}, {"method": "PUT"}, {"ordering_key": "o"},
                   {"headers": {"A": "b"}}, {"payload": None, "body": b'{"a": 1}'}]:
        with pytest.raises(UniqueViolation, match="different request"):
            db.enqueue("e", **{**request, **change})
    other = db.enqueue("other", **request)
    assert ids(db) == [first, other]


@pytest.mark.parametrize("removal", ["SELECT outbox.cancel(1)", "DELETE FROM outbox.message",
                                     "TRUNCATE outbox.message"])
def test_removal_frees_only_an_undelivered_key(db, removal):
    db.enqueue("e", 1, idempotency_key="waiting")
    delivered = db.enqueue("e", 1, idempotency_key="delivered")
    deliver(db, delivered)
    db.execute(removal)
    assert db.enqueue("e", 1, idempotency_key="delivered") == delivered
    new = db.enqueue("e", 2, idempotency_key="waiting")
    assert ids(db) == [new]


def test_a_key_is_free_a_day_after_delivery(db):
    deliver(db, db.enqueue("e", 1, idempotency_key="k"), "-1 second")
    new = db.enqueue("e", 2, idempotency_key="k")
    db.execute("SELECT outbox.prune()")
    assert db.enqueue("e", 2, idempotency_key="k") == new
    assert ids(db) == [new]


@pytest.mark.parametrize("commits", [True, False])
def test_a_race_for_a_key_makes_one_message(db, commits):
    app = db.connect()
    first = enqueue(app, "e", idempotency_key="k")
    db.enqueue("e", idempotency_key="unrelated")
    with ThreadPoolExecutor() as pool:
        second = pool.submit(db.enqueue, "e", idempotency_key="k")
        eventually(lambda: someone_waits(db))
        app.execute("COMMIT" if commits else "ROLLBACK")
        assert (second.result() == first) is commits
    assert db.column("SELECT id FROM outbox.message WHERE idempotency_key = 'k'") == [
        second.result()]


def test_repeatable_read_fails_for_another_application_but_not_for_a_relay(db):
    known = db.enqueue("e", idempotency_key="known")
    app = db.connect()
    app.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    deliver(db, known)
    unseen = db.enqueue("e", idempotency_key="unseen")
    assert enqueue(app, "e", idempotency_key="known") == known
    with pytest.raises(SerializationFailure):
        enqueue(app, "e", idempotency_key="unseen")
    app.rollback()
    assert enqueue(app, "e", idempotency_key="unseen") == unseen


def is_accepted(db, **request):
    try:
        return bool(db.enqueue("e", **request))
    except InvalidParameterValue:
        return False


def test_no_accepted_path_can_climb_or_split_the_request(db):
    rng = random.Random(2)
    pieces = [*"//..?;&=aé", "..", "%2e", "%2E", "%2f", "%5C", "%", *" #\\\r\n\t\x7f"]
    accepted = 0
    for _ in range(700 * ROUNDS):
        path = "".join(rng.choices(pieces, k=rng.randint(1, 5)))
        segments = re.split(r"[/\\]", unquote(path.partition("?")[0]))
        is_safe = (not re.search(r"[\x00-\x20\x7f#\\]|%(?![0-9a-fA-F]{2})", path) and
                   not {".", ".."} & {segment.partition(";")[0] for segment in segments})
        assert is_accepted(db, path=path) == is_safe, path
        accepted += is_safe
    assert accepted > 100


def test_no_accepted_header_can_add_another(db):
    rng = random.Random(3)
    pieces = [*"aZ9-_" * 4, *": \t\r\n\x0b\x7f(é\u212a"]
    accepted = 0
    for _ in range(500 * ROUNDS):
        name, value = ("".join(rng.choices(pieces, k=rng.randint(0, 3))) for _ in "nv")
        is_safe = bool(re.fullmatch(r"[-\w]+", name, re.ASCII) and
                       not re.search(r"[\r\n\x0b\x7f]", value))
        assert is_accepted(db, headers={name: value}) == is_safe, (name, value)
        accepted += is_safe
    assert accepted > 50


def test_url_encode_agrees_with_python(db):
    for text in ["", "".join(map(chr, range(1, 300))), "📦/€ +%41"]:
        assert db.value("SELECT outbox.url_encode(%s)", text) == quote(text, safe="")
    assert db.value("SELECT outbox.url_encode(NULL)") is None
