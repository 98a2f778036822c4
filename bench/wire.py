#!/usr/bin/env python3
"""Race Millrace against PostgreSQL over the wire, with the same clients and rows. PostgreSQL's programs must be on PATH.

    bench/wire.py [--scale 0.1] [--only lookups]

The parts are:

  rows     A whole table of nine columns into psycopg and pgx, as text and as binary, and by COPY.
  lookups  pgbench reads one row by its key, in each of its protocol modes.

The two servers take turns. Exits 1 on any wrong answer. A missed goal is only printed.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.bench import Bench, options
from harness.report import verdict
from harness.servers import Connection, millrace, postgres, url
from harness.tools import build, scratch

Timing = tuple[float, tuple[int, ...]]  # the seconds, and a summary of what was read

PARTS = ("rows", "lookups")
ROWS = 1_000_000
SCHEMA = """
    CREATE TABLE orders (id bigint PRIMARY KEY, placed_at timestamptz, city text, card uuid, cents int,
                         price numeric(10, 2), weight double precision, paid boolean, note text)"""
FILL = """
    INSERT INTO orders
    SELECT i, timestamptz '2025-01-01' + i * interval '1.7 s', 'City ' || i * 7919 %% 300, md5(i::text)::uuid,
           i * 104729 %% 50000, i * 104729 %% 50000 / 100.0, i * 31 %% 9973 / 8.0, i %% 3 = 0,
           CASE WHEN i %% 4 > 0 THEN 'Leave it at door ' || i END
    FROM generate_series(1, %s::bigint) AS i"""
CENTS = 4  # the position of that column
LOOKUPS = {"one column": "cents", "whole row": "*"}


def by_psycopg(db: Connection, binary: bool) -> Timing:
    start = time.perf_counter()
    rows = db.execute("SELECT * FROM orders", binary=binary).fetchall()
    return time.perf_counter() - start, (len(rows), sum(row[CENTS] for row in rows))


def by_copy(db: Connection, form: str) -> Timing:
    start = time.perf_counter()
    with db.cursor().copy(f"COPY orders TO STDOUT (FORMAT {form})".encode()) as data:
        size = sum(map(len, data))
    return time.perf_counter() - start, (size,)


def by_pgx(db: Connection, program: Path, mode: str) -> Timing:
    seconds, *summary = subprocess.check_output([program, f"{url(db)}&default_query_exec_mode={mode}"]).split()
    return float(seconds), tuple(map(int, summary))


def rows(ours: Connection, theirs: Connection, runs: int) -> None:
    program = build("bench/fetch")
    readers: dict[str, Callable[[Connection], Timing]] = {
        "psycopg, text": partial(by_psycopg, binary=False),
        "psycopg, binary": partial(by_psycopg, binary=True),
        "psycopg, COPY csv": partial(by_copy, form="csv"),
        "psycopg, COPY binary": partial(by_copy, form="binary"),
        "pgx, text": partial(by_pgx, program=program, mode="exec"),
        "pgx, binary": partial(by_pgx, program=program, mode="cache_statement"),
    }
    print(f"\n{'all rows':<28}{'Millrace':>10}{'PostgreSQL':>12}{'ratio':>7}")
    for name, read in readers.items():
        turns = [[read(db) for db in (ours, theirs)] for _ in range(1 + runs)]
        if len({summary for turn in turns for _, summary in turn}) != 1:
            sys.exit(f"{name} read different rows")
        mine, peer = (statistics.median(seconds for seconds, _ in side) for side in zip(*turns[1:], strict=True))
        print(f"{name:<28}{mine:8.2f} s{peer:10.2f} s{peer / mine:7.2f}  goal no slower: {verdict(mine <= peer)}", flush=True)


def pgbench(db: Connection, script: Path, mode: str, clients: int, seconds: int) -> float:
    flags = [f"--file={script}", f"--protocol={mode}", f"--client={clients}", f"--time={seconds}"]
    report = subprocess.check_output(["pgbench", "--no-vacuum", *flags, url(db)], text=True)
    return float(re.findall(r"^tps = ([\d.]+)", report, re.MULTILINE)[0])


def lookups(ours: Connection, theirs: Connection, keys: int, args: argparse.Namespace, folder: Path) -> None:
    print(f"\n{'look-ups a second':<22}{'clients':>8}{'Millrace':>10}{'PostgreSQL':>12}{'ratio':>7}")
    script = folder / "lookup.sql"
    for name, columns in LOOKUPS.items():
        query = f"SELECT {columns} FROM orders WHERE id = "
        for key in (1, keys // 2, keys):
            if len({tuple(db.execute(f"{query}{key}".encode())) for db in (ours, theirs)}) != 1:
                sys.exit(f"the row with key {key} differs")
        script.write_text(f"\\set key random(1, {keys})\n{query}:key\n")
        for mode in ("simple", "extended", "prepared"):
            for clients in args.clients:
                turns = [[pgbench(db, script, mode, clients, args.seconds) for db in (ours, theirs)] for _ in range(args.runs)]
                mine, peer = map(statistics.median, zip(*turns, strict=True))
                line = f"{f'{name}, {mode}':<22}{clients:8}{mine:10,.0f}{peer:12,.0f}{mine / peer:7.2f}"
                print(f"{line}  goal 0.5x: {verdict(2 * mine >= peer)}", flush=True)


def main() -> None:
    parser = options(__doc__, runs=3, parts=PARTS)
    parser.add_argument("--seconds", type=int, default=2, help="of each run of pgbench")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 8], help="of pgbench")
    args = parser.parse_args()

    keys = int(ROWS * args.scale)
    with (
        scratch() as folder,
        millrace(Bench.of(args).binary, folder / "data") as ours,
        postgres({"shared_buffers": "1GB", "timezone": "UTC", "synchronize_seqscans": "off"}) as theirs,
    ):
        for db in (ours, theirs):
            db.execute(SCHEMA)
            db.execute(FILL, [keys])
            db.execute("VACUUM ANALYZE orders")
            db.execute("CHECKPOINT")
        os.sync()
        if "rows" in args.only:
            rows(ours, theirs, args.runs)
        if "lookups" in args.only:
            lookups(ours, theirs, keys, args, folder)


if __name__ == "__main__":
    main()
