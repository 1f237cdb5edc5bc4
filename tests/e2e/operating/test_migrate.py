"""outboxd migrate."""

from concurrent.futures import ThreadPoolExecutor

from harness import eventually, outboxd


def test_migrations_that_run_at_once_apply_once(empty_db):
    empty_db.execute(f"ALTER DATABASE {empty_db.name} "
                     "SET default_transaction_isolation = serializable")
    barrier = empty_db.connect()
    barrier.execute("SELECT pg_advisory_xact_lock(1869968482, 2)")
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(outboxd, "migrate", "-d", empty_db.url) for _ in range(3)]
        eventually(lambda: empty_db.value(
            "SELECT count(*) FROM pg_stat_activity "
            "WHERE wait_event = 'advisory' AND datname = current_database()"), 3)
        barrier.commit()
        said = sorted(run.result().stdout.split()[0] for run in runs)
    assert said == ["created", "the", "the"]
    assert empty_db.column("SELECT version FROM outbox.migration") == [1]


def test_migrating_again_waits_for_no_application_and_loses_nothing(db, command):
    application = db.connect()
    application.execute("SELECT outbox.enqueue('billing')")
    assert "up to date" in command("migrate").stdout
    application.commit()
    assert db.count() == 1


def test_a_newer_schema_is_refused(db, command):
    db.execute("INSERT INTO outbox.migration VALUES (99)")
    for name in ("migrate", "status"):
        assert "version 99, newer" in command(name, status=1).stderr


def test_a_failed_migration_leaves_nothing(empty_db):
    empty_db.execute("CREATE SCHEMA outbox; CREATE TABLE outbox.history ()")
    assert "already exists" in outboxd("migrate", "-d", empty_db.url, status=1).stderr
    assert empty_db.value("SELECT to_regclass('outbox.migration')") is None


def test_printed_sql_makes_the_same_schema(cluster, db, empty_db):
    def dump(database):
        lines = cluster.run("pg_dump", "--schema-only", database.url).splitlines()
        return [line for line in lines if not line.startswith("\\")]  # \restrict is random

    cluster.run("psql", "-1", "-v", "ON_ERROR_STOP=1", "-f", "-", empty_db.url,
                input=outboxd("migrate", "--print").stdout)
    assert dump(empty_db) == dump(db)
    assert outboxd("migrate", "--print", "--from", 1).stdout == ""
    assert "0 to 1" in outboxd("migrate", "--print", "--from", 2, status=2).stderr


def test_a_role_that_was_given_only_the_schema_can_migrate(empty_db, make_role):
    owner = make_role()
    empty_db.execute(f"CREATE SCHEMA outbox AUTHORIZATION {owner}")
    outboxd("migrate", "-d", empty_db.url_for(owner))
    assert empty_db.enqueue("billing") == 1


def test_other_commands_ask_for_a_migration(empty_db):
    assert "outboxd migrate" in outboxd("status", "-d", empty_db.url, status=1).stderr
