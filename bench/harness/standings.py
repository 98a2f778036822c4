"""The times of a workload's queries, as a table and as ratios."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from harness.engine import Engine
from harness.race import Timing, race
from harness.report import Report, Series, Table, duration, lead


@dataclass
class Standings:
    label: str
    timings: dict[str, list[Timing]]  # by query; Millrace's comes first

    @staticmethod
    def of(label: str, engines: Sequence[Engine], runs: int) -> "Standings":
        """Race a lineup on every query. Its second, DuckDB, supplies the right answers."""
        print(label, file=sys.stderr)
        return Standings(label, {query: race(engines, engines[1], query, runs) for query in engines[0].workload.queries})

    @property
    def engines(self) -> list[str]:
        return [timing.engine for timing in next(iter(self.timings.values()))]

    def against(self, peer: str) -> Series:
        place = self.engines.index(peer)
        return Series(self.label, peer, {query: row[place].seconds / row[0].seconds for query, row in self.timings.items()})

    @property
    def series(self) -> list[Series]:
        return [self.against(peer) for peer in self.engines[1:]]

    def table(self) -> Table:
        series = self.series
        rows = [[f"`{query}`", *map(cell, row), *(lead(s.ratios[query]) for s in series)] for query, row in self.timings.items()]
        rows.append(["Geometric mean", *[""] * len(self.engines), *(lead(s.mean) for s in series)])
        return Table([self.label, *self.engines, *(f"Against {s.peer}" for s in series)], rows)


def cell(timing: Timing) -> str:
    error = f" (off by {timing.error.rms:.1%}, at worst {timing.error.worst:.1%})" if timing.error else ""
    return duration(timing.seconds) + error


def overall(all_standings: Sequence[Standings], peer: str) -> Series:
    return Series("all", peer, {query: r for standings in all_standings for query, r in standings.against(peer).ratios.items()})


def report_of(all_standings: Sequence[Standings]) -> Report:
    return Report([], [s.table() for s in all_standings], [series for s in all_standings for series in s.series])
