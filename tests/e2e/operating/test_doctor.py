"""outboxd doctor: each finding appears, and its fix makes it go away."""

import json

import pytest
import yaml

from harness import outboxd, reserve_port


@pytest.fixture
def role(command, make_role):
    name = make_role()
    command("grant", "relay", name)
    return name


@pytest.fixture
def findings(db, role, tmp_path):
    """findings(check) is what is not ok, as the relay's role sees it."""
    def run(check, status=None, **endpoint):
        file = tmp_path / "outboxd.yaml"
        file.write_text(yaml.dump({"database": db.url_for(role),
                                   "endpoints": {"a": endpoint or {"url": "http://a.invalid/"}}}))
        found = json.loads(outboxd("doctor", "--json", "-c", file, status=status).stdout)
        assert all(item["fix"] for item in found if item["level"] != "ok")
        return [item for item in found if item["check"] == check and item["level"] != "ok"]
    return run


@pytest.mark.parametrize("damage, check, finding", [
    ("ALTER TABLE outbox.message DISABLE TRIGGER announce_delete", "schema", "announce_delete"),
    ("ALTER TABLE outbox.hint SET (autovacuum_enabled = off)", "vacuum", "outbox.hint"),
    ("GRANT USAGE ON SCHEMA outbox TO PUBLIC; GRANT SELECT ON outbox.backlog TO PUBLIC",
     "privileges", "PUBLIC"),
])
def test_damage_is_found_and_its_fix_works(db, findings, damage, check, finding):
    db.execute(damage)
    found, = findings(check, status=1)
    assert finding in found["finding"]
    db.execute(found["fix"])
    assert findings(check, status=0) == []


@pytest.mark.parametrize("privilege", ["USAGE ON SCHEMA outbox", "DELETE ON outbox.hint",
                                       "EXECUTE ON FUNCTION outbox.claim"])
def test_a_missing_grant(db, role, findings, privilege):
    db.execute(f"REVOKE {privilege} FROM {role}")
    found, = findings("privileges", status=1)
    assert privilege.split()[0] in found["finding"] and f"grant relay {role}" in found["fix"]


def test_a_follow_up_from_missing_to_sound(db, findings):
    endpoint = {"url": "http://a.invalid/", "on_success": '"Shop".charged'}
    db.execute('CREATE SCHEMA "Shop"; '
               '''CREATE FUNCTION "Shop".charged(jsonb) RETURNS void LANGUAGE sql AS '' ''')
    missing, = findings("functions", status=1, **endpoint)
    assert "does not exist" in missing["finding"]

    db.execute('''CREATE FUNCTION "Shop".charged(outbox.result) RETURNS void
                  LANGUAGE sql SECURITY DEFINER AS '' ''')
    schema, public, path = findings("functions", status=1, **endpoint)
    assert "PUBLIC may execute" in public["finding"] and path["level"] == "warning"
    db.execute("; ".join(found["fix"] for found in (schema, public, path)))
    assert findings("functions", status=0, **endpoint) == []


def test_a_function_endpoint_that_the_relay_may_not_call(db, findings):
    db.execute("CREATE FUNCTION expire(jsonb, timestamptz) RETURNS void LANGUAGE sql AS ''; "
               "REVOKE ALL ON FUNCTION expire FROM PUBLIC")
    found, = findings("functions", status=1, function="expire")
    db.execute(found["fix"])
    assert findings("functions", status=0, function="expire") == []


@pytest.mark.parametrize("statement", [
    "SELECT pg_current_xact_id()", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT"])
def test_an_old_transaction(db, findings, statement):
    old = db.connect()
    old.execute(statement)
    assert findings("vacuum") == []
    db.execute("DO $$ BEGIN FOR n IN 1..50001 LOOP PERFORM pg_current_xact_id(); COMMIT; "
               "END LOOP; END $$")
    found, = findings("vacuum", status=0)
    assert f"pg_terminate_backend({old.info.backend_pid})" in found["fix"]


def test_stuck_messages(db, findings):
    db.execute("INSERT INTO outbox.message (endpoint, phase) VALUES ('typo', 'dead')")
    assert [found["finding"] for found in findings("endpoints", status=0)] == [
        "no_relay: none is running", "typo is not in this file", "typo: 1 dead"]


def test_no_file_no_server_and_no_schema(empty_db, tmp_path):
    file = tmp_path / "outboxd.yaml"
    assert "fix:" in outboxd("doctor", "-c", file, status=2).stdout
    file.write_text(f"database: postgresql://u:hunter22@127.0.0.1:{reserve_port()}/x\n"
                    "endpoints: {a: {function: f}}\n")
    said = outboxd("doctor", "-c", file, status=1).stdout
    assert "refused" in said and "hunter22" not in said
    assert "outboxd migrate" in outboxd("doctor", "-c", file, "-d", empty_db.url, status=1).stdout
