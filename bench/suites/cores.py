"""Two cores against one."""

import contextlib
import statistics

from harness import lineup
from harness.bench import Absent, Bench
from harness.engine_duckdb import DuckDB
from harness.engine_millrace import Millrace
from harness.race import race
from harness.report import Goal, Report, Table, duration, times
from harness.tools import cores, pinned, scratch
from harness.workload import Workload
from suites.dashboards import WORKLOADS

TITLE = "Two cores against one"
METHOD = """
Each database runs twice, pinned with its client to one core and to two, and the four take turns on the dashboard queries. Two
logical cores may be threads of one physical core, and then nothing doubles: DuckDB's gain shows what the machine gives.
"""
GOAL = 1.8


def measure(bench: Bench, workload: Workload) -> dict[str, list[float]]:
    """Return each query's seconds: Millrace's and DuckDB's on one core, then both on two."""
    with contextlib.ExitStack() as stack:
        ours, theirs = stack.enter_context(scratch()), lineup.stored(bench, DuckDB(workload))
        Millrace(workload, bench.binary).load(ours)
        engines = []
        for count in (1, 2):
            with pinned(cores()[:count]):
                engines.append(stack.enter_context(lineup.copied(Millrace(workload, bench.binary), ours)))
                engines.append(stack.enter_context(lineup.copied(DuckDB(workload), theirs)))
        bench.settle()
        return {query: [t.seconds for t in race(engines, engines[-1], query, bench.runs)] for query in workload.queries}


def run(bench: Bench) -> Report:
    if len(cores()) < 2:
        raise Absent("there is only one core")
    rows, our_gains, their_gains = [], [], []
    for name in WORKLOADS:
        for query, (our_one, their_one, our_two, their_two) in measure(bench, bench.workload(name)).items():
            our_gains.append(our_one / our_two)
            their_gains.append(their_one / their_two)
            rows.append([f"`{query}`", duration(our_one), duration(our_two), times(our_gains[-1]), times(their_gains[-1])])
    ours, theirs = statistics.geometric_mean(our_gains), statistics.geometric_mean(their_gains)
    rows.append(["Geometric mean", "", "", times(ours), times(theirs)])
    goal = Goal(TITLE, f"{GOAL}x", f"{times(ours)} (DuckDB: {times(theirs)})", ours >= GOAL)
    return Report([goal], [Table(["Query", "One core", "Two cores", "Gain", "DuckDB's gain"], rows)])
