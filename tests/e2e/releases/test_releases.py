"""What an earlier release left in a database is still delivered."""

import pytest
from dumps import MIGRATIONS, dump_of, endpoints, heading

from harness import eventually, outboxd

each_version = pytest.mark.parametrize("migration", MIGRATIONS, ids=lambda path: path.name)


@each_version
def test_a_released_migration_never_changes(migration):
    dump = dump_of(migration)
    if not dump.exists() or not dump.read_text().startswith(heading(migration)):
        pytest.fail(f"Migration {migration.name} is not the one that its stored dump was made "
                    "from. If it has been released, undo the change and put it in a new "
                    "migration. If not, run scripts/dump-release and commit the result.")


@each_version
def test_a_stored_dump_is_migrated_and_delivered(empty_db, receiver, start_relay, migration):
    db = empty_db
    db.cluster.run("psql", "-v", "ON_ERROR_STOP=1", "-f", "-", db.url,
                   input=dump_of(migration).read_text())
    db.migrate()
    stored = {row["payload"] or "réady": row for row in db.rows("TABLE outbox.backlog")}
    assert db.enqueue("billing", "delivered", idempotency_key="delivered-key") == 1
    assert db.enqueue("billing", "dead", ordering_key="a", idempotency_key="dead-key") == 2
    assert db.column("SELECT payload FROM outbox.history") == ["delivered"]

    relay = start_relay(db, {**endpoints(receiver.url), "timers": receiver.url})
    relay.wait_for_log("adopt")
    assert receiver.requests == []
    outboxd("adopt", "-d", db.url)
    receiver.wait_for(6)
    eventually(lambda: db.state(stored["in doubt"]["id"]), "dead")
    assert db.message(stored["in doubt"]["id"])["outcome_unknown"]
    assert not {"dead", "after dead", "scheduled", "réady"} & set(receiver.payloads)

    db.execute("UPDATE ledger SET is_open = true; SELECT outbox.resume('uploads')")
    assert db.value("SELECT outbox.discard(%s)", stored["in doubt"]["id"])
    eventually(lambda: db.column("SELECT outbox.retry(id) FROM outbox.backlog WHERE state IN "
                                 "('dead', 'retrying', 'finishing', 'scheduled')") + [db.count()],
               [0])

    sent = {request.json: request for request in receiver.requests}
    once = stored.keys() - {"finishing", "in doubt"}
    assert sorted(receiver.payloads) == sorted([*once, "one-shot", "every", "cron"])
    assert {name: sent[name].key for name in once} == \
        {name: stored[name]["idempotency_key"] for name in once}
    for chain in ["dead", "after dead"], ["sending", "after sending", "last after sending"]:
        assert [name for name in receiver.payloads if name in chain] == chain
    upload = sent["réady"]
    assert (upload.method, upload.path, upload.headers["x-part"]) == ("PUT", "/a%20b?c=d", "1")
    assert db.column("""SELECT response FROM charged WHERE payload = '"finishing"'""") == \
        [{"id": 7}]
    assert db.column("SELECT name FROM outbox.timers ORDER BY name") == ["cron", "every", "later"]
