"""The record, with what was indeterminate either settled or set aside."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..plan import TIMEOUT, Endpoint
from ..record import Answer, Arrival, Deed, Effect, Enqueued, Record, Transaction

Objections = Iterator[tuple[str, str]]  # the rule, and the detail


class Violation(NamedTuple):
    rule: str
    endpoint: str
    detail: str


class Facts:
    def __init__(self, record: Record) -> None:
        self.record = record
        # For each message, the earliest that each deed can have taken effect.
        self.deeds: dict[Deed, dict[int, list[float]]] = {deed: {} for deed in Deed}
        for transaction, deed, n in record.acts:
            if self.committed(transaction):
                self.deeds[deed].setdefault(n, []).append(transaction.commit_sent_at)
        self.withdrawn_at = {n: min(times) for deed in (Deed.CANCELLED, Deed.REMOVED)
                             for n, times in self.deeds[deed].items()}
        self.effects: dict[int, list[Effect]] = {}
        for effect in record.effects:
            self.effects.setdefault(effect.n, []).append(effect)

    def committed(self, transaction: Transaction) -> bool:
        """By its row in the application's table, so a lost answer leaves no doubt."""
        return transaction.number in self.record.witnessed

    def exists(self, enqueued: Enqueued) -> bool:
        return self.committed(enqueued.transaction) and not enqueued.is_undone

    def gone_at(self, n: int) -> float:
        """The earliest that someone can have withdrawn it."""
        return self.withdrawn_at.get(n, math.inf)


class Traffic:
    """One endpoint's part. A function's committed effects stand for its arrivals."""

    def __init__(self, facts: Facts, endpoint: Endpoint) -> None:
        record = facts.record
        self.endpoint = endpoint
        self.committed = {n: enqueued for enqueued in record.enqueued
                          if enqueued.endpoint == endpoint.name and facts.exists(enqueued)
                          for n in enqueued.numbers}
        self.leftovers = {n: left for n, left in record.leftovers.items() if n in self.committed}
        if endpoint.is_function:
            self.arrivals = self.timely = sorted(
                Arrival(at, at, n, 0, 0, 0, 0, 0, Answer.ACCEPTED)
                for n, kind, at in record.effects if kind == "transferred")
        else:
            self.arrivals = record.arrivals(endpoint.name)
            self.timely = _allow_for_freezes(record, endpoint, self.arrivals)
        by_number = defaultdict(list)
        for arrival in self.arrivals:
            by_number[arrival.n].append(arrival)
        self.by_number: dict[int, list[Arrival]] = dict(by_number)

    def answered_at(self, n: int, answer: Answer) -> float:
        """The earliest that a relay can have had this answer for it."""
        return min((arrival.until for arrival in self.by_number.get(n, ())
                    if arrival.answer == answer), default=math.inf)


def _allow_for_freezes(record: Record, endpoint: Endpoint,
                       arrivals: list[Arrival]) -> list[Arrival]:
    """A frozen relay cannot hang up, so its requests count only until it froze. It may also have
    stopped between checking its lease and writing, so its first request on waking is left out."""
    timely = list(arrivals)
    late: set[tuple[int, float]] = set()

    def sent_by(relay: int, since: float, until: float) -> Iterator[int]:
        places = range(bisect_left(arrivals, (since,)), bisect_left(arrivals, (until,)))
        return (place for place in places if arrivals[place].relay == relay)

    for relay, since, until in record.freezes:
        for place in sent_by(relay, since - 2 * endpoint.timeout, until):
            arrival = timely[place]
            timely[place] = arrival._replace(until=max(min(arrival.until, since), arrival.at))
        if (first := next(sent_by(relay, until, until + TIMEOUT), None)) is not None:
            late.add((relay, arrivals[first].at))
    return [arrival for arrival in timely if (arrival.relay, arrival.at) not in late]
