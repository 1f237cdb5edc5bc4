"""Cron expressions, against a model that ticks through the minutes as the cron daemon does."""

import os
import random
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import psycopg
import pytest

ROUNDS = int(os.environ.get("OUTBOXD_FUZZ_SCALE", "1"))
SEED = int(os.environ.get("OUTBOXD_FUZZ_SEED", "1"))
pytestmark = pytest.mark.timeout(180 * ROUNDS)
MINUTE = timedelta(minutes=1)
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
WEEKDAYS = "sun mon tue wed thu fri sat".split()

# Days on which a clock changed: by an hour each way, at midnight, by half an hour, by two hours,
# by three, and by a whole day.
CHANGES = [
    ("America/New_York", "2021-03-14"), ("America/New_York", "2021-11-07"),
    ("Europe/Berlin", "2021-03-28"), ("Europe/Berlin", "2021-10-31"),
    ("America/Sao_Paulo", "2018-11-04"), ("America/Sao_Paulo", "2018-02-18"),
    ("America/Havana", "2021-11-07"), ("Pacific/Chatham", "2021-09-26"),
    ("Australia/Lord_Howe", "2021-10-03"), ("Australia/Lord_Howe", "2021-04-04"),
    ("Antarctica/Troll", "2021-03-28"), ("Antarctica/Troll", "2021-10-31"),
    ("Antarctica/Casey", "2018-03-11"), ("Pacific/Apia", "2011-12-30"),
    ("Asia/Kathmandu", "2020-02-29"), ("UTC", "2021-12-31"),
]


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=timezone.utc)


def runs(db, expression, zone, after, until):
    return db.column("""
        WITH RECURSIVE run (at, c) AS (
            SELECT %s::timestamptz, outbox.parse_cron(%s)
            UNION ALL SELECT outbox.cron_next(c, %s, at), c FROM run WHERE at <= %s)
        SELECT at FROM run WHERE at > %s AND at <= %s ORDER BY at""",
                     after, expression, zone, until, after, until)


