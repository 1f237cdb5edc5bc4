"""Makes the stored dump of a schema version: a database in the middle of its work.

Each message's payload names its part. Times that must still be ahead when the dump is loaded are
moved to the year 2999.
"""

import hashlib
import re
import tempfile
from pathlib import Path

from harness import ROOT, Cluster, Database, Gate, Receiver, Relay, eventually

MIGRATIONS = sorted((ROOT / "lib/store/sql/migrations").iterdir())
APPLICATION = """
    CREATE TABLE charged (payload jsonb, response jsonb);
    CREATE TABLE ledger AS SELECT false AS is_open;
    CREATE FUNCTION charge(r outbox.result) RETURNS void LANGUAGE plpgsql AS $$
    BEGIN
        IF r.payload = '"finishing"' AND NOT (SELECT is_open FROM ledger) THEN
            RAISE 'the ledger is closed';
        END IF;
        INSERT INTO charged VALUES (r.payload, r.response);
    END $$"""


def dump_of(migration: Path) -> Path:
    return Path(__file__).with_name(f"{migration.name}.sql")


def heading(migration: Path) -> str:
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in sorted(migration.iterdir())))
    return (f"-- Made by scripts/dump-release, from migration {migration.name} with the SHA-256\n"
            f"-- {digest.hexdigest()}.\n")


def endpoints(url: str) -> dict[str, object]:
    patient = {"url": url, "timeout": "1h",
               "retry": {"first": "1h", "max": "1h", "give_up_after": "never"}}
    return {"billing": {**patient, "on_success": "charge", "history": "1d"},
            "sms": {**patient, "delivery": "at_most_once"}, "uploads": patient}


def enqueue_everything(db: Database) -> None:
    db.execute(APPLICATION)
    db.execute("SELECT outbox.pause('uploads')")
    db.enqueue("billing", "delivered", idempotency_key="delivered-key")
    db.enqueue("billing", "dead", ordering_key="a", idempotency_key="dead-key")
    db.enqueue("billing", "after dead", ordering_key="a")
    for payload in "sending", "after sending", "last after sending":
        db.enqueue("billing", payload, ordering_key="b")
    db.enqueue("billing", "retrying")
    db.enqueue("billing", "finishing")
    db.enqueue("billing", "scheduled", run_at="2999-01-01Z")
    db.enqueue("sms", "in doubt")
    db.enqueue("uploads", body=b'"r\xc3\xa9ady"', method="PUT", path="/a%20b?c=d",
               headers={"X-Part": "1"}, context={"row": 1}, expires_at="2999-01-01Z")
    db.execute("""
        SELECT outbox.set_timer('due', 'timers', '"one-shot"', delay => '0'),
               outbox.set_timer('later', 'timers', '"never"', run_at => '2999-01-01Z'),
               outbox.set_timer('every', 'timers', '"every"', every => '100 years'),
               outbox.set_timer('cron', 'timers', '"cron"', cron => '0 0 29 2 */7',
                                timezone => 'Europe/Berlin')""")


def dump_at_work(db: Database, directory: Path) -> str:
    answers = {"dead": 422, "retrying": 500, "sending": Gate(), "in doubt": Gate(),
               "finishing": b'HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"id": 7}'}
    with Receiver(lambda request: answers.get(request.json, 200)) as receiver, \
            Relay(directory, {"database": db.url, "endpoints": endpoints(receiver.url)}) as relay:
        receiver.wait_for(6)
        eventually(lambda: db.column("SELECT state FROM outbox.backlog ORDER BY id"),
                   ["dead", "blocked", "sending", "blocked", "blocked", "retrying", "finishing",
                    "scheduled", "sending", "ready"])
        eventually(lambda: db.value("SELECT failures FROM outbox.message "
                                    "WHERE phase = 'finishing'"))
        relay.kill()
    db.execute("""
        UPDATE outbox.receipt SET forget_at = '2999-01-01Z';
        UPDATE outbox.history SET keep_until = '2999-01-01Z';
        UPDATE outbox.relay SET host = 'relay1';
        UPDATE outbox.timer_clock c SET next_run_at = now() FROM outbox.timer t
        WHERE t.id = c.timer_id AND t.name IN ('every', 'cron')""")
    return db.cluster.run("pg_dump", "--no-owner", "--no-toast-compression", db.url)


def main() -> None:
    with Cluster({"timezone": "UTC"}) as cluster, tempfile.TemporaryDirectory() as directory:
        db = cluster.create_database("shop").migrate()
        enqueue_everything(db)
        dump = dump_at_work(db, Path(directory))
    # Older versions of psql and PostgreSQL know neither of these.
    dump = re.sub(r"^(\\(un)?restrict|SET transaction_timeout) .*\n", "", dump, flags=re.MULTILINE)
    dump_of(MIGRATIONS[-1]).write_text(heading(MIGRATIONS[-1]) + dump)
    print(f"Wrote {dump_of(MIGRATIONS[-1]).relative_to(ROOT)}")


if __name__ == "__main__":
    main()
