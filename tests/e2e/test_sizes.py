"""Input far past each limit of docs/limits.md costs little memory and CPU."""

import itertools
import subprocess

import psycopg
import pytest

from harness import PLAIN_BINARY, ROOT, eventually
from harness.process import environment

MANUAL = (ROOT / "docs/limits.md").read_text()


def capped(mebibytes):
    """CPU time, unlike the clock's, does not depend on what else runs."""
    return ["prlimit", f"--data={mebibytes << 20}", "--cpu=5"]


def refusal(mebibytes, *args):
    done = subprocess.run([*capped(mebibytes), PLAIN_BINARY, *args], env=environment(),
                          capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    return done.stderr


def lines(template, count):
    return "".join(template.format(n=n, previous=n - 1) for n in range(1, count + 1))


FILES = {
    "4 MiB": (lambda: "#" * (5 << 20), "larger than 4 MiB"),
    "16 levels": (lambda: "a: " + "[" * 1_000_000, "16 levels"),
    "500,000": (lambda: "a: [" + "1," * 2_000_000, "500000 keys and values"),
    "1,000": (lambda: lines("- &a{n} x\n", 100_000), "1000 anchors"),
    "64 KiB": (lambda: "database: ${file:outboxd.yaml}\n#" + "x" * 100_000, "64 KiB"),
    "32 MiB": (lambda: f"defaults: {{url: 'http://h/{'a' * 60_000}'}}\nendpoints:\n"
               + lines("  e{n}:\n", 10_000), "32 MiB"),
    "32": (lambda: "database: " + "${PATH}" * 100_000, "32 references"),
    "10,000": (lambda: "endpoints:\n" + lines("  e{n}:\n", 200_000), "10000 endpoints"),
    "200 bytes": (lambda: f"endpoints: {{{'e' * 1000}: {{function: f}}}}", "200 bytes"),
    "100": (lambda: "defaults:\n headers:\n" + lines("  H{n}: x\n", 200_000), "100 headers"),
}


@pytest.mark.parametrize("limit", FILES)
def test_a_file(tmp_path, limit):
    assert f"| {limit} |" in MANUAL
    text, cause = FILES[limit]
    (tmp_path / "outboxd.yaml").write_text(text())
    assert cause in refusal(128, "check", "-c", tmp_path / "outboxd.yaml")


def test_aliases_that_double_at_each_step(tmp_path):
    (tmp_path / "outboxd.yaml").write_text(
        "defaults:\n retry_status:\n  - &a0 [x]\n"
        + lines("  - &a{n} [*a{previous}, *a{previous}]\n", 90))
    assert "not a list" in refusal(16, "check", "-c", tmp_path / "outboxd.yaml")


def test_input_without_end(db):
    assert "4 MiB" in refusal(16, "check", "-c", "/dev/zero")
    assert "64 MiB" in refusal(160, "enqueue", "e", "--body", "/dev/zero", "-d", db.url)


def test_a_message(db):
    """The cap is on the server's process here, which copies an argument several times."""
    huge = "repeat('x', 16 << 20)"
    with db.connect(autocommit=True) as app:
        owner = db.cluster.directory.stat().st_uid
        subprocess.run([*capped(1024), f"--pid={app.info.backend_pid}"], check=True,
                       user=owner, group=db.cluster.directory.stat().st_gid)
        for call, cause in [
                (f"enqueue({huge})", "200 bytes"),
                ("enqueue('e', to_jsonb(repeat('x', 64 << 20)))", "64 MiB"),
                ("enqueue('e', body => repeat('x', 65 << 20)::bytea)", "64 MiB"),
                (f"enqueue('e', ordering_key => {huge})", "1024 bytes"),
                (f"enqueue('e', idempotency_key => {huge})", "255 bytes"),
                (f"enqueue('e', method => {huge})", "HTTP method"),
                (f"enqueue('e', path => {huge})", "8192 bytes"),
                (f"enqueue('e', headers => jsonb_build_object('A', {huge}))", "16384 bytes"),
                (f"set_timer({huge}, 'e', delay => '1s')", "1024 bytes"),
                (f"set_timer('t', 'e', cron => {huge})", "1000 bytes")]:
            with pytest.raises(psycopg.errors.InvalidParameterValue, match=cause):
                app.execute(f"SELECT outbox.{call}")


@pytest.mark.parametrize("start, piece", [(b"\r\n", b"x" * 65536), (b"", b"A: b\r\n" * 10_000)],
                         ids=["body", "headers"])
def test_a_response_without_end(db, receiver, start_relay, start, piece):
    def answer(request):
        for part in itertools.chain([b"HTTP/1.1 200 OK\r\n" + start], itertools.repeat(piece)):
            try:
                request.socket.sendall(part)
            except OSError:
                return b""

    receiver.answer = answer
    relay = start_relay(db, {"e": {"url": receiver.url, "history": "1h", "timeout": "1h"}},
                        wrapper=capped(160), binary=PLAIN_BINARY)
    db.enqueue("e")
    eventually(db.count, 0)
    assert db.value("SELECT coalesce(length(response_body), 0) FROM outbox.history") <= 1 << 20
    relay.stop()