def random_field(rng, low, high, names=(), favourites=()):
    """Returns the field's text, and the values that it means."""
    def spell(n):
        named = n - low < len(names) and rng.random() < 0.5
        return rng.choice([str.upper, str.lower])(names[n - low]) if named else str(n)

    items, values = [], set()
    for _ in range(rng.choice([1, 1, 2, 3])):
        first, last = sorted(rng.choice([*favourites, rng.randint(low, high)]) for _ in "ab")
        step = rng.randint(1, high // 2)
        text, chosen = rng.choice([
            ("*", range(low, high + 1)), (f"*/{step}", range(low, high + 1, step)),
            (spell(first), [first]), (spell(last), [last]),
            (f"{spell(first)}-{spell(last)}", range(first, last + 1)),
            (f"{spell(first)}-{spell(last)}/{step}", range(first, last + 1, step))])
        items.append(text)
        values.update(chosen)
    return ",".join(items), values


def model(fields, ticks):
    (minute, minutes), (hour, hours), (day, days), (_, months), (weekday, weekdays) = fields
    fixed = minute[0] != "*" and hour[0] != "*"
    combine = all if "*" in (day[0], weekday[0]) else any

    def matches(wall):
        return (wall.minute in minutes and wall.hour in hours and wall.month in months and
                combine([wall.day in days, bool({wall.isoweekday(), wall.isoweekday() % 7}
                                                & weekdays)]))

    seen = ticks[0][1]
    for instant, wall in ticks[1:]:
        ahead = (wall - seen) // MINUTE
        if fixed and abs(ahead - 1) < 180:
            if any(matches(seen + n * MINUTE) for n in range(1, ahead + 1)):
                yield instant
            seen = max(seen, wall)
        else:
            if matches(wall):
                yield instant
            seen = wall


def test_runs_agree_with_the_model_across_clock_changes(db):
    rng = random.Random(SEED)
    compared = 0
    for zone, date in CHANGES:
        instants = [utc(date) + n * MINUTE for n in range(-20 * 60, 30 * 60)]
        ticks = [(at, at.astimezone(ZoneInfo(zone)).replace(tzinfo=None)) for at in instants]
        for _ in range(8 * ROUNDS):
            fields = [random_field(rng, 0, 59), random_field(rng, 0, 23, (), (0, 1, 2, 3, 23)),
                      random_field(rng, 1, 31, (), [utc(date).day]),
                      random_field(rng, 1, 12, MONTHS, [utc(date).month] * 9),
                      random_field(rng, 0, 7, WEEKDAYS, (0, 7))]
            expression = " ".join(text for text, _ in fields)
            after = rng.choice(instants[:1500]) + timedelta(seconds=rng.choice([0, 0.5, 59.9]))
            expected = [at for at in model(fields, ticks) if at > after]
            assert runs(db, expression, zone, after, instants[-1]) == expected, (expression, zone)
            compared += len(expected)
    assert compared > 2000


@pytest.mark.parametrize("expression, zone, after, expected", [
    ("30 2 * * *", "Europe/Berlin", "2021-03-27 12:00", ["2021-03-28 01:00", "2021-03-29 00:30"]),
    ("30 2 * * *", "Europe/Berlin", "2021-10-30 12:00", ["2021-10-31 00:30", "2021-11-01 01:30"]),
    ("30 2 * * *", "Europe/Berlin", "2021-10-31 01:10", ["2021-11-01 01:30"]),
    ("30 * * * *", "Europe/Berlin", "2021-10-31 00:00", ["2021-10-31 00:30", "2021-10-31 01:30"]),
    ("0 0 13 * fri", "UTC", "2021-09-09 00:00", ["2021-09-10 00:00", "2021-09-13 00:00"]),
    ("0 0 */2 * fri", "UTC", "2021-09-09 00:00", ["2021-09-17 00:00"]),
    ("0 0 * * sat-sun", "UTC", "2021-09-09 00:00", ["2021-09-11 00:00", "2021-09-12 00:00"]),
    ("0 0 29 2 */7", "UTC", "2088-03-01 00:00", ["2128-02-29 00:00"]),
    (" @Monthly\r\n", "UTC", "2021-12-01 00:00", ["2022-01-01 00:00"]),
])
def test_known_runs(db, expression, zone, after, expected):
    assert runs(db, expression, zone, utc(after), utc(expected[-1])) == list(map(utc, expected))


def set_cron(db, expression, zone="UTC"):
    return db.value("SELECT outbox.set_timer('t', 'e', cron => %s, timezone => %s)",
                    expression, zone)


def test_bad_expressions_and_zones_are_refused_with_the_cause(db):
    for expression, cause in [
            ("", "five fields"), ("* * * *", "five fields"), ("* * * * * *", "five fields"),
            ("@reboot", "five fields"), ("60 * * * *", '"60" for the minute'),
            ("* 24 * * *", "hour"), ("* * 0 * *", "day of month"), ("* * * 13 *", "the month"),
            ("* * * * 8", "day of week"), ("*/0 * * * *", "minute"), ("5/2 * * * *", "minute"),
            ("5-1 * * * *", "minute"), ("1,,2 * * * *", "minute"), ("* * * mon *", "the month"),
            ("* * ? * *", "day of month"), ("* * L * *", "day of month"),
            ("99999999999 * * * *", "minute"), ("1," * 500 + "1 * * * *", "longer than"),
            ("0 0 30 2 *", "never"), ("0 0 31 4,6 *", "never")]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
            set_cron(db, expression)
    for zone in ["Mars/Olympus", "CET", "UTC+3", "+02:00", "Europe/Berlin3", "", None, "../UTC"]:
        with pytest.raises(psycopg.errors.InvalidParameterValue, match="timezone"):
            set_cron(db, "* * * * *", zone)
    with pytest.raises(psycopg.errors.InvalidParameterValue, match="never"):
        set_cron(db, "* 2 8-14 3 */7", "America/New_York")  # always in the skipped hour
    assert db.rows("SELECT * FROM outbox.timers") == []
    for zone in ["utc", "Etc/UTC", "Etc/GMT-3", "America/Port-au-Prince",
                 "America/Argentina/Buenos_Aires"]:
        assert set_cron(db, "* * * * *", zone)


def test_garbage_is_refused_or_gives_a_future_time(db):
    rng = random.Random(SEED)
    pieces = [*"*-/,0127 \t\n'\\%@?#é٣", "31", "60", "jan", "SUN", "99999999999999999999"]
    accepted = 0
    for _ in range(600 * ROUNDS):
        fields = ["*"] * 5
        fields[rng.randrange(5)] = "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        before = db.value("SELECT now()")
        try:
            assert set_cron(db, " ".join(fields)) > before - MINUTE
            accepted += 1
        except psycopg.errors.InvalidParameterValue as error:
            assert error.diag.message_primary.startswith("outbox: cron ")
    assert 10 * ROUNDS < accepted < 300 * ROUNDS
