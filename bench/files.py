#!/usr/bin/env python3
"""Load the same rows as CSV, JSON Lines and Parquet into Millrace and DuckDB in turn, and check what was stored.

    bench/files.py [--file FILE.csv] [--key id] [--memory-limit 512MiB]

DuckDB writes the file, by default the crimes, in each format, whole and as its first tenth. Both sides make a table from
the file alone. Only Millrace gets the key and the memory limit. A ratio above 1 means that Millrace is ahead. Exits 1 if
the stored rows differ from the file's.
"""

import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from harness.bench import Bench, options
from harness.tools import cached, duck, scratch

FORMATS = ("csv", "jsonl", "parquet")


@dataclass(order=True)
class Load:
    seconds: float
    heap_mib: int = 0


def convert(source: Path, folder: Path) -> None:
    with duck() as db:
        db.execute("CREATE TABLE whole AS FROM read_csv(?)", [str(source)])
        db.execute("CREATE TABLE tenth AS FROM whole LIMIT (SELECT count(*) // 10 FROM whole)")
        for size in ("whole", "tenth"):
            for extension in FORMATS:
                db.execute(f"COPY {size} TO '{folder / size}.{extension}'")


def load_millrace(binary: Path, data: Path, file: Path, flags: list[str]) -> Load:
    """The heap is at its largest when a collection ends, which Go's trace reports."""
    command = [str(binary), "load", "--data", str(data), "t", str(file), *flags]
    traced = os.environ | {"GODEBUG": "gctrace=1"}
    start = time.perf_counter()
    done = subprocess.run(command, check=False, capture_output=True, text=True, env=traced)
    seconds = time.perf_counter() - start
    if done.returncode != 0:
        sys.exit(done.stderr[-2000:])
    return Load(seconds, max(map(int, re.findall(r"\d+->(\d+)->\d+ MB", done.stderr)), default=0))


def load_duckdb(path: Path, file: Path) -> Load:
    start = time.perf_counter()
    with duck(path) as db:
        db.execute(f"CREATE TABLE t AS FROM '{file}'")
        db.execute("CHECKPOINT")
    return Load(time.perf_counter() - start)


def differences(binary: Path, data: Path, theirs: Path) -> int:
    """Count the rows that only one side has."""
    exported = data.with_suffix(".parquet")
    with exported.open("wb") as out:
        subprocess.run([binary, "sql", "--data", data, "--format", "parquet", "-c", "TABLE t"], stdout=out, check=True)
    with duck(theirs) as db:
        db.execute(f"CREATE VIEW ours AS FROM '{exported}'")
        one_sided = "(FROM t EXCEPT ALL FROM ours) UNION ALL (FROM ours EXCEPT ALL FROM t)"
        return int(db.execute(f"SELECT count(*) FROM ({one_sided})").fetchall()[0][0])


def race(binary: Path, file: Path, flags: list[str], runs: int) -> tuple[Load, Load]:
    """Return each side's fastest load. Millrace's has the largest heap of any run."""
    ours, theirs = [], []
    for run in range(runs):
        with scratch() as folder:
            data, peer = folder / "millrace", folder / "duckdb.db"
            ours.append(load_millrace(binary, data, file, flags))
            theirs.append(load_duckdb(peer, file))
            if run == 0 and (count := differences(binary, data, peer)):
                sys.exit(f"{file.name}: {count} rows differ from DuckDB's")
    return Load(min(ours).seconds, max(load.heap_mib for load in ours)), min(theirs)


def main() -> None:
    parser = options(__doc__, runs=3, parts=FORMATS)
    parser.add_argument("--file", type=Path)
    parser.add_argument("--key")
    parser.add_argument("--memory-limit")
    args = parser.parse_args()

    given = {"--key": args.key, "--memory-limit": args.memory_limit}
    flags = [f"{flag}={value}" for flag, value in given.items() if value]
    bench = Bench.of(args)
    file = args.file or bench.workload("crimes").files[0]
    folder = cached(bench.cache / f"files-{file.stem}-{file.stat().st_size}", lambda folder: convert(file, folder))
    print(f"{'format':<8}{'Millrace':>10}{'DuckDB':>10}{'ratio':>7}{'a tenth':>10}{'growth':>8}{'peak heap':>12}")
    for extension in args.only:
        tenth, _ = race(bench.binary, folder / f"tenth.{extension}", flags, args.runs)
        ours, theirs = race(bench.binary, folder / f"whole.{extension}", flags, args.runs)
        print(
            f"{extension:<8}{ours.seconds:8.2f} s{theirs.seconds:8.2f} s{theirs.seconds / ours.seconds:7.2f}"
            f"{tenth.seconds:8.2f} s{ours.seconds / tenth.seconds:8.1f}{ours.heap_mib:8} MiB",
            flush=True,
        )


if __name__ == "__main__":
    main()
