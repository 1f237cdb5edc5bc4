"""Timers. The first half plays the relay's part in SQL, so that each race can be held still."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import psycopg
import pytest
from harness import Gate, eventually, outboxd

PAST = "run_at => '2020-02-03 04:05:06.5+01'"
FIRE = "SELECT outbox.fire_timers('e')"
CANCEL = "SELECT outbox.cancel_timer('t')"


def setting(when, payload=1, name="t"):
    return f"SELECT outbox.set_timer('{name}', 'e', '{payload}', {when})"


def begin(db, isolation="READ COMMITTED"):
    """A transaction that has its snapshot, and fails rather than wait for a lock."""
    connection = db.connect()
    connection.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
    connection.execute("SET lock_timeout = '200ms'; SELECT 1")
    return connection


def ask(connection, sql):
    return connection.execute(sql).fetchone()[0]


def make_due(db):
    db.execute("UPDATE outbox.timer_clock SET next_run_at = now() - interval '3 days' "
               "WHERE next_run_at IS NOT NULL")


def payloads(db):
    return db.column("SELECT payload FROM outbox.message ORDER BY id")


def names(db):
    return db.column("SELECT name FROM outbox.timers ORDER BY name")


def test_a_one_shot_timer_becomes_one_message(db):
    db.execute(setting(PAST))
    db.execute(setting("delay => '1 hour'", name="later"))
    assert 3500e6 < db.value(FIRE) <= 3600e6
    db.execute(FIRE)
    assert db.rows("SELECT payload, headers FROM outbox.message") == [
        {"payload": 1, "headers": {"Outbox-Scheduled-At": "2020-02-03T03:05:06.500000Z"}}]
    assert names(db) == ["later"]


def test_setting_and_cancelling_roll_back(db):
    db.execute(setting(PAST))
    app = begin(db)
    assert ask(app, CANCEL) is True
    assert ask(app, CANCEL) is False
    app.execute(setting(PAST, 2, name="other"))
    assert db.value(FIRE) <= 250_000
    assert payloads(db) == []
    app.rollback()
    assert db.value(FIRE) is None
    assert payloads(db) == [1]


def test_bad_arguments_are_refused(db):
    for arguments, cause in [
            ("NULL, 'e', delay => '1s'", "name"), ("'', 'e', delay => '1s'", "name"),
            ("repeat('n', 1025), 'e', delay => '1s'", "name"),
            ("'t', NULL, delay => '1s'", "endpoint"), ("'t', 'e'", "exactly one"),
            ("'t', 'e', delay => '1s', every => '1s'", "exactly one"),
            ("'t', 'e', run_at => 'infinity'", "finite"), ("'t', 'e', every => '0'", "every"),
            ("'t', 'e', every => '-1 hour'", "every"),
            ("'t', 'e', every => '1 month -29 days'", "negative"),
            ("'t', 'e', every => '1 day', timezone => 'Asia/Tokyo'", "only with cron")]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
            db.execute(f"SELECT outbox.set_timer({arguments})")


@pytest.mark.parametrize("when, same, different", [
    ("every => '30 days'", "every => 'P30D'", "every => '1 month'"),
    ("cron => '0 0 1 1 *'", "cron => '0  0 1 JAN *'",
     "cron => '0 0 1 1 *', timezone => 'Asia/Tokyo'")])
def test_only_an_identical_recurring_timer_keeps_its_schedule(db, when, same, different):
    db.execute(setting(when))
    make_due(db)
    overdue = db.value("SELECT next_run_at FROM outbox.timers")
    assert db.value(setting(same)) == overdue
    db.execute(FIRE)
    db.execute(setting(same))
    assert payloads(db) == [1]
    for change in [setting(same, 2), setting(different, 2)]:
        make_due(db)
        db.execute(FIRE)
        make_due(db)
        assert db.value(change) > overdue + timedelta(days=3)
        assert payloads(db) == []
    assert names(db) == ["t"]


def test_one_occurrence_catches_up_and_the_schedule_does_not_drift(db):
    db.execute(setting("every => '1 month'"))
    db.execute("UPDATE outbox.timer SET set_at = '1970-01-31 12:00Z'")
    for _ in range(3):
        make_due(db)
        db.execute(FIRE)
    assert payloads(db) == [1]
    assert db.value("""
        SELECT next_run_at BETWEEN now() AND now() + interval '31 days' AND
               to_char(next_run_at AT TIME ZONE 'UTC' + interval '1 day', 'DD HH24') = '01 12'
        FROM outbox.timers""")


def test_a_timer_whose_zone_has_gone_stops_no_other(db):
    db.execute(setting("cron => '* * * * *'"))
    db.execute("UPDATE outbox.timer SET timezone = 'Lost/Atlantis'")
    db.execute(setting(PAST, 2, name="other"))
    make_due(db)
    db.execute(FIRE)
    assert sorted(payloads(db)) == [1, 2]
    assert db.value("SELECT next_run_at = 'infinity' FROM outbox.timers")


def test_cancelling_withdraws_only_what_was_never_attempted(db):
    db.execute(setting(PAST))
    db.execute(FIRE)
    assert db.value(CANCEL) is True
    db.execute(setting(PAST, 2))
    db.execute(FIRE)
    db.execute("UPDATE outbox.message SET attempts = 1")
    assert db.value(CANCEL) is False
    assert payloads(db) == [2]


def test_cancelling_does_not_need_the_clock_that_a_relay_is_pruning(db):
    db.execute(setting(PAST))
    db.execute(FIRE)
    db.execute("UPDATE outbox.timer_clock SET forget_at = now()")
    relay, app = begin(db), begin(db)
    relay.execute("SELECT outbox.prune()")
    assert ask(app, CANCEL) is True
    app.commit()
    assert payloads(db) == []


def test_many_relays_fire_each_timer_once(db):
    db.execute("SELECT count(outbox.set_timer('t' || n, 'e', to_jsonb(n), delay => '0')) "
               "FROM generate_series(1, 1500) n")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: eventually(lambda: db.value(FIRE), None), range(4)))
    assert sorted(payloads(db)) == list(range(1, 1501))


def test_two_applications_take_turns_at_a_name(db):
    first = begin(db)
    first.execute(setting(PAST, 1))
    with ThreadPoolExecutor() as pool:
        second = pool.submit(db.execute, setting(PAST, 2))
        eventually(lambda: db.value("SELECT count(*) FROM pg_stat_activity WHERE datname = "
                                    "current_database() AND wait_event_type = 'Lock'"))
        first.commit()
        second.result()
    db.execute(FIRE)
    assert payloads(db) == [2]
    assert db.value("SELECT count(*) FROM outbox.timer_clock") == 1


def test_a_fired_timer_is_forgotten_only_after_its_attempt(db):
    def rows_after_pruning():
        db.execute("UPDATE outbox.timer_clock SET forget_at = now()")
        db.execute("SELECT outbox.prune()")
        return db.value("SELECT (SELECT count(*) FROM outbox.timer) + count(*) "
                        "FROM outbox.timer_clock")

    db.execute(setting(PAST))
    db.execute(FIRE)
    assert rows_after_pruning() == 2
    db.execute("DELETE FROM outbox.message")
    app = begin(db, "REPEATABLE READ")
    assert rows_after_pruning() == 0
    assert ask(app, CANCEL) is False
    app.execute(setting(PAST))
    app.commit()
    assert names(db) == ["t"]


def test_firing_reads_none_of_the_timers_that_wait(db):
    db.execute("ANALYZE outbox.timer, outbox.timer_clock")
    db.execute("SELECT count(outbox.set_timer('t' || n, 'e', delay => '1 day')) "
               "FROM generate_series(1, 2000) n")
    db.execute(setting(PAST))
    relay = begin(db)
    relay.execute(f"{FIRE}; SELECT outbox.prune(); SELECT outbox.survey('{{}}', 0)")
    relay.execute("SELECT * FROM outbox.status")
    assert 0 < ask(relay, "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
                          "WHERE relname LIKE 'timer%'") < 30


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"])
def test_a_change_that_races_a_firing_neither_waits_nor_fails_nor_leaks(
        db, receiver, start_relay, isolation):
    for n, (when, change) in enumerate([(PAST, None), ("every => '1h'", None),
                                        (PAST, PAST), ("every => '1h'", PAST)]):
        db.execute(f"SELECT outbox.set_timer('t{n}', 'e{n}', '\"old\"', {when})")
        make_due(db)
        app, relay = begin(db, isolation), begin(db)
        relay.execute(f"SELECT outbox.fire_timers('e{n}')")
        if isolation != "READ COMMITTED":
            relay.commit()
        if change:
            app.execute(f"SELECT outbox.set_timer('t{n}', 'e{n}', '\"new\"', {change})")
        else:
            assert ask(app, f"SELECT outbox.cancel_timer('t{n}')") is (when != PAST)
        app.commit()
        relay.commit()
    assert payloads(db) == ["old"] * 4

    start_relay(db, {f"e{n}": receiver.url for n in range(4)})
    receiver.wait_for(3)
    eventually(db.count, 0)
    assert sorted(receiver.payloads) == ["new", "new", "old"]  # the one whose cancel said false
    assert names(db) == []


def test_a_sleeping_relay_sends_a_timer_with_its_time(db, receiver, start_relay):
    start_relay(db, {"e": receiver.url})
    due = db.value(setting("delay => '100 ms'"))
    request, = receiver.wait_for(1)
    assert db.value("SELECT clock_timestamp()") >= due
    assert datetime.fromisoformat(request.headers["outbox-scheduled-at"]) == due


def test_each_occurrence_goes_once_with_its_own_key(db, receiver, start_relay):
    for _ in range(2):
        start_relay(db, {"e": receiver.url})
    first = db.value(setting("every => '50 ms'"))
    receiver.wait_for(5)
    assert db.value(CANCEL) is True
    eventually(db.count, 0)
    times = [datetime.fromisoformat(r.headers["outbox-scheduled-at"]) for r in receiver.requests]
    assert len(set(times)) == len({request.key for request in receiver.requests}) == len(times)
    assert {(time - first) % timedelta(milliseconds=50) for time in times} == {timedelta(0)}


def test_a_one_shot_timer_is_sent_exactly_if_cancelling_said_false(db, receiver, start_relay):
    def race(isolation):
        rng, app, stopped = random.Random(isolation), db.connect(), {}
        for n in range(60):
            name = f"{isolation} {n}"
            db.execute(setting("delay => '3 ms'", f'"{name}"', name))
            app.execute(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
            app.execute("SELECT pg_sleep(%s)", [rng.uniform(0, 0.008)])
            stopped[name] = ask(app, f"SELECT outbox.cancel_timer('{name}')")
            if n % 3:
                app.commit()
            else:
                app.rollback()
                stopped[name] = None
        return stopped.items()

    for _ in range(2):
        start_relay(db, {"e": receiver.url})
    db.enqueue("e", "serving")
    receiver.wait_for(1)
    with ThreadPoolExecutor() as pool:
        races = list(pool.map(race, ["READ COMMITTED", "REPEATABLE READ"]))
    eventually(lambda: names(db), [])
    eventually(db.count, 0)
    sent = receiver.payloads
    for name, stopped in [*races[0], *races[1]]:
        assert sent.count(name) == (0 if stopped else 1), name


def test_a_timer_in_flight_cannot_be_cancelled(db, receiver, start_relay):
    receiver.answer = gate = Gate(500)
    start_relay(db, {"e": {"url": receiver.url, "retry": {"first": "10ms"}}})
    db.execute(setting(PAST))
    receiver.wait_for(1)
    assert db.value(CANCEL) is False
    receiver.answer = 200
    gate.open()
    eventually(db.count, 0)
    assert len(receiver.requests) == 2


def test_a_function_gets_the_scheduled_time_and_may_set_its_timer_again(db, start_relay):
    db.execute("""
        CREATE TABLE tick (n integer, at timestamptz);
        CREATE FUNCTION tock(payload jsonb, scheduled_at timestamptz) RETURNS void
        LANGUAGE sql AS $$
            INSERT INTO tick VALUES (payload::integer, scheduled_at);
            SELECT outbox.set_timer('t', 'e', to_jsonb(payload::integer + 1),
                                    run_at => scheduled_at + interval '1 hour')
            WHERE payload::integer < 3
        $$""")
    first = db.value(setting(PAST))
    start_relay(db, {"e": {"function": "tock"}})
    eventually(lambda: db.column("SELECT at FROM tick ORDER BY n"),
               [first + timedelta(hours=n) for n in range(3)])


def test_timers_need_only_the_granted_roles(db, receiver, start_relay):
    for kind in ["app", "relay"]:
        db.execute(f"CREATE ROLE {db.name}_{kind} LOGIN")
        outboxd("grant", kind, f"{db.name}_{kind}", "-d", db.url)
    app = db.connect(autocommit=True, user=f"{db.name}_app")
    app.execute(setting("cron => '@yearly'"))
    make_due(db)
    start_relay(db.url_for(f"{db.name}_relay"), {"e": receiver.url})
    receiver.wait_for(1)
    assert ask(app, CANCEL) is True
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        app.execute("SELECT payload FROM outbox.timers")
