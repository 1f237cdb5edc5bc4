"""Promise 3, clause by clause."""

import math
from collections import defaultdict

from ..record import Answer, Arrival
from .facts import Facts, Objections, Traffic


def order(facts: Facts, traffic: Traffic) -> Objections:
    key_of = {n: key for n, enqueued in traffic.committed.items()
              if (key := enqueued.ordering_key(n)) is not None}
    queues: dict[int, list[int]] = defaultdict(list)
    arrivals: dict[int, list[Arrival]] = defaultdict(list)
    for n in sorted(key_of, key=lambda n: _id_of(traffic, n)):
        queues[key_of[n]].append(n)
    for arrival in traffic.timely:
        if arrival.n in key_of:
            arrivals[key_of[arrival.n]].append(arrival)
    for key, queue in queues.items():
        yield from _one_at_a_time(facts, traffic, arrivals[key])
        yield from _lowest_id_first(facts, traffic, arrivals[key], queue)


def _id_of(traffic: Traffic, n: int) -> int:
    enqueued = traffic.committed[n]
    return enqueued.ids[n - enqueued.numbers.start]


def _finished_at(facts: Facts, traffic: Traffic, n: int) -> float:
    """The earliest that it can have left the outbox. Until then, even dead, it holds its key."""
    if traffic.endpoint.has_follow_ups:
        done_at = min((effect.at for effect in facts.effects.get(n, ())), default=math.inf)
    else:
        done_at = traffic.answered_at(n, Answer.ACCEPTED)
    return min(done_at, facts.gone_at(n))


def _one_at_a_time(facts: Facts, traffic: Traffic, arrivals: list[Arrival]) -> Objections:
    """Once a later message has started, an earlier one's outcome is committed, so it cannot come
    again. The one duplicate that can be late on loopback, a frozen relay's, is not among these."""
    passed: set[int] = set()
    for previous, arrival in zip(arrivals, arrivals[1:]):
        if arrival.at < previous.until:
            yield "overlapped", f"{previous} and {arrival}"
        if arrival.n == previous.n:
            continue
        passed.add(previous.n)
        if arrival.n in passed:
            yield "came back", f"{arrival}, after {previous}"
        elif arrival.at < _finished_at(facts, traffic, previous.n):
            yield "did not wait", f"{arrival}, for {previous}"


def _lowest_id_first(facts: Facts, traffic: Traffic, arrivals: list[Arrival],
                     queue: list[int]) -> Objections:
    """The record does not show when a relay chose a message, only that it was after the message's
    own commit began, and after the request before it. A lower id that had committed by then, or
    that commits with it, must have had its turn."""
    def is_waiting(n: int, at: float) -> bool:
        return facts.gone_at(n) > at and (n not in traffic.by_number
                                          or traffic.by_number[n][0].at >= at)

    front = 0
    previous_until = 0.0
    for arrival in arrivals:
        while front < len(queue) and not is_waiting(queue[front], arrival.at):
            front += 1
        own = traffic.committed[arrival.n].transaction
        chosen_after = max(own.commit_sent_at, previous_until)
        previous_until = arrival.until
        if arrival.at > traffic.by_number[arrival.n][0].at:
            continue  # attempted before, so it stays first
        for place in range(front, len(queue)):
            lower = queue[place]
            if _id_of(traffic, lower) >= _id_of(traffic, arrival.n):
                break
            other = traffic.committed[lower].transaction
            if is_waiting(lower, arrival.at) and (other is own
                                                  or other.commit_answered_at < chosen_after):
                yield "overtook", f"{arrival} of {own} went before {lower} of {other}"
                break
