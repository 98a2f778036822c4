"""What a suite found, and how figures are written."""

import math
import statistics
from dataclasses import dataclass, field


@dataclass
class Goal:
    work: str
    goal: str
    measured: str
    met: bool


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]

    def markdown(self) -> str:
        lines = [f"| {' | '.join(cells)} |" for cells in (self.header, *self.rows)]
        return "\n".join([lines[0], "|---" * len(self.header) + "|", *lines[1:]])


@dataclass
class Series:
    """One line of the chart: a peer's cost divided by Millrace's, for each query or workload."""

    label: str
    peer: str
    ratios: dict[str, float]

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.ratios.values())


@dataclass
class Report:
    goals: list[Goal] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    series: list[Series] = field(default_factory=list)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def goals_table(goals: list[Goal]) -> Table:
    return Table(["Work", "Goal", "Measured", "Verdict"], [[g.work, g.goal, g.measured, verdict(g.met)] for g in goals])


def mean_goal(work: str, series: Series, least: float) -> Goal:
    return Goal(work, f"{least:g}x {series.peer}", times(series.mean), series.mean >= least)


def worst_goal(work: str, series: Series, least: float) -> Goal:
    name, ratio = min(series.ratios.items(), key=lambda item: item[1])
    return Goal(work, f"none under {least:g}x {series.peer}", f"{times(ratio)} (`{name}`)", ratio >= least)


def figure(value: float) -> str:
    """Write three significant digits, or all of the whole part."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0}f}"


def duration(seconds: float) -> str:
    return f"{figure(seconds)} s" if seconds >= 1 else f"{figure(seconds * 1000)} ms"


def size(count: float) -> str:
    return f"{figure(count / 2**20)} MiB"


def times(ratio: float) -> str:
    """Round down, so that a near miss never reads as the goal."""
    digits = 2 if ratio < 10 else 1
    return f"{math.floor(round(ratio * 10**digits, 6)) / 10**digits:.{digits}f}x"


def lead(ratio: float) -> str:
    """Write a ratio to a peer, in bold if it is a loss."""
    return times(ratio) if ratio >= 1 else f"**{times(ratio)}**"
