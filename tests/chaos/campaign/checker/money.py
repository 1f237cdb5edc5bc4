"""Follow-ups and function endpoints take effect exactly once."""

from collections.abc import Iterator

from ..record import Answer
from .facts import Facts, Objections, Traffic, Violation

ANSWER_FOR = {"charged": Answer.ACCEPTED, "declined": Answer.REJECTED,
              "transferred": Answer.ACCEPTED}


def effects(facts: Facts, traffic: Traffic) -> Objections:
    """An effect commits with its message's removal. So one that someone else removed has none."""
    if not (traffic.endpoint.has_follow_ups or traffic.endpoint.is_function):
        return
    for n in traffic.committed:
        booked = facts.effects.get(n, [])
        expected = int(n not in facts.withdrawn_at and n not in traffic.leftovers)
        if len(booked) != expected:
            yield "booked too often" if len(booked) > expected else "not booked", f"{n}: {booked}"
        for effect in booked:
            if effect.at < traffic.answered_at(n, ANSWER_FOR[effect.kind]):
                yield "booked without its answer", f"{effect}, after {traffic.by_number.get(n)}"


def balances(facts: Facts) -> Iterator[Violation]:
    """Each account holds the worth of its messages, counted once each."""
    record = facts.record
    accounts = len(record.balances) // len(ANSWER_FOR)
    expected = dict.fromkeys(record.balances, 0)
    for enqueued in filter(facts.exists, record.enqueued):
        for n in enqueued.numbers:
            if n in facts.effects:
                expected[facts.effects[n][0].kind, n % accounts] += n
    for account, balance in record.balances.items():
        if balance != expected[account]:
            yield Violation("wrong balance", "any",
                            f"{account} holds {balance}, not {expected[account]}")
