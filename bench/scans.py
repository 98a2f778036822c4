#!/usr/bin/env python3
"""Measure what it costs to read the crimes table in splits, and what an index saves. All of it runs in process.

    bench/scans.py [--scale 0.05] [--only splits]

The parts are:

  splits   All columns into Arrow batches: unsplit against DuckDB, then in splits. Each is read by a query with
           its predicate, or as one chunk of a scan. "Examined" is per row returned, from EXPLAIN ANALYZE of the queries.
  indexes  Filters that match one row in 10,000, and other queries, on the table with and without indexes.

Exits 1 on any wrong answer. A missed goal is only printed.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crimes import Crimes
from harness.answers import check
from harness.bench import Bench, options
from harness.report import verdict
from harness.servers import millrace
from harness.tools import build, cores, duck, scratch, timed

PARTS = ("splits", "indexes")
SPLITS = (("exact", 8, 4), ("exact", 100, None), ("exact", 10_000, 8), ("sliced", 8, None), ("sliced", 10_000, None))
INDEXED = ("block", "latitude", "primary_type", "district", "occurred_at")
SHARE = 10_000
QUERY_RUNS = 101
NOISE = 1.05  # what two timings of one query differ by


@dataclass
class Scans:
    binary: Path
    reader: Path
    crimes: Crimes
    data: Path
    runs: int

    def read(self, *args: object) -> Any:
        return json.loads(subprocess.run([self.reader, *map(str, args)], check=True, stdout=subprocess.PIPE).stdout)

    def read_table(self, *flags: str) -> tuple[float, float]:
        """Return the median seconds, and the rows examined for each one returned."""
        figures = self.read(f"-runs={self.runs}", *flags, "splits", self.data, "crimes")
        if [(figures["rows"], figures["sum"])] != self.crimes.answer("SELECT count(*), sum(id) FROM crimes"):
            sys.exit(f"{' '.join(flags)} gave the wrong rows")
        return statistics.median(figures["seconds"]), figures["examined"] / figures["rows"]


def median_seconds(runs: int, work: Callable[[], object]) -> float:
    work()
    return statistics.median(timed(work)[0] for _ in range(runs))


def time_duckdb(bench: Scans) -> tuple[float, float]:
    """Return the seconds to stream batches, at the better of two sizes, and to hold the whole table."""
    with duck(bench.crimes.duckdb, read_only=True) as db:

        def stream(rows: int) -> float:
            return median_seconds(bench.runs, lambda: sum(map(len, db.sql("FROM crimes").to_arrow_reader(rows))))

        held = median_seconds(bench.runs, lambda: db.sql("FROM crimes").to_arrow_table())
        return min(stream(8192), stream(122_880)), held


def splits(bench: Scans) -> None:
    (unsplit, _), (held, _) = bench.read_table(), bench.read_table("-keep")
    print(f"\n{'unsplit':<28}{'Millrace':>10}{'DuckDB':>10}{'ratio':>7}")
    for name, ours, theirs in zip(("streamed", "held whole"), (unsplit, held), time_duckdb(bench), strict=True):
        print(f"{name:<28}{ours:8.2f} s{theirs:8.2f} s{theirs / ours:7.2f}  goal no slower: {verdict(ours <= theirs)}")
    print(f"\n{'splits':<16}{'by':<10}{'workers':>8}{'time':>10}{'x unsplit':>11}{'examined':>10}")
    every = len(cores())
    for scheme, count, goal in SPLITS:
        ways = [("query", every), ("token", every), ("token", 1)] if goal else [("query", every)]
        for by, workers in ways:
            flags = f"-scheme={scheme}", f"-splits={count}", f"-workers={workers}", f"-tokens={by == 'token'}"
            seconds, examined = bench.read_table(*flags)
            line = f"{f'{count:,} {scheme}':<16}{by:<10}{workers:8}{seconds:8.2f} s{seconds / unsplit:11.2f}{examined:10.3f}"
            if goal:
                line += f"  goal {goal}x: {verdict(seconds <= goal * unsplit)}; examined 2x: {verdict(examined <= 2)}"
            print(line, flush=True)


def selective_queries(crimes: Crimes) -> dict[str, str]:
    """Each filter matches about one row in SHARE, and those lie all over the table."""
    [(wanted,)] = crimes.answer(f"SELECT count(*) // {SHARE} FROM crimes")
    [(block,)] = crimes.answer(f"SELECT block FROM crimes GROUP BY 1 ORDER BY abs(count(*) - {wanted}), 1 LIMIT 1")
    [(south, north)] = crimes.answer(f"""
        SELECT min(latitude), max(latitude)
        FROM (SELECT latitude FROM crimes ORDER BY 1 LIMIT {wanted} OFFSET {wanted * SHARE // 2})""")
    literal = "'" + block.replace("'", "''") + "'"
    filters = {"block": f"block = {literal}", "latitude": f"latitude BETWEEN {south}::float8 AND {north}::float8"}
    return {
        f"{name} by {column}": f"SELECT {outputs} FROM crimes WHERE {condition}"
        for column, condition in filters.items()
        for name, outputs in (("count", "count(*)"), ("rows", "*"))
    }


def indexes(bench: Scans) -> None:
    indexed = Path(shutil.copytree(bench.data, bench.data.with_name("indexed")))
    selective = selective_queries(bench.crimes)
    others = bench.crimes.queries | {
        f"{percent} % by latitude": "SELECT count(*), sum(id) FROM crimes WHERE latitude < "
        + f"{bench.crimes.answer(f'SELECT quantile_disc(latitude, {percent / 100}) FROM crimes')[0][0]}::float8"
        for percent in (0.1, 1, 10)
    }
    queries = selective | others
    with millrace(bench.binary, indexed) as db:
        for column in INDEXED:
            db.execute(f"CREATE INDEX ON crimes ({column})")
        db.execute("CHECKPOINT")
        for sql in queries.values():
            check("Millrace", sql, db.execute(sql).fetchall(), bench.crimes.answer(sql))
    print(f"\n{'query':<28}{'no index':>12}{'indexes':>12}{'ratio':>7}")
    for name, runs in zip(queries, bench.read(f"-runs={QUERY_RUNS}", "race", bench.data, indexed, *queries.values()), strict=True):
        before, after = map(statistics.median, runs)
        goal = f"10x: {verdict(before >= 10 * after)}" if name in selective else f"no slower: {verdict(after <= NOISE * before)}"
        print(f"{name:<28}{before * 1000:9.3f} ms{after * 1000:9.3f} ms{before / after:7.2f}  goal {goal}")


def main() -> None:
    args = options(__doc__, runs=3, parts=PARTS).parse_args()
    common = Bench.of(args)
    with scratch() as folder:
        bench = Scans(common.binary, build("bench/reader"), Crimes.prepare(common), folder / "plain", args.runs)
        bench.crimes.load(bench.binary, bench.data)
        os.sync()
        if "splits" in args.only:
            splits(bench)
        if "indexes" in args.only:
            indexes(bench)


if __name__ == "__main__":
    main()
