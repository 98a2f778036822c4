"""The queries of crimes, taps and jvm."""

from harness import lineup
from harness.bench import Bench
from harness.report import Report, mean_goal, worst_goal
from harness.standings import Standings, overall, report_of

TITLE = "Dashboard queries"
METHOD = """
`crimes` has 6 M rows and a key, `taps` 10 M rows without a key and a million uuids, and `jvm` 10 M rows with a key of three
columns. They are kept beside the repository, in `../shared/workloads`. Beside the time of a sketch are its errors over the
groups: the root mean square, and the largest. Each database uses its default sketch, which in ClickHouse is `uniq`.
"""
WORKLOADS = ("crimes", "taps", "jvm")


def run(bench: Bench) -> Report:
    standings = []
    for name in WORKLOADS:
        with lineup.loaded(bench, bench.workload(name)) as engines:
            standings.append(Standings.of(name, engines, bench.runs))
    report, duckdb = report_of(standings), overall(standings, "DuckDB")
    work = f"{len(duckdb.ratios)} dashboard queries"
    report.goals = [mean_goal(work, duckdb, 4), mean_goal(work, overall(standings, "ClickHouse"), 2), worst_goal(work, duckdb, 1)]
    return report
