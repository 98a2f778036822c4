"""The time to load CSV files, and the disk that they then take."""

import sys
from dataclasses import dataclass

from harness import lineup
from harness.bench import Bench
from harness.engine_clickhouse import ClickHouse
from harness.engine_duckdb import DuckDB
from harness.engine_millrace import Millrace
from harness.race import checked_turn, right_answer
from harness.report import Goal, Report, Series, Table, duration, lead, mean_goal, size, times, worst_goal
from harness.tools import scratch
from harness.workload import Workload
from suites.dashboards import WORKLOADS

TITLE = "Load and disk"
METHOD = """
A load's time is the best of three, from no database to stored rows, and the workload's queries then check those. Millrace's
includes starting its processes, building its key and syncing. DuckDB's table has no key. ClickHouse sorts, enforces no key and
does not sync, and its merges are not timed. For disk, DuckDB has the same schema as Millrace, key included; ClickHouse is merged
into one part, with its default compression.
"""
LOADS = 3
DISK_GOALS = {"crimes": 1.5, "taps": 1, "jvm": 1.5}
PEERS = (DuckDB.name, ClickHouse.name)


@dataclass
class Loads:
    """Each holds a figure for each database."""

    seconds: dict[str, float]
    disk: dict[str, float]
    keyless_disk: float  # DuckDB's


def measure(bench: Bench, workload: Workload) -> Loads:
    with lineup.kept(bench, DuckDB(workload, keyed=True)) as keyed:
        keyed_disk = keyed.stored_bytes()
        answers = {query: right_answer(keyed, query) for query in workload.queries}
    engines = Millrace(workload, bench.binary), DuckDB(workload), ClickHouse(workload)
    seconds: dict[str, list[float]] = {engine.name: [] for engine in engines}
    disk: dict[str, float] = {}
    for attempt in range(min(LOADS, bench.runs)):
        for engine in engines:
            with scratch() as folder:
                bench.settle()
                seconds[engine.name].append(engine.load(folder))
                print(f"  {workload.name:<28}{engine.name:>12}{duration(seconds[engine.name][-1]):>10}", file=sys.stderr)
                if attempt == 0:
                    with engine.opened(folder):
                        disk[engine.name] = engine.stored_bytes()
                        for query, want in answers.items():
                            checked_turn(engine, query, want)
    return Loads({name: min(own) for name, own in seconds.items()}, disk | {DuckDB.name: keyed_disk}, disk[DuckDB.name])


def against(label: str, peer: str, costs: dict[str, dict[str, float]]) -> Series:
    return Series(label, peer, {workload: cost[peer] / cost[Millrace.name] for workload, cost in costs.items()})


def run(bench: Bench) -> Report:
    loads = {name: measure(bench, bench.workload(name)) for name in WORKLOADS}
    speed = [against("CSV load", peer, {name: own.seconds for name, own in loads.items()}) for peer in PEERS]
    disk = [against("Disk", peer, {name: own.disk for name, own in loads.items()}) for peer in PEERS]
    header = [Millrace.name, *PEERS, *(f"Against {peer}" for peer in PEERS)]
    speed_rows = [
        [name, *map(duration, own.seconds.values()), *(lead(s.ratios[name]) for s in speed)] for name, own in loads.items()
    ]
    disk_rows = [
        [name, *map(size, own.disk.values()), *(lead(s.ratios[name]) for s in disk), size(own.keyless_disk)]
        for name, own in loads.items()
    ]
    goals = [mean_goal("CSV load", speed[0], 1.5), worst_goal("CSV load", speed[0], 1)]
    for name, ratio in disk[0].ratios.items():
        goals.append(Goal(f"Disk, {name}", f"{DISK_GOALS[name]:g}x smaller than DuckDB", times(ratio), ratio >= DISK_GOALS[name]))
    tables = [Table(["Load", *header], speed_rows), Table(["Disk", *header, "DuckDB without a key"], disk_rows)]
    return Report(goals, tables, speed + disk)
