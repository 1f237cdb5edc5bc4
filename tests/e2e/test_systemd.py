"""The units, and the relay's side of systemd's protocols."""

import os
import re
import signal
import subprocess
import time

import pytest

from harness import PLAIN_BINARY, ROOT, Gate, eventually, reserve_port

UNIT = ROOT / "systemd/outboxd.service"
TEMPLATE = ROOT / "systemd/outboxd@.service"


def analyze(*args):
    done = subprocess.run(["systemd-analyze", *args], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def directive(name):
    return re.findall(rf"^{name}=(.*)$", UNIT.read_text(), re.MULTILINE)


def system_calls(*names):
    """With groups, like @system-service, expanded."""
    calls = {name for name in names if not name.startswith("@")}
    for group in set(names) - calls:
        calls |= system_calls(*re.findall(r"^ +([@\w-]+)$", analyze("syscall-filter", group), re.M))
    return calls


@pytest.mark.parametrize("unit", [UNIT, TEMPLATE], ids=lambda unit: unit.name)
def test_exposure_is_at_most_2(unit):
    analyze("security", "--offline=true", "--threshold=20", unit)


def test_systemd_understands_every_line(tmp_path):
    copy = tmp_path / UNIT.name
    copy.write_text(UNIT.read_text().replace("=outboxd ", f"={PLAIN_BINARY} "))
    assert UNIT.name not in analyze("verify", "--man=no", copy)


def test_the_template_differs_only_in_its_directory():
    template = TEMPLATE.read_text().replace("/%i/", "/").replace(" (%i)", "")
    assert template == UNIT.read_text()


def test_the_sandbox_allows_what_the_relay_does(db, ca, make_receiver, start_relay, tmp_path):
    """Threads, name lookups, TLS, PostgreSQL's Unix socket, the admin server and a reload."""
    receiver = make_receiver(tls=ca.server_context())
    trace = tmp_path / "trace"
    relay = start_relay(
        f"host={db.cluster.directory} port={db.cluster.port} user=postgres dbname={db.name}",
        {"billing": {"url": f"https://localhost:{receiver.port}", "tls": {"ca": ca.cert}}},
        admin={"listen": f"localhost:{reserve_port()}"},
        wrapper=["strace", "--daemonize", "--follow-forks", "--output", trace], binary=PLAIN_BINARY)
    relay.reload()
    db.enqueue("billing")
    eventually(db.count, 0)
    relay.stop()
    eventually(lambda: re.search(rf"^{relay.pid} +\+\+\+ exited", trace.read_text(), re.M))
    calls = trace.read_text()

    allow, deny = directive("SystemCallFilter")
    allowed = system_calls("@default", *allow.split()) - system_calls(*deny.lstrip("~").split())
    used = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M))
    assert "connect" in used and used - allowed == set()
    families = set(re.findall(r"socket(?:pair)?\((AF_\w+)", calls))
    assert {"AF_UNIX", "AF_INET"} <= families <= set(*map(str.split,
                                                          directive("RestrictAddressFamilies")))
    # MemoryDenyWriteExecute, ProtectSystem and ProcSubset. Libraries try these files of /proc, but
    # do without them.
    assert not re.findall(r"PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC", calls)
    assert not re.findall(r'open.*, "(?!/proc/self/).*O_(?:WRONLY|RDWR|CREAT).*', calls)
    assert not re.findall(r'open.*"/proc/(?!self|stat|sys/crypto|sys/vm/overcommit).*', calls)


def test_readiness_reloading_and_stopping_are_announced(db, receiver, start_relay):
    relay = start_relay(db, {"billing": receiver.url})
    relay.reload()
    relay.reload("not: [valid")
    relay.stop()
    eventually(lambda: [n for n in relay.notifications if re.match("READY|RELOAD|STOP", n)],
               ["READY=1", *2 * ["RELOADING=1", "READY=1"], "STOPPING=1"])
    assert [n for n in relay.notifications if n.startswith("STATUS=")] == \
        ["STATUS=", "STATUS=The last reload was refused; the log says why"]
    assert sum(n.startswith("MONOTONIC_USEC=") for n in relay.notifications) == 2


@pytest.mark.parametrize("database", ["up", "refusing", "silent"])
def test_the_watchdog_is_fed_whatever_the_database_does(db, make_proxy, start_relay, database):
    proxy = make_proxy(db.cluster.port)
    {"up": proxy.resume, "refusing": proxy.stop, "silent": proxy.silence}[database]()
    relay = start_relay(db.url_for(port=proxy.port), {}, env={"WATCHDOG_USEC": "400000"},
                        lease="2s")
    time.sleep(2.5)  # past the lease
    fed = relay.notifications.count("WATCHDOG=1")
    eventually(lambda: relay.notifications.count("WATCHDOG=1") > fed + 2)


def test_a_long_drain_asks_for_more_time(db, receiver, start_relay):
    receiver.answer = gate = Gate()
    relay = start_relay(db, {"billing": {"url": receiver.url, "timeout": "10m"}})
    db.enqueue("billing")
    receiver.wait_for(1)
    relay.signal(signal.SIGTERM)
    eventually(lambda: any(n.startswith("EXTEND_TIMEOUT_USEC=") for n in relay.notifications))
    gate.open()
    assert relay.wait() == 0


@pytest.mark.parametrize("is_journal", [True, False])
def test_log_lines_carry_priorities_only_into_the_journal(db, receiver, start_relay, tmp_path,
                                                          is_journal):
    log = tmp_path / "relay1/log"
    log.parent.mkdir()
    log.touch()
    stream = os.stat(log if is_journal else tmp_path)
    relay = start_relay(db, {"billing": receiver.url},
                        env={"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"})
    relay.reload("not: [valid")
    relay.stop()
    priorities = {line[:3] for line in relay.log.splitlines() if line.startswith("<")}
    assert priorities == ({"<6>", "<3>"} if is_journal else set())


def test_secrets_come_from_credentials_or_rotate_by_reload(db, receiver, start_relay, tmp_path):
    credentials, rotating = tmp_path / "credentials", tmp_path / "token"
    credentials.mkdir()
    (credentials / "database-url").write_text(db.url + "\n")
    rotating.write_text("old-token\n")
    relay = start_relay("${file:database-url}",
                        {"billing": {"url": receiver.url,
                                     "auth": {"bearer": f"${{file:{rotating}}}"}}},
                        env={"CREDENTIALS_DIRECTORY": str(credentials)})
    db.enqueue("billing")
    receiver.wait_for(1)
    rotating.write_text("new-token\n")
    relay.reload()
    db.enqueue("billing")
    assert [request.headers["authorization"] for request in receiver.wait_for(2)] == \
        ["Bearer old-token", "Bearer new-token"]
