"""Work that is not a dashboard's: large groupings, and a wide table with URLs."""

from harness import lineup
from harness.bench import Bench
from harness.report import Report, mean_goal, worst_goal
from harness.standings import Standings, report_of

TITLE = "General work"
METHOD = """
`h2o` asks the ten group-by questions of H2O.ai's db-benchmark, of 10 M unsorted rows. An outer aggregate sums up each large
answer, so that the grouping is timed and not the transfer. `web` has 5 M generated page views of 30 columns, and queries in the
manner of ClickBench. Neither is the original benchmark, and the times cannot be compared with published ones.
"""
WORKLOADS = {"h2o": "h2o group-by questions", "web": "queries on page views"}
# Below this, some groups have a row or two. Their deviation and correlation are then a matter of dialect and rounding.
SMALLEST_H2O = 0.02


def run(bench: Bench) -> Report:
    standings, goals = [], []
    for name, queries in WORKLOADS.items():
        times = max(1, SMALLEST_H2O / bench.scale) if name == "h2o" else 1
        with lineup.loaded(bench, bench.workload(name, times)) as engines:
            standings.append(Standings.of(name, engines, bench.runs))
        duckdb = standings[-1].against("DuckDB")
        work = f"{len(duckdb.ratios)} {queries}"
        goals += [mean_goal(work, duckdb, 1.5), worst_goal(work, duckdb, 0.5)]
    report = report_of(standings)
    report.goals = goals
    return report
