"""/metrics, /healthz, the alert rules and the JSON log."""

import json
import re
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest

from harness import ROOT, eventually
from harness.programs import unpacked_deb

ALERTS = ROOT / "config/alerts.yaml"
MANUAL = ROOT / "docs/monitoring.md"
ODD_NAME = 'a"b\\c} 1 <é>'


def promtool(*args, text=None):
    program = shutil.which("promtool") or unpacked_deb("prometheus") / "promtool"
    result = subprocess.run([program, *args], input=text, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == 0, result.stdout


def make_large(db):
    """Past the size up to which a scrape waits for its count."""
    db.execute("INSERT INTO outbox.message (endpoint, body) SELECT 'bulk', convert_to(repeat('x', "
               "1800), 'UTF8') FROM generate_series(1, 2500)")
    assert db.value("SELECT pg_relation_size('outbox.message')") > 8 << 20


def watch_counts(db, body):
    """Has `body` run within each reading of outbox.status. `counts` says how many there were."""
    db.execute(f"""
        CREATE SEQUENCE counts;
        CREATE FUNCTION on_count() RETURNS boolean LANGUAGE plpgsql AS
            $$ BEGIN PERFORM nextval('public.counts'); {body}; RETURN true; END $$;
        ALTER VIEW outbox.status RENAME TO unwatched;
        CREATE VIEW outbox.status AS SELECT * FROM outbox.unwatched WHERE (SELECT on_count())""")
    return lambda: db.value("SELECT CASE WHEN is_called THEN last_value ELSE 0 END FROM counts")


@pytest.mark.threads
def test_metrics_count_what_happened(db, receiver, serve, admin):
    receiver.script(500, 200, 422)
    serve({"billing": {"url": receiver.url, "retry": {"first": "10ms"}}, "idle": receiver.url})
    db.enqueue("billing")
    eventually(db.count, 0)
    dead = db.enqueue("billing")
    eventually(lambda: db.state(dead), "dead")
    eventually(lambda: admin.metrics()["outboxd_attempts_total", "billing", "dead"])
    db.enqueue("billing", delay="1 hour")
    db.execute("INSERT INTO outbox.message (endpoint, created_at, run_at) "
               "VALUES (%s, now() - interval '1 hour', now() - interval '1 hour')", ODD_NAME)

    metrics = admin.metrics()
    assert metrics["outboxd_delivered_total", "billing"] == 1
    assert metrics["outboxd_delivered_total", "idle"] == 0
    for outcome in ("delivered", "retry", "dead"):
        assert metrics["outboxd_attempts_total", "billing", outcome] == 1
    assert metrics["outboxd_request_duration_seconds_count", "billing"] == 3
    assert metrics["outboxd_request_duration_seconds_bucket", "billing", "+Inf"] == 3
    assert metrics["outboxd_request_duration_seconds_sum", "billing"] > 0
    assert {key[1:] for key, value in metrics.items() if key[0] == "outboxd_messages" and value} \
        == {("billing", "dead"), ("billing", "scheduled"), (ODD_NAME, "ready")}
    assert metrics["outboxd_messages", "idle", "ready"] == 0
    assert metrics["outboxd_oldest_age_seconds", "billing"] == 0
    assert 3600 <= metrics["outboxd_oldest_age_seconds", ODD_NAME] < 3700
    assert metrics["outboxd_endpoint_condition", ODD_NAME, "unrouted"] == 1
    assert metrics["outboxd_endpoint_condition", ODD_NAME, "ok"] == 0
    assert metrics["outboxd_healthy",] == 1
    promtool("check", "metrics", text=admin.get("/metrics").text)


def test_the_manual_and_the_alerts_match_the_program(serve, admin):
    serve()
    page = admin.get("/metrics").text
    served = set()
    for name, kind in re.findall(r"^# TYPE (\w+) (\w+)$", page, re.M):
        labels = re.search(rf"^{name}(?:_sum)?(\{{.*\}})? ", page, re.M)[1] or ""
        served.add((name, ", ".join(re.findall(r'(\w+)="', labels)), kind))
    rows = re.findall(r"^\| `(outboxd_\w+)` \| ([^|]*?) ?\| (\w+) \|", MANUAL.read_text(), re.M)
    assert {(name, labels.replace("`", ""), kind) for name, labels, kind in rows} == served

    rules = ALERTS.read_text()
    assert set(re.findall(r"\boutboxd_\w+", rules)) <= {name for name, _, _ in served}
    assert set(re.findall(r"`(Outboxd\w+)`", MANUAL.read_text())) \
        == set(re.findall(r"alert: (\w+)", rules))


def test_alert_rules():
    promtool("check", "rules", ALERTS)
    promtool("test", "rules", Path(__file__).with_name("alert_cases.yaml"))


def test_a_scrape_sees_what_was_just_committed_to_a_small_table(db, serve, admin):
    serve()
    for count in range(1, 11):
        db.enqueue("billing", delay="1 hour")
        assert admin.metrics()["outboxd_messages", "billing", "scheduled"] == count


def test_a_scrape_never_waits_for_a_large_table_to_be_counted(db, serve, admin):
    make_large(db)
    counts = watch_counts(db, "PERFORM pg_advisory_xact_lock_shared(77), pg_sleep(0.3)")
    gate = db.connect(autocommit=True)
    gate.execute("SELECT pg_advisory_lock(77)")
    serve()
    assert counts() == 0, "nobody has asked"

    for _ in range(5):
        metrics = admin.metrics()
        assert metrics["outboxd_status_available",] == 0
        assert ("outboxd_messages", "bulk", "ready") not in metrics
    eventually(counts, 1)

    gate.execute("SELECT pg_advisory_unlock(77)")
    eventually(lambda: admin.metrics().get(("outboxd_messages", "bulk", "ready")), 2500)
    ages = [admin.metrics()["outboxd_status_age_seconds",] for _ in range(3)]
    assert 0.3 <= ages[0] < ages[1] < ages[2]
    assert counts() == 1, "it rests for nine times as long as it counted"

    admin.call("pause", endpoint="bulk")
    eventually(lambda: admin.metrics()["outboxd_endpoint_condition", "bulk", "paused"], 1)


@pytest.mark.parametrize("fault", ["cut", "silence"])
def test_counts_and_health_go_with_the_database(db, make_proxy, serve, admin, fault):
    make_large(db)
    proxy = make_proxy(db.cluster.port)
    serve(database=db.url_for(port=proxy.port), lease="2s")
    eventually(lambda: admin.metrics()["outboxd_status_available",], 1)

    proxy.silence() if fault == "silence" else proxy.stop()
    metrics = admin.metrics()
    assert metrics["outboxd_status_available",] == 0
    assert not {key[0] for key in metrics} & {"outboxd_messages", "outboxd_status_age_seconds"}
    assert metrics["outboxd_delivered_total", "billing"] == 0
    eventually(lambda: admin.get("/healthz").status, 503)
    assert re.search("connection|database|lease", admin.get("/healthz").text)
    assert admin.metrics()["outboxd_healthy",] == 0


def test_health_and_counts_come_with_the_database(private_db, receiver, start_relay, admin):
    private_db.cluster.stop()
    start_relay(private_db, {"billing": receiver.url}, admin=admin.settings)
    assert admin.get("/healthz").status == 503
    assert admin.call("overview")["problem"]

    private_db.cluster.start()
    eventually(lambda: admin.get("/healthz").text, "ok\n")
    eventually(lambda: admin.metrics().get(("outboxd_endpoint_condition", "billing", "ok")), 1)


def test_a_failure_to_count_is_logged(db, serve, admin):
    watch_counts(db, "RAISE 'not today'")
    relay = serve()
    assert admin.metrics()["outboxd_status_available",] == 0
    relay.wait_for_log("cannot count.*not today")


def test_each_line_of_the_json_log_is_one_event(db, receiver, serve, admin):
    receiver.script(422)
    relay = serve({"billing": receiver.url}, log={"format": "json"})
    dead = db.enqueue("billing")
    eventually(lambda: db.state(dead), "dead")
    admin.call("pause", endpoint=ODD_NAME)
    admin.post("pause", {"endpoint": f"line\nbreak \x1b[2J {admin.token}"})
    relay.reload("endpoints: [")
    relay.stop()

    events = [json.loads(line) for line in relay.log.splitlines()]
    for event in events:
        assert set(event) <= {"time", "level", "endpoint", "message"}
        assert datetime.fromisoformat(event["time"]).utcoffset().total_seconds() == 0
        assert event["level"] in ("error", "warning", "info")
        assert event["message"].isprintable()
    assert any(event.get("endpoint") == "billing" and "422" in event["message"] for event in events)
    assert any(json.dumps(ODD_NAME, ensure_ascii=False) in event["message"] for event in events)
    assert any(event["level"] == "error" and "outboxd.yaml" in event["message"] for event in events)
    assert "[redacted]" in relay.log and admin.token not in relay.log
