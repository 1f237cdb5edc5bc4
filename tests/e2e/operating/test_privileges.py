"""outboxd grant: the whole product under a non-superuser owner and three roles."""

from types import SimpleNamespace

import psycopg
import pytest

from harness import eventually, outboxd

APP = ["SELECT outbox.cancel(outbox.enqueue('a', '1', ordering_key => 'k', idempotency_key => 'i',"
       " path => '/' || outbox.url_encode('x')))",
       "INSERT INTO outbox.message (endpoint, payload, ordering_key, idempotency_key, run_at) "
       "VALUES ('a', '1', 'k', 'j', now()) RETURNING id",
       "SELECT outbox.disarm(1)",
       "SELECT outbox.set_timer('t', 'a', cron => '* * * * *'), outbox.cancel_timer('t')"]
OPERATOR = ["SELECT payload FROM outbox.message", "SELECT last_response FROM outbox.message",
            "TABLE outbox.backlog", "TABLE outbox.status", "TABLE outbox.relays",
            "TABLE outbox.timers", "TABLE outbox.history", "SELECT outbox.find('a')",
            "SELECT outbox.retry(1)", "SELECT outbox.discard(1)", "SELECT outbox.pause()",
            "SELECT outbox.resume('a')", "SELECT outbox.adopt()",
            "UPDATE outbox.message SET payload = '2'", "DELETE FROM outbox.message"]
RELAY = ["UPDATE outbox.message SET attempts = 0", "DELETE FROM outbox.lease",
         "INSERT INTO outbox.message (endpoint, phase) VALUES ('a', 'finishing')",
         "INSERT INTO outbox.message (endpoint, timer_id) VALUES ('a', 1)",
         "SELECT outbox.fire_timers('a')", "SELECT outbox.make_home()"]
OWNER = ["TRUNCATE outbox.message", "DELETE FROM outbox.migration", "DROP VIEW outbox.status",
         "CREATE TABLE outbox.mine ()", "ALTER TABLE outbox.message DISABLE TRIGGER admit",
         "SELECT setval('outbox.message_id_seq', 1)"]


@pytest.fixture
def roles(empty_db, make_role):
    names = {kind: make_role(kind) for kind in ("owner", "app", "operator", "relay", "stranger")}
    empty_db.execute(f"GRANT CREATE ON DATABASE {empty_db.name} TO {names['owner']}")
    as_owner = ["-d", empty_db.url_for(names["owner"])]
    outboxd("migrate", *as_owner)
    for kind in ("app", "operator", "relay"):
        outboxd("grant", kind, names[kind], *as_owner)
    return SimpleNamespace(**names)


def allowed(db, role, statements):
    connection = db.connect(user=role)

    def attempt(statement):
        try:
            connection.execute(statement)
        except psycopg.errors.InsufficientPrivilege:
            return False
        finally:
            connection.rollback()
        return True
    return [statement for statement in statements if attempt(statement)]


def test_each_role_can_do_its_job_and_no_more(empty_db, roles):
    empty_db.enqueue("a", "secret", ordering_key="k")
    everything = APP + OPERATOR + RELAY + OWNER
    assert allowed(empty_db, roles.stranger, everything) == []
    assert allowed(empty_db, roles.app, everything) == APP
    assert allowed(empty_db, roles.operator, everything) == APP + OPERATOR
    assert allowed(empty_db, roles.relay, everything) == APP + OPERATOR + RELAY
    assert allowed(empty_db, roles.owner, everything) == everything


def test_the_whole_product_runs_under_those_roles(empty_db, roles, receiver, start_relay):
    db = empty_db
    db.execute(f"""
        CREATE TABLE ledger (entry text); GRANT INSERT ON ledger TO {roles.relay};
        CREATE FUNCTION done(r outbox.result) RETURNS void LANGUAGE sql
            AS $$ SELECT outbox.enqueue('local', r.payload) $$;
        CREATE FUNCTION book(payload jsonb) RETURNS void LANGUAGE sql
            AS $$ INSERT INTO ledger VALUES (payload #>> '{{}}') $$""")
    receiver.script(422, 200)
    relay = start_relay(db.url_for(roles.relay), {
        "billing": {"url": receiver.url, "on_success": "done", "history": "1d"},
        "local": {"function": "book"}})
    outboxd("enqueue", "billing", '"first"', "--ordering-key", "k", "--idempotency-key", "i",
            "-d", db.url_for(roles.app))
    with db.connect(user=roles.app) as app:
        with app.cursor().copy("COPY outbox.message (endpoint, ordering_key, payload) "
                               "FROM STDIN") as copy:
            copy.write_row(("billing", "k", '"second"'))
        app.execute("""SELECT outbox.set_timer('t', 'local', '"timer"', delay => '1 ms')""")
    eventually(lambda: db.state(1), "dead")

    for args in (["status"], ["status", "--json"], ["list", "--state", "blocked"], ["show", 1],
                 ["list", "--timers"], ["discard", "--before", "0s", "--state", "dead", "-n"],
                 ["pause", "billing"], ["retry", "--state", "dead"], ["resume", "--all"],
                 ["adopt"], ["list", "--delivered"]):
        assert outboxd(*args, "-d", db.url_for(roles.operator)).stderr == ""
    eventually(lambda: sorted(db.column("TABLE ledger")), ["first", "second", "timer"])
    outboxd("doctor", "-c", relay.config_path)
    relay.stop()
    assert "permission" not in relay.log
    assert "outboxd grant" in outboxd("list", "-d", db.url_for(roles.app), status=1).stderr


def test_a_relay_gets_what_a_later_version_adds_and_an_app_does_not(empty_db, roles):
    empty_db.connect(autocommit=True, user=roles.owner).execute("""
        CREATE TABLE outbox.later (); CREATE FUNCTION outbox.later() RETURNS void
        LANGUAGE sql AS ''; REVOKE ALL ON ALL FUNCTIONS IN SCHEMA outbox FROM PUBLIC""")
    statements = ["TABLE outbox.later", "DELETE FROM outbox.later", "SELECT outbox.later()"]
    assert allowed(empty_db, roles.relay, statements) == statements
    assert allowed(empty_db, roles.operator, statements) == statements[:1]
    assert allowed(empty_db, roles.app, statements) == []


def test_only_the_owner_can_grant_and_it_loses_nothing(empty_db, roles):
    assert "owner" in outboxd("grant", "app", roles.stranger, "-d", empty_db.url_for(roles.relay),
                              status=1).stderr
    assert "does not exist" in outboxd("grant", "app", "nobody", "-d", empty_db.url,
                                       status=1).stderr
    outboxd("grant", "relay", roles.owner, "-d", empty_db.url)
    assert allowed(empty_db, roles.owner, OWNER) == OWNER


def test_printed_grants_quote_any_name(db, make_role):
    role = make_role('Shop "App"; :role')
    db.execute(outboxd("grant", "app", role, "--print").stdout)
    assert db.value("SELECT has_function_privilege(%s, 'outbox.cancel(bigint)', 'EXECUTE')", role)
