"""Judges a campaign by its record alone. Each rule objects only to what is certainly wrong."""

from collections import Counter
from dataclasses import dataclass, field

from ..plan import ENDPOINTS
from ..record import Deed, Record, Told
from . import delivery, limits, money, order, timers
from .facts import Facts, Traffic, Violation

RULES = (delivery.nothing_lost, delivery.nothing_forbidden, delivery.one_request,
         delivery.at_most_once, order.order, limits.concurrency, limits.rate, money.effects,
         timers.recurring)
EXAMPLES = 3


@dataclass
class Verdict:
    violations: list[Violation] = field(default_factory=list)
    figures: dict[str, int] = field(default_factory=dict)  # what was put to the test

    def add(self, figure: str, count: int) -> None:
        self.figures[figure] = self.figures.get(figure, 0) + count

    def __str__(self) -> str:
        lines = [f"{count:>11,}  {figure}" for figure, count in self.figures.items()]
        seen: Counter[tuple[str, str]] = Counter()
        for rule, endpoint, detail in self.violations:
            seen[rule, endpoint] += 1
            if seen[rule, endpoint] <= EXAMPLES:
                lines.append(f"{rule} ({endpoint}): {detail}")
        lines += [f"{count:>11,}  VIOLATIONS: {rule} ({endpoint})"
                  for (rule, endpoint), count in seen.items()]
        return "\n".join(lines)


def check(record: Record) -> Verdict:
    facts = Facts(record)
    verdict = Verdict([*delivery.applications(facts), *money.balances(facts)])
    _count_inputs(facts, verdict)
    for endpoint in ENDPOINTS.values():
        traffic = Traffic(facts, endpoint)
        for rule in RULES:
            verdict.violations += (Violation(name, endpoint.name, detail)
                                   for name, detail in rule(facts, traffic))
        _count_traffic(traffic, verdict)
    return verdict


def _count_inputs(facts: Facts, verdict: Verdict) -> None:
    record = facts.record
    verdict.add("faults", sum(record.faults.values()))
    for name, count in sorted(record.faults.items()):
        verdict.add(f"  {name}", count)
    for enqueued in record.enqueued:
        committed = len(enqueued.numbers) if facts.exists(enqueued) else 0
        verdict.add("messages committed", committed)
        verdict.add("  with an ordering key", committed if enqueued.key_count else 0)
        verdict.add("messages rolled back", len(enqueued.numbers) - committed)
    for deed in Deed:
        verdict.add(f"messages {deed.name.lower()}", len(facts.deeds[deed]))
    unanswered = [each for each in record.transactions if each.told is Told.NOTHING]
    verdict.add("commits whose answer was lost", len(unanswered))
    verdict.add("  that had committed", sum(map(facts.committed, unanswered)))
    verdict.add("effects of follow-ups and functions", len(record.effects))


def _count_traffic(traffic: Traffic, verdict: Verdict) -> None:
    endpoint = traffic.endpoint
    if not endpoint.is_function:
        verdict.add("arrivals at the receiver", len(traffic.arrivals))
        verdict.add("  excused from order and limits, as the first after a freeze",
                    len(traffic.arrivals) - len(traffic.timely))
    if endpoint.at_most_once:
        verdict.add("at_most_once messages that arrived", len(traffic.by_number))
        verdict.add("at_most_once messages left dead", len(traffic.leftovers))
        verdict.add("  that never arrived",
                    sum(n not in traffic.by_number for n in traffic.leftovers))
    verdict.add("timer occurrences",
                len({arrival.key for arrival in traffic.arrivals if arrival.scheduled_at}))
