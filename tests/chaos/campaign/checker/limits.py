"""`concurrency` and `rate`, for the fleet as a whole."""

import heapq

from .facts import Facts, Objections, Traffic

CATCH_UP = 0.002  # how far behind its schedule a relay may make up for lost turns


def concurrency(facts: Facts, traffic: Traffic) -> Objections:
    ends: list[float] = []
    for arrival in traffic.timely:
        if arrival.place > 0:
            continue
        while ends and ends[0] <= arrival.at:
            heapq.heappop(ends)
        heapq.heappush(ends, arrival.until)
        if len(ends) > traffic.endpoint.concurrency:
            yield "over concurrency", f"{len(ends)} in flight with {arrival}"


def rate(facts: Facts, traffic: Traffic) -> Objections:
    """Holds for every span of time. The rate spaces out the starts of calls, and up to
    `concurrency` that started before a span may arrive within it."""
    if not traffic.endpoint.is_paced:
        return
    allowed = facts.record.plan.rate(traffic.endpoint)
    excess = previous_at = 0.0
    for arrival in traffic.timely:
        excess = max(excess - allowed * (arrival.at - previous_at), 0) + 1
        previous_at = arrival.at
        if excess > 1 + traffic.endpoint.concurrency + allowed * CATCH_UP:
            yield "over rate", f"{excess:.1f} calls ahead with {arrival}"
