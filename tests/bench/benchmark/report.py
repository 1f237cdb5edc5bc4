"""Results as Markdown."""

import statistics
from collections.abc import Sequence

from .rows import Row
from .stage import Figures, Trial

_UNITS = {"rate": "/s", "commits": "/s", "queries": "/s", "ms": " ms", "mb": " MB", "us": " µs",
          "percent": "%", "growth": "x", "up": "x"}
_COSTS = {"rate": "messages", "relay_us": "relay", "postgres_us": "PostgreSQL",
          "receiver_us": "receiver", "idle_percent": "machine idle", "memory_mb": "peak memory"}


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _quantity(value: float, figure: str) -> str:
    return number(value) + _UNITS[figure.rpartition("_")[2]]


def _table(heads: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(line)} |" for line in (heads, ["---"] * len(heads), *lines))


class Results:
    def __init__(self) -> None:
        self.runs: dict[Trial, list[Figures]] = {}
        self.failed: set[Trial] = set()

    def median(self, trial: Trial, figure: str) -> float | None:
        if trial in self.failed or trial not in self.runs:
            return None
        return statistics.median(run[figure] for run in self.runs[trial])

    def judged(self, row: Row) -> float | None:
        """What the row's target applies to. Ratios are taken within each round, since a shared
        machine's speed drifts."""
        ours = self.median(row.trial, row.figure)
        if ours is None or row.against is None:
            return ours
        if self.median(row.against, row.figure) is None:
            return None
        return statistics.median(
            run[row.figure] / other[row.figure]
            for run, other in zip(self.runs[row.trial], self.runs[row.against]))

    def verdict(self, row: Row) -> str:
        value = self.judged(row)
        if self.failed & {row.trial, row.against}:
            return "FAILED"
        if value is None:
            return ""
        if row.at_least is not None:
            return "met" if value >= row.at_least else "missed"
        if row.at_most is not None:
            return "met" if value <= row.at_most else "missed"
        return ""

    def targets(self, rows: Sequence[tuple[str, Row]]) -> str:
        return _table(["name", "measure", "outboxd", "compared with", "ratio", "target", "result"],
                      [[f"`{name}`", row.label, *self._cells(row)] for name, row in rows])

    def costs(self, rows: Sequence[tuple[str, Row]]) -> str:
        """CPU per message, for each trial that measured it."""
        labels: dict[Trial, str] = {}
        for _, row in rows:
            labels.setdefault(row.trial, row.label)
            if row.against:
                labels.setdefault(row.against, f"{row.label}: "
                                  + ("peer" if row.against.peer else "baseline"))
        lines = [[label, *(self._show(trial, figure) for figure in _COSTS)]
                 for trial, label in labels.items()
                 if trial in self.runs and _COSTS.keys() <= self.runs[trial][0].keys()]
        return _table(["CPU per message", *_COSTS.values()], lines) if lines else ""

    def _show(self, trial: Trial, figure: str) -> str:
        value = self.median(trial, figure)
        return "" if value is None else _quantity(value, figure)

    def _cells(self, row: Row) -> list[str]:
        other = ratio = target = ""
        if row.against and (judged := self.judged(row)) is not None:
            other = ("peer " if row.against.peer else "itself ") + self._show(row.against,
                                                                              row.figure)
            ratio = f"{judged:.2f}x"
        for sign, bound in (("≥", row.at_least), ("≤", row.at_most)):
            if bound is not None:
                target = f"{sign} {f'{bound:g}x' if row.against else _quantity(bound, row.figure)}"
        return [self._show(row.trial, row.figure), other, ratio, target, self.verdict(row)]
