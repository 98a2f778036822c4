"""The dashboard queries, right after many rows have changed."""

from harness import lineup
from harness.bench import Bench
from harness.report import Report, mean_goal
from harness.standings import Standings, overall, report_of
from suites.dashboards import WORKLOADS

TITLE = "After rows change"
METHOD = """
First 200,000 rows are sent again. Then a fifth of `crimes` and a tenth of `jvm` are updated, and a fiftieth of each is deleted.
`taps` does not change, and is timed again so that the mean is of the same queries. Nothing waits for Millrace to flush or
compact. DuckDB is spared the repeated rows, and gets a `CHECKPOINT`. ClickHouse has a `ReplacingMergeTree` ordered by the key (in `crimes` after the
year, which no row changes),
takes updates as inserts and deletes as lightweight `DELETE`s, and reads with `FINAL`; nothing waits for its merges either.
"""


def run(bench: Bench) -> Report:
    standings = []
    for name in WORKLOADS:
        workload = bench.workload(name)
        start, label = (lineup.churned, f"{name}, changed") if workload.churn else (lineup.loaded, f"{name}, again")
        with start(bench, workload) as engines:
            standings.append(Standings.of(label, engines, bench.runs))
    report, duckdb = report_of(standings), overall(standings, "DuckDB")
    report.goals = [mean_goal(f"{len(duckdb.ratios)} dashboard queries after rows change", duckdb, 3)]
    return report
