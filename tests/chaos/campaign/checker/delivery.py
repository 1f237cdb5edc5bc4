"""Promises 1, 2 and 4, and at_most_once."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ..record import Answer, Deed, Told, fingerprint, own_key, own_path
from .facts import Facts, Objections, Traffic, Violation

CLOCK_ROUNDING = 2e-6


def applications(facts: Facts) -> Iterator[Violation]:
    for surprise in facts.record.surprises:
        yield Violation("application troubled", "any", surprise)
    for transaction in facts.record.transactions:
        if transaction.told is (Told.ROLLED_BACK if facts.committed(transaction)
                                else Told.COMMITTED):
            yield Violation("database not durable", "any", str(transaction))


def nothing_lost(facts: Facts, traffic: Traffic) -> Objections:
    """A message succeeded, or someone asked for its removal, or it is dead for a good reason."""
    for n in traffic.committed:
        if left := traffic.leftovers.get(n):
            is_in_doubt = left.state == "dead" and left.outcome_unknown
            if not (is_in_doubt and traffic.endpoint.at_most_once):
                yield "stranded", f"{n} is still {left.state}: {left.reason}"
        elif (traffic.answered_at(n, Answer.ACCEPTED) == math.inf
              and n not in facts.withdrawn_at and n not in facts.effects):
            yield "lost", f"{n} is gone, after {traffic.by_number.get(n, 'no arrival')}"


def nothing_forbidden(facts: Facts, traffic: Traffic) -> Objections:
    for n, (first, *_) in traffic.by_number.items():
        if n in facts.record.first_ticks:
            continue
        enqueued = traffic.committed.get(n)
        if not enqueued:
            yield "sent without a commit", str(first)
        elif n in facts.deeds[Deed.CANCELLED]:
            yield "sent though cancelled", str(first)
        elif first.at + CLOCK_ROUNDING < max(enqueued.not_before,
                                             enqueued.transaction.commit_sent_at):
            yield "sent early", f"{first}, of {enqueued}"


def one_request(facts: Facts, traffic: Traffic) -> Objections:
    """Each attempt carries what was enqueued, under a key that no other message has. A one-shot
    timer that fired twice shows here, as two keys."""
    if traffic.endpoint.is_function:
        return
    owners: dict[int, int] = {}
    for n, arrivals in traffic.by_number.items():
        if not (enqueued := traffic.committed.get(n)):
            continue
        path = own_path(n) if enqueued.has_own_key else ""
        key = fingerprint(own_key(n).encode()) if enqueued.has_own_key else arrivals[0].key
        content = fingerprint(f'{path}{{"n": {n}}}'.encode())
        if any(arrival.key != key for arrival in arrivals):
            yield "key changed", str(arrivals)
        if any(arrival.content != content for arrival in arrivals):
            yield "request changed", str(arrivals)
        if owners.setdefault(key, n) != n:
            yield "key shared", f"by {owners[key]} and {n}"


def at_most_once(facts: Facts, traffic: Traffic) -> Objections:
    """Only a 429 may be followed by another request, or a rejection that an operator retried."""
    if not traffic.endpoint.at_most_once:
        return
    for n, arrivals in traffic.by_number.items():
        retries = facts.deeds[Deed.RETRIED].get(n, ())
        for earlier, later in pairwise(arrivals):
            was_retried = any(earlier.at < at < later.at for at in retries)
            if not (earlier.answer == Answer.THROTTLED
                    or earlier.answer == Answer.REJECTED and was_retried):
                yield "repeated", f"{earlier}, then {later}"
