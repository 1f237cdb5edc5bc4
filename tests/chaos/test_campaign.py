"""A short fault campaign, and proof that its checker sees what it is meant to."""

from pathlib import Path

import pytest
from campaign.checker import check
from campaign.plan import Plan
from campaign.record import Told
from campaign.run import run_campaign

SEED = 1


def broken_rules(record):
    return {(rule, endpoint) for rule, endpoint, _ in check(record).violations}


@pytest.mark.slow
@pytest.mark.threads
def test_the_promises_hold_through_every_kind_of_fault(private_db, tmp_path):
    record = run_campaign(Plan(SEED, messages=8000, faults=16, seconds=16), private_db, tmp_path)
    verdict = check(record)
    assert not verdict.violations, str(verdict)
    assert len(record.faults) == 14
    assert verdict.figures["messages committed"] >= 8000
    assert all(verdict.figures[figure] > 0 for figure in (
        "messages rolled back", "messages cancelled", "messages removed", "timer occurrences",
        "effects of follow-ups and functions", "at_most_once messages that arrived")), str(verdict)


@pytest.mark.slow
def test_the_checker_catches_a_sabotaged_relay(db, tmp_path):
    def ignore_limits(endpoints):
        endpoints["narrow"]["concurrency"] = 32
        del endpoints["paced"]["rate"]

    db.execute(Path(__file__).with_name("sabotage.sql").read_text())
    record = run_campaign(Plan(SEED, messages=4000, faults=0, seconds=4), db, tmp_path,
                          tamper=ignore_limits)
    broken = broken_rules(record)
    assert not {
        ("lost", "plain"),
        ("key changed", "batch"), ("request changed", "batch"),
        ("overtook", "ordered"), ("came back", "raced"),
        ("overlapped", "narrow"), ("did not wait", "narrow"), ("over concurrency", "narrow"),
        ("over rate", "paced"),
        ("repeated", "once"),
        ("booked too often", "transfer"), ("wrong balance", "any"),
        ("lost", "alarm"), ("key changed", "alarm"),
        ("timer did not fire", "tick"), ("timer fired twice", "tick"),
    } - broken
    assert "sent though cancelled" in {rule for rule, _ in broken}
    # Apart from cancelling, one endpoint was left alone.
    assert {rule for rule, endpoint in broken if endpoint == "charge"} <= {
        "sent though cancelled", "booked too often", "did not wait"}

    # No SQL can show a relay what was rolled back, so here the record is bent instead.
    assert ("sent without a commit", "plain") not in broken
    sent = record.arrivals("plain")[0].n
    transaction = next(each.transaction for each in record.enqueued if sent in each.numbers)
    transaction.told = Told.NOTHING
    assert broken_rules(record) == broken
    record.witnessed.remove(transaction.number)
    assert ("sent without a commit", "plain") in broken_rules(record)
