"""Recurring timers. One-shot timers are judged as the messages that they become."""

from collections import defaultdict

from ..plan import TICK
from ..record import Answer, Arrival
from .facts import Facts, Objections, Traffic


def recurring(facts: Facts, traffic: Traffic) -> Objections:
    if traffic.endpoint.name != "tick":
        return
    for n, first_tick in facts.record.first_ticks.items():
        occurrences: dict[int, list[Arrival]] = defaultdict(list)
        for arrival in traffic.by_number.get(n, ()):
            ticks = (arrival.scheduled_at - first_tick) / TICK
            occurrences[round(ticks)].append(arrival)
            if abs(ticks - round(ticks)) > 1e-4 or arrival.at < arrival.scheduled_at:
                yield "timer off schedule", str(arrival)
        yield from _judge(n, [occurrences[tick] for tick in sorted(occurrences)], first_tick,
                          facts.record.calm_at)


def _judge(n: int, occurrences: list[list[Arrival]], first_tick: float,
           calm_at: float) -> Objections:
    """An occurrence is skipped only while the one before waits for its first attempt. So the next
    is scheduled within a period of that one's arrival. The campaign awaits those up to calm_at."""
    next_by = first_tick + TICK / 2
    for arrivals in occurrences:
        first = arrivals[0]
        if len({arrival.key for arrival in arrivals}) > 1:
            yield "timer fired twice", str(arrivals)
        if next_by < min(first.scheduled_at, calm_at):
            yield "timer did not fire", f"{n} by {next_by}, but only with {first}"
        if first.scheduled_at < calm_at and all(a.answer != Answer.ACCEPTED for a in arrivals):
            yield "lost", str(arrivals)
        next_by = first.at + TICK
    if next_by < calm_at:
        yield "timer did not fire", f"{n} by {next_by}, or ever after"
