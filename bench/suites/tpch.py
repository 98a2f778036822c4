"""The 22 queries of TPC-H, against DuckDB."""

import subprocess
from pathlib import Path

from harness import lineup
from harness.bench import Absent, Bench
from harness.report import Report, mean_goal
from harness.standings import Standings, report_of
from harness.tools import cached
from harness.workload import GENERATED, Workload

TITLE = "TPC-H"
METHOD = """
`tpchgen-cli` makes the data at scale 1, and the queries are read from `../shared/data/tpch`. Neither database has keys or
indexes. This is not an audited TPC-H result.
"""


def workload(bench: Bench) -> Workload:
    source = bench.shared / "data" / "tpch"
    if not source.exists():
        raise Absent(f"there is no {source}")

    def generate(folder: Path) -> None:
        subprocess.run(["tpchgen-cli", "csv", "--scale-factor", f"{bench.scale:g}", "--output-dir", folder], check=True)

    queries = {file.stem: file.read_text() for file in sorted(source.glob("queries/q*.sql"))}
    return Workload("tpch", (source / "schema.sql").read_text(), queries, cached(GENERATED / f"tpch-{bench.scale:g}", generate))


def run(bench: Bench) -> Report:
    with lineup.loaded(bench, workload(bench)) as engines:
        standings = Standings.of("TPC-H", engines, bench.runs)
    report = report_of([standings])
    report.goals = [mean_goal(f"TPC-H at scale {bench.scale:g}", standings.against("DuckDB"), 1)]
    return report
