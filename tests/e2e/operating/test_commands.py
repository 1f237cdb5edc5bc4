"""The commands that report and intervene, and how they treat a terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
from contextlib import suppress

import pytest

from harness import BINARY, ROOT, Response, eventually, outboxd, spawn

HOSTILE = "\x1b[2J\x07\x7f\x9b31m\u202e\r\nend"


class Terminal:
    """Runs a command on a pseudo-terminal of 100 columns."""

    def __init__(self, *args, **env):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
        self.process = spawn([BINARY, *args], stdin=slave, stdout=slave, stderr=slave,
                             env={"TERM": "xterm", **env})
        os.close(slave)
        self.seen = b""

    def read(self):
        with suppress(OSError):  # once the command has gone
            while select.select([self.master], [], [], 0)[0]:
                self.seen += os.read(self.master, 65536)
        return self.seen.decode(errors="replace")

    def finish(self, status=0):
        eventually(lambda: (self.read(), self.process.poll())[1], status)
        output = self.read()
        os.close(self.master)
        return output


def make_dead(db, count, endpoint="billing", status=422):
    db.execute("INSERT INTO outbox.message (endpoint, phase, cause, last_status) "
               "SELECT %s, 'dead', 'rejected', %s FROM generate_series(1, %s::int)",
               endpoint, status, count)


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize("args, complaint", [
    (["stauts"], 'did you mean "status"'),
    (["list", "--sate", "dead"], "did you mean --state"),
    (["list", "--state", "ded"], 'did you mean "dead"'),
    (["list", "--json=1"], "--json takes no value"),
    (["list", "--before", "soon"], "--before takes"),
    (["list", "--status", "4xx"], "--status takes"),
    (["list", "--timers", "--state", "dead"], "no filter but"),
    (["show"], "show needs ID"),
    (["show", "99999999999999999999"], "not a message's id"),
    (["retry"], "say what to retry"),
    (["retry", "billing"], "--endpoint billing"),
    (["discard", "1", "--state", "dead"], "not both"),
    (["discard", "--endpoint", "", "--yes"], "--endpoint is empty"),
    (["discard", "--endpoint", "a", "--endpoint", "b"], "given twice"),
    (["pause"], "or give --all"),
    (["resume", ""], "name is empty"),
    (["enqueue", "billing", "{"], "json"),
    (["enqueue", "billing"], "standard input is empty"),
    (["enqueue", "billing", "1", "--path", "/../x"], "climb out"),
    (["grant", "app", "public"], "every role"),
    (["status", "extra"], "too many arguments"),
])
def test_bad_usage_is_explained(command, args, complaint):
    done = command(*args, status=2)
    assert complaint in done.stderr and done.stdout == ""


def test_the_database_comes_from_the_file_without_its_secrets(db, tmp_path):
    file = tmp_path / "outboxd.yaml"
    file.write_text(f"database: {db.url}\nendpoints:\n  a:\n    url: ${{UNSET_URL}}\n")
    assert outboxd("-c", file, "enqueue", "a", "1").stdout == "1\n"
    assert "outboxd.yaml:4" in outboxd("check", "-c", file, status=2).stderr
    assert "1 endpoint" in outboxd("check", "-c", file, env={"UNSET_URL": "http://a/"}).stdout
    outboxd("status", "-c", tmp_path / "absent.yaml", status=2)

    file.write_text("lease: 5s\n")
    variables = {"PGHOST": "127.0.0.1", "PGPORT": str(db.cluster.port), "PGUSER": "postgres",
                 "PGDATABASE": db.name}
    assert outboxd("enqueue", "a", "1", "-c", file, env=variables).stdout == "2\n"


def test_reports_are_keyed_like_the_views(db, every_state, command, report):
    for view, args in {"status": ["status"], "relays": ["status", "--relays"],
                       "backlog": ["list"]}.items():
        assert list(report(*args)[0]) == list(db.row(f"TABLE outbox.{view}"))
    for state, id in every_state.items():
        assert ids(report("list", "--state", state)) == [id]
    assert report("show", every_state["dead"])["payload"] == {"order": 1}
    assert ids(report("list", "--status", 500)) == [every_state["retrying"]]
    assert ids(report("list", "--endpoint", "nowhere")) == [every_state["ready"]]
    assert ids(report("list", 3, 1, 3, 99)) == [1, 3]
    assert report("list", "--before", "1h") == []
    assert len(report("list", "--before", "2999-01-01")) == 7

    status = command("status").stdout
    assert re.search(r"^billing +ok +1 +0 +1 +1 +1 +1 +1 +00:", status, re.M)
    assert "outboxd list --endpoint billing --state dead" in status and "SENDS FOR" in status
    assert re.search(r"^last_response +no such order$", command("show", 1).stdout, re.M)
    assert "no message 99" in command("show", 99, status=1).stderr
    assert 'did you mean "billing"' in command("list", "--endpoint", "biling").stderr


def test_list_stops_at_its_limit_and_says_so(db, command, report):
    db.enqueue_many("billing", 2100)
    done = command("list")
    assert len(done.stdout.splitlines()) == 51 and "--limit 0" in done.stderr
    assert ids(report("list", "--limit", 0)) == list(range(1, 2101))


def test_timers_and_deliveries_are_listed(db, receiver, start_relay, command, report):
    receiver.answer = Response(201, "made")
    db.execute("SELECT outbox.set_timer('nightly', 'reports', cron => '0 3 * * *')")
    db.enqueue_many("billing", 2)
    start_relay(db, {"billing": {"url": receiver.url, "history": "1d"}})
    eventually(db.count, 0)
    assert re.search(r"nightly +reports .* 0 3 \* \* \* in UTC", command("list", "--timers").stdout)
    assert report("list", "--timers", "--endpoint", "billing") == []
    assert [row["condition"] for row in report("status")] == ["ok", "unrouted"]
    assert ids(report("list", "--delivered", "--status", 201)) == [2, 1]
    assert re.search(r"1 +billing +201 .* made", command("list", "--delivered").stdout)
    assert "4 bytes: made" in command("show", 1).stdout


def test_control_characters_never_reach_the_terminal(db, command, report):
    payload = {HOSTILE: HOSTILE}
    id = db.enqueue("bill\x9bing", payload, ordering_key=HOSTILE)
    db.execute("UPDATE outbox.message SET phase = 'dead', last_error = %s, last_response = %s",
               HOSTILE, HOSTILE.encode())
    db.execute("SELECT outbox.set_timer(%s, 'a', every => '1 day')", HOSTILE)
    for args in (["status"], ["list"], ["list", "--timers"], ["show", id]):
        for format in ([], ["--json"]):
            output = command(*args, *format).stdout
            assert "end" in output and output.replace("\n", "").isprintable()
    assert command("show", HOSTILE, status=2).stderr[:-1].isprintable()
    assert report("show", id)["payload"] == payload


def test_numbers_in_a_payload_stay_exact(command):
    number = "12345678901234567890123.100"
    command("enqueue", "billing", number)
    assert f'"payload":{number},' in command("list", "--json").stdout


def test_columns_line_up_with_wide_letters(db, command):
    for endpoint in ("請求書請求書", "e\u0301"):
        db.enqueue(endpoint)
    heading, wide, narrow = command("list").stdout.splitlines()
    assert heading.index("STATE") == wide.index("ready") + 6 == narrow.index("ready") - 1


def test_a_terminal_gets_colour_and_wrapping(db, command):
    make_dead(db, 1)
    db.execute("UPDATE outbox.message SET last_error = repeat('word ', 40)")
    assert "\x1b[31mdead\x1b[0m" in Terminal("list", "-d", db.url).finish()
    plain = Terminal("list", "-d", db.url, NO_COLOR="1").finish()
    assert "\x1b" not in plain + command("list").stdout
    assert plain.count("word") == 40 and max(map(len, plain.splitlines())) <= 100


def test_watch_redraws(db):
    terminal = Terminal("status", "--watch", "-d", db.url)
    eventually(lambda: "no endpoints" in terminal.read())
    db.enqueue("billing")
    eventually(lambda: "billing" in terminal.read())
    terminal.process.terminate()
    assert terminal.finish(-15).count("\x1b[2J") >= 2


def test_retry_by_filter_spares_scheduled_and_doubtful_messages(db, command, report):
    make_dead(db, 2500)
    make_dead(db, 1, status=400)
    make_dead(db, 1, endpoint="other")
    scheduled = db.enqueue("billing", delay="1 hour")
    db.execute("UPDATE outbox.message SET outcome_unknown = true, repeatable_until = now() "
               "WHERE id = 7")

    rehearsal = report("retry", "--endpoint", "billing", "--dry-run", status=1)
    assert (rehearsal["retried"], rehearsal["needs_force"]) == (2500, 1)
    assert report("status")[0]["dead"] == 2501
    assert command("retry", "--status", 400).stdout == "retried 1 message\n"
    said = command("retry", "--endpoint", "billing", status=1).stdout
    assert "retried 2499 messages" in said and "1 left alone" in said and "--force" in said
    assert ids(report("list", "--state", "dead")) == [7, 2502]
    assert db.state(scheduled) == "scheduled"

    assert "message 9999: not in the outbox" in command("retry", 7, 9999, "--force",
                                                        status=1).stderr
    assert db.state(7) == "ready"


def test_retry_says_when_a_message_still_cannot_go(db, command):
    db.enqueue("billing", ordering_key="k", delay="1 hour")
    follower = db.enqueue("billing", ordering_key="k")
    assert "message 2 still waits behind 1" in command("retry", follower).stderr


def test_status_says_once_that_no_relay_runs(db, command):
    db.execute("SELECT outbox.enqueue('a'), outbox.enqueue('b')")
    assert command("status").stdout.split("\n\n")[1:] == \
        ["no relay is running\nnext: start `outboxd run`, or see its log\n"]


def test_a_bulk_discard_asks_and_touches_only_what_was_confirmed(db, command):
    make_dead(db, 3)
    assert "--yes" in command("discard", "--state", "dead", input="y\n", status=2).stderr
    assert command("discard", "--state", "dead", "-n").stdout == "would discard 3 messages\n"
    for answer, status in ((b"\n", 1), (b"y\n", 0)):
        assert db.count() == 3
        terminal = Terminal("discard", "--state", "dead", "-d", db.url)
        eventually(lambda: "discard 3 messages?" in terminal.read())
        if status == 0:
            db.execute("SELECT outbox.retry(2)")
            make_dead(db, 1)
        os.write(terminal.master, answer)
        terminal.finish(status)
    assert db.column("SELECT id FROM outbox.message ORDER BY id") == [2, 4]
    command("discard", 2)
    command("discard", "--before", "0s", "--yes")
    assert db.count() == 0


def test_a_bulk_discard_commits_in_chunks_and_takes_a_keys_head_last(db):
    db.execute("INSERT INTO outbox.message (endpoint, ordering_key) "
               "SELECT 'billing', 'k' FROM generate_series(1, 4001)")
    db.execute("""
        CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF OLD.id = 1 THEN RAISE 'the disk is full'; END IF;
            PERFORM pg_sleep(0.35); RETURN OLD;
        END $$;
        CREATE TRIGGER stall BEFORE DELETE ON outbox.message
            FOR EACH ROW WHEN (OLD.id IN (1, 4001)) EXECUTE FUNCTION stall()""")
    output = Terminal("discard", "--endpoint", "billing", "-y", "-d", db.url).finish(1)
    assert re.search(r"discarding \[#*\.+\] \d+ of 4001", output)
    assert "discarded 2001 messages" in output and "the disk is full" in output
    assert db.row("SELECT min(id), max(id) FROM outbox.message") == {"min": 1, "max": 2000}


def test_pause_and_resume(db, command, report):
    db.enqueue("billing")
    assert 'did you mean "billing"' in command("pause", "biling").stderr
    command("resume", "--all")
    for args, condition in ((["pause", "billing"], "paused"), (["resume", "billing"], "no_relay"),
                            (["pause", "--all"], "paused")):
        assert command(*args).stderr == ""
        assert {row["endpoint"]: row["condition"] for row in report("status")}[
            "billing"] == condition


def test_enqueue_passes_on_every_argument(db, command, report, tmp_path):
    arguments = ["enqueue", "billing", "--ordering-key", "o'", "--idempotency-key", "i", "--method",
                 "PUT", "--path", "/x", "--headers", '{"A": "b"}', "--context", "[1]", "--delay",
                 "2h", "--expires-at", "2999-01-01"]
    assert command(*arguments, input='\ufeff{"a":\r\n"é"}\r\n').stdout == "1\n"
    assert report(*arguments, '{"a": "é"}') == {"id": 1}
    assert db.row("SELECT payload, ordering_key, method, path, headers, context, state, "
                  "expires_at > now() AS expires FROM outbox.backlog") == {
        "payload": {"a": "é"}, "ordering_key": "o'", "method": "PUT", "path": "/x",
        "headers": {"A": "b"}, "context": [1], "state": "scheduled", "expires": True}

    (tmp_path / "body").write_bytes(bytes(range(256)))
    command("enqueue", "billing", "--body", tmp_path / "body")
    command("enqueue", "billing", "--no-payload", "--run-at", "2999-01-01")
    assert db.message(2 + 1)["body"] == bytes(range(256))  # the repeat used up an id
    assert (db.message(4)["payload"], db.state(4)) == (None, "scheduled")
    assert 'Token "a" is invalid' in command("enqueue", "billing", "{a: 1}", status=2).stderr
    assert "NUL" in command("enqueue", "billing", input="1\0002", status=2).stderr
    assert "64 MiB" in command("enqueue", "billing", "--body", "/dev/zero", status=2).stderr
    assert db.count() == 3


def test_the_reference_has_the_real_help_and_the_real_sql(db):
    page = (ROOT / "docs/commands.md").read_text()
    overview = outboxd("--help").stdout
    assert overview in page
    for name in re.findall(r"^  ([a-z]+) ", overview, re.M):
        assert outboxd(name, "--help").stdout.partition("  -c, --config")[0].removesuffix(
            "\nOptions:\n") in page, name
    for view in ("backlog", "status", "relays"):
        section = page.partition(f"### outbox.{view}\n")[2].partition("\n#")[0]
        named = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", section, re.M)))
        assert sorted(named) == sorted(db.column(
            "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass", f"outbox.{view}"))
    for name in ("retry", "discard", "pause", "resume", "adopt", "find"):
        arguments = db.value("SELECT proargnames FROM pg_proc WHERE oid = %s::regproc",
                             f"outbox.{name}")
        assert f"`outbox.{name}({', '.join(arguments)})`" in page
