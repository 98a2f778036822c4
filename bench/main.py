"""Race Millrace against DuckDB and ClickHouse, check every answer, and write the performance page.

    bench/run                          every suite, then the page
    bench/run churn tpch               some suites; each one's report is saved
    bench/run page                     the page, from the saved reports
    bench/run --scale 0.005 --runs 1   only the answers, quickly; the page is left alone

Exits 1 on a wrong answer or a failed query. A missed goal is only reported.
"""

import signal
import subprocess
import sys
import traceback
from pathlib import Path

import duckdb
import psycopg

from harness import page, results
from harness.answers import WrongAnswer
from harness.bench import Absent, Bench, options
from harness.report import goals_table
from harness.results import Result
from harness.tools import ROOT, timed
from suites import SUITES

PAGE = "page"
FAILURES = (RuntimeError, psycopg.Error, duckdb.Error, subprocess.SubprocessError)  # the other suites go on after these


def run_suite(bench: Bench, name: str) -> bool:
    """Print and save a suite's report, and return False if it failed."""
    print(f"== {name}", flush=True)
    results.forget(bench, name)
    try:
        setting = results.setting(bench)
        seconds, report = timed(lambda: SUITES[name].run(bench))
    except Absent as reason:
        print(f"skipped, since {reason}", flush=True)
        return True
    except WrongAnswer as fault:
        print(f"WRONG: {fault}", flush=True)
        return False
    except FAILURES:
        traceback.print_exc()
        return False
    results.save(bench, name, Result(setting, report))
    for table in (*report.tables, goals_table(report.goals)):
        print(f"\n{table.markdown()}")
    print(f"\nEvery answer of {name} was right; it took {seconds:.0f} s.", flush=True)
    return True


def main() -> None:
    parser = options(__doc__, runs=7)
    parser.prog = "bench/run"
    parser.add_argument("steps", nargs="*", metavar="STEP", help=", ".join([*SUITES, PAGE]))
    parser.add_argument("--page", type=Path, default=ROOT / "docs" / "performance.md", help="the file to write into")
    args = parser.parse_args()
    if unknown := [step for step in args.steps if step not in (*SUITES, PAGE)]:
        parser.error(f"there is no step {unknown[0]}; choose from {', '.join([*SUITES, PAGE])}")
    steps = args.steps or [*SUITES, *([PAGE] if args.scale == 1 else [])]
    bench = Bench.of(args)

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that no frozen server is left behind
    if failed := [name for name in steps if name != PAGE and not run_suite(bench, name)]:
        sys.exit(f"failed: {', '.join(failed)}")
    if PAGE in steps:
        sections = [page.Section(name, suite.TITLE, suite.METHOD, results.saved(bench, name)) for name, suite in SUITES.items()]
        page.write(args.page, sections, bench.scale)


if __name__ == "__main__":
    main()
