"""Runs the examples of docs/patterns.md and docs/sql.md, and holds the latter to the catalog."""

import os
import re
import shlex
import subprocess
import sys

import pytest
import yaml
from harness import CUT, ROOT, Gate, Response, eventually, npm

PATTERNS = (ROOT / "docs/patterns.md").read_text()
REFERENCE = (ROOT / "docs/sql.md").read_text()


def section(page, title):
    return re.split(r"\n##+ ", page.split(f"# {title}\n")[1])[0]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def psql(db, script):
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", db.url], input=script, text=True,
                   check=True, stdout=subprocess.DEVNULL)


@pytest.fixture
def example(db, receiver, start_relay):
    """Returns a section's SQL blocks, and starts a relay with its endpoints, aimed at us."""
    def load(title):
        text = section(PATTERNS, title)
        settings = re.sub(r"https://[\w.]+", receiver.url, blocks(text, "yaml")[0])
        db.execute("CREATE SCHEMA shop")
        start_relay(db, yaml.safe_load(settings), defaults={"retry": {"first": "10ms"}})
        return blocks(text, "sql")
    return load


def calls(receiver):
    return [(request.method, request.path) for request in receiver.requests]


@pytest.mark.parametrize("answers, state, charge_id, messages_left", [
    ([Response(201, {"id": "ch_1"})], "paid", "ch_1", 0), ([402], "declined", None, 0),
    ([500, 402], "unknown", None, 1), ([400], "failed", None, 1)])
def test_a_charge(db, receiver, example, answers, state, charge_id, messages_left):
    receiver.script(*answers)
    psql(db, "".join(example("Charge a card")))
    eventually(lambda: db.row("SELECT state, charge_id FROM shop.payment"),
               {"state": state, "charge_id": charge_id})
    assert db.count() == messages_left


def test_a_late_answer_loses_no_edit(db, receiver, example):
    old = Gate(Response(200, {"id": "old/1"}))
    receiver.script(old, Response(200, {"id": "new"}))
    psql(db, "".join(example("Apply a late answer")))
    receiver.wait_for(1)
    db.execute("SELECT shop.ship_to(7, '2 New Street'); UPDATE shop.parcel SET note = 'ring'")
    eventually(lambda: db.value("SELECT label FROM shop.parcel"), "new")
    old.open()
    eventually(db.count, 0)
    assert db.row("SELECT address, label, note FROM shop.parcel") == {
        "address": "2 New Street", "label": "new", "note": "ring"}
    assert calls(receiver)[2:] == [("DELETE", "/labels/old%2F1")]


def test_an_upload_is_deleted_only_on_rollback(db, receiver, example):
    schema, upload = example("Clean up on rollback")
    psql(db, schema + upload + upload.replace("cat 1", "cat 2").replace("COMMIT", "ROLLBACK"))
    db.execute("UPDATE outbox.message SET run_at = now()")
    eventually(db.count, 0)
    assert calls(receiver) == [("DELETE", "/shop/cat%202.png")]
    assert db.column("SELECT object FROM shop.photo") == ["cat 1.png"]


def test_only_the_unpaid_order_expires(db, example):
    schema, order, pay = example("Expire unpaid orders")
    psql(db, schema + order + pay + order.replace("42", "43").replace("30 minutes", "10 ms"))
    eventually(lambda: db.column("SELECT state FROM shop.orders ORDER BY id"), ["paid", "expired"])
    assert db.rows("SELECT * FROM outbox.timers") == []


def test_the_index_stays_in_order_through_a_failure(db, receiver, example):
    receiver.script(500, 200)
    psql(db, "".join(example("Keep a search index in order")))
    eventually(db.count, 0)
    assert calls(receiver) == [("PUT", "/products/1")] * 3 + [("DELETE", "/products/1")]
    assert [r.json["title"] for r in receiver.requests[:3]] == ["Kettle", "Kettle", "Red kettle"]


def test_a_text_message_is_not_repeated(db, receiver, example):
    receiver.answer = CUT
    psql(db, "".join(example("Never send twice")))
    eventually(lambda: db.row("SELECT state, outcome_unknown FROM outbox.backlog"),
               {"state": "dead", "outcome_unknown": True})
    assert len(receiver.requests) == 1


# Each with the slip that the page warns of, and the error that it brings.
@pytest.mark.parametrize("title, language, command, slip, error", [
    ("psql", "sql", 'psql -X -v ON_ERROR_STOP=1 -f Enqueue.sql "$DATABASE_URL"',
     ("::jsonb", ""), "does not exist"),
    ("Python", "python", f"{shlex.quote(sys.executable)} Enqueue.python",
     ("Jsonb", "Json"), "does not exist"),
    ("Node", "js", "node Enqueue.js", ("JSON.stringify", ""), "invalid input syntax for type json"),
    ("Java", "java", "java -XX:TieredStopAtLevel=1 -cp /usr/share/java/postgresql.jar Enqueue.java",
     ("?::jsonb", "?"), "does not exist"),
    ("C", "c", "cc -Wall -Werror Enqueue.c $(pkg-config --cflags --libs libpq) && ./a.out",
     ("2, NULL", "2, (Oid[]){25, 25}"), "does not exist"),
], ids=["psql", "python", "node", "java", "c"])
def test_each_driver_enqueues(db, tmp_path, title, language, command, slip, error):
    def run(source):
        (tmp_path / f"Enqueue.{language}").write_text(source)
        return subprocess.run(command, shell=True, cwd=tmp_path, text=True, capture_output=True,
                              env=environment, timeout=120)

    environment = {
        **os.environ, "DATABASE_URL": db.url,
        "JDBC_URL": f"jdbc:postgresql://127.0.0.1:{db.cluster.port}/{db.name}?user=postgres",
        "NODE_PATH": str(npm("pg@8.23.1")) if language == "js" else ""}
    source, = blocks(section(PATTERNS, title), language)
    done = run(source)
    assert done.returncode == 0, done.stderr
    assert error in run(source.replace(*slip)).stderr
    assert db.rows("SELECT payload, ordering_key FROM outbox.message") == [
        {"payload": ["kettle", "mug"], "ordering_key": "42"}]


def test_the_reference_s_examples_run(db):
    psql(db, "".join(blocks(REFERENCE, "sql")))
    assert db.count() == 5
    assert db.column("SELECT name FROM outbox.timers") == ["report"]


def test_the_reference_matches_the_catalog(db):
    names = re.findall(r"^## outbox\.(\w+)$", REFERENCE, re.MULTILINE)
    assert len(names) == 9
    for name in names:
        documented = re.findall(r"^\| `(\w+)` \| (\w+) \|", section(REFERENCE, f"outbox.{name}"),
                                re.MULTILINE)
        actual = db.rows("""
            SELECT name, replace(type::regtype::text, ' with time zone', 'tz') AS type
            FROM (SELECT a.* FROM pg_proc p,
                         unnest(p.proargnames, p.proargtypes::oid[])
                         WITH ORDINALITY a (name, type, place)
                  WHERE p.pronamespace = 'outbox'::regnamespace AND p.proname = %s
                  UNION ALL
                  SELECT attname, atttypid, attnum FROM pg_attribute
                  WHERE attrelid = to_regclass('outbox.' || %s) AND attnum > 0) a
            ORDER BY place""", name, name)
        assert documented == [(row["name"], row["type"]) for row in actual], name
