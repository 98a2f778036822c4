"""The crimes at ten times their size, against themselves."""

import contextlib
import pickle
import random
import re
import statistics
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from harness.answers import Row, check
from harness.bench import Bench
from harness.report import Goal, Report, Table, duration, figure, size, times
from harness.servers import command, copy, load, millrace, serve
from harness.tools import cached, digest, duck, scratch, timed
from harness.workload import Workload

TITLE = "Ten times the rows"
METHOD = """
The crimes are loaded at both sizes, and their queries run on both servers in turns. A first answer is timed from the start
of the server's process, with the files in the page cache, for each query apart. Upserts send a uniform sample of the table's
rows again, a million in synced batches of 10,000, to a server that has just started. They are repeated on a copy whose ids are
scattered, which is the worst case: all of its keys must enter the key index meanwhile, and the last quarter of the batches shows
the rate after that. A key's memory is what the larger table adds to
the server's peak of anonymous memory during the upserts, divided by the keys that it adds.
"""

FACTOR = 10
UPSERTS = 1_000_000
BATCH_ROWS = 10_000
TABLES = {"crimes": "rising ids", "scattered": "scattered ids"}


@dataclass
class Size:
    workload: Workload
    data: Path
    answers: dict[str, list[Row]]
    rows: int = 0
    load: float = 0
    first_answers: dict[str, float] = field(default_factory=dict)
    scans: dict[str, list[float]] = field(default_factory=dict)
    upsert_rates: dict[str, float] = field(default_factory=dict)
    late_rates: dict[str, float] = field(default_factory=dict)
    peak_bytes: dict[str, int] = field(default_factory=dict)

    def check(self, name: str, got: list[Row]) -> None:
        check("Millrace", self.workload.queries[name], got, self.answers[name])


def right_answers(bench: Bench, workload: Workload) -> dict[str, list[Row]]:
    def ask_duckdb(folder: Path) -> None:
        with scratch() as temporary, duck(temporary / "crimes.duckdb") as db:
            db.execute(f"{workload.keyless_schema}; COPY crimes FROM '{workload.files[0]}' (HEADER)")
            answers = {name: db.execute(sql).fetchall() for name, sql in workload.queries.items()}
        (folder / "answers").write_bytes(pickle.dumps(answers))

    folder = cached(bench.cache / f"scale-{digest(workload.folder, workload.queries)}", ask_duckdb)
    return dict(pickle.loads((folder / "answers").read_bytes()))


def time_load(bench: Bench, at: Size) -> None:
    with at.workload.files[0].open("rb") as file:  # so that both sizes come from the page cache
        while file.read(1 << 20):
            pass
    bench.settle()
    at.load, _ = timed(partial(load, bench.binary, at.data, at.workload.schema, at.workload.files))


def time_first_answers(bench: Bench, at: Size) -> None:
    for name, sql in at.workload.queries.items():
        start = time.perf_counter()
        with millrace(bench.binary, at.data) as db:
            got = db.execute(sql).fetchall()
            at.first_answers[name] = time.perf_counter() - start
        at.check(name, got)


def time_scans(bench: Bench, small: Size, large: Size) -> None:
    with millrace(bench.binary, small.data) as few, millrace(bench.binary, large.data) as many:
        for name, sql in small.workload.queries.items():
            for _ in range(bench.runs):
                for at, db in (small, few), (large, many):
                    start = time.perf_counter()
                    got = db.execute(sql).fetchall()
                    at.scans.setdefault(name, []).append(time.perf_counter() - start)
                    at.check(name, got)


def scatter(bench: Bench, at: Size) -> None:
    """Copy the crimes under ids that have no order."""
    with millrace(bench.binary, at.data) as db:
        others = ", ".join(column.name for column in (db.execute("TABLE crimes LIMIT 0").description or [])[1:])
    schema = at.workload.schema.replace("crimes", "scattered")
    command(bench.binary, "sql", at.data, "-c", f"{schema}; INSERT INTO scattered SELECT _digest, {others} FROM crimes")


@contextlib.contextmanager
def anonymous_memory(pid: int) -> Iterator[list[int]]:
    """Sample a process's bytes that are not mapped files, into the list that is yielded."""
    samples, stop = list[int](), threading.Event()

    def watch() -> None:
        while not samples or not stop.wait(0.02):
            samples.append(1024 * int(re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        stop.set()
        watcher.join()


def time_upserts(bench: Bench, at: Size, table: str) -> None:
    totals = f"SELECT count(*), sum(id), sum(district) FROM {table}"
    with millrace(bench.binary, at.data) as db:
        before = db.execute(totals).fetchall()
        at.rows = before[0][0]
        sample = f"SELECT * FROM {table} WHERE _digest < {int(2**63 * UPSERTS * bench.scale / at.rows)}"
        with db.cursor().copy(f"COPY ({sample}) TO STDOUT (FORMAT csv)") as stream:
            lines = [bytes(line) for line in stream]
    random.Random(0).shuffle(lines)
    batches = [b"".join(lines[i : i + BATCH_ROWS]) for i in range(0, len(lines), BATCH_ROWS)]
    bench.settle()
    with serve(bench.binary, at.data) as server:
        with anonymous_memory(server.pid) as samples:
            seconds = [timed(partial(copy, server.db, table, batch))[0] for batch in batches]
        check("Millrace", totals, server.db.execute(totals).fetchall(), before)
    at.upsert_rates[table], at.peak_bytes[table] = len(lines) / sum(seconds), max(samples)
    late = len(batches) * 3 // 4
    at.late_rates[table] = len(lines[late * BATCH_ROWS :]) / sum(seconds[late:])


def report(small: Size, large: Size) -> Report:
    scans = {name: [statistics.median(at.scans[name]) for at in (small, large)] for name in small.scans}
    worst_scan = max(scans, key=lambda name: scans[name][1] / scans[name][0])
    scan_growth, load_growth = scans[worst_scan][1] / scans[worst_scan][0], large.load / small.load
    kept = {ids: large.upsert_rates[table] / small.upsert_rates[table] for table, ids in TABLES.items()}
    key_bytes = max((large.peak_bytes[table] - small.peak_bytes[table]) / (large.rows - small.rows) for table in TABLES)
    first_share = large.load / max(large.first_answers.values())
    work = f"{large.rows:,} rows against {small.rows:,}"
    goals = [
        Goal(f"{work}: load", "at most 12x the time", times(load_growth), load_growth <= 12),
        Goal(f"{work}: scans", "at most 12x the time", f"{times(scan_growth)} (`{worst_scan}`)", scan_growth <= 12),
        *(Goal(f"{work}: upserts, {ids}", "0.5x the rate", times(share), share >= 0.5) for ids, share in kept.items()),
        Goal(f"{work}: memory", "at most 16 bytes a key", f"{key_bytes:.1f} bytes", key_bytes <= 16),
        Goal(f"{work}: slowest first answer", "under 1/20 of the load", f"1/{int(first_share)}", first_share > 20),
    ]
    measures = [
        ("Load", small.load, large.load, duration),
        *((f"`{name}`", few, many, duration) for name, (few, many) in scans.items()),
        ("Slowest first answer", max(small.first_answers.values()), max(large.first_answers.values()), duration),
    ]
    rows = [[name, show(few), show(many), times(many / few)] for name, few, many, show in measures]
    for table, ids in TABLES.items():
        few, many = small.upsert_rates[table], large.upsert_rates[table]
        rows.append([f"Upserts a second, {ids}", figure(few), figure(many), times(many / few)])
        few, many = small.late_rates[table], large.late_rates[table]
        rows.append(["The same, in the last quarter", figure(few), figure(many), times(many / few)])
        few, many = small.peak_bytes[table], large.peak_bytes[table]
        rows.append([f"Peak memory, {ids}", size(few), size(many), times(many / few)])
    return Report(goals, [Table(["", f"{small.rows:,} rows", f"{large.rows:,} rows", "Ratio"], rows)])


def run(bench: Bench) -> Report:
    with scratch() as folder:
        workloads = bench.workload("crimes"), bench.workload("crimes", times=FACTOR)
        small, large = (Size(w, folder / w.folder.name, right_answers(bench, w)) for w in workloads)
        for at in small, large:
            time_load(bench, at)
            time_first_answers(bench, at)
        time_scans(bench, small, large)
        for at in small, large:
            scatter(bench, at)
        for table in TABLES:
            for at in small, large:
                time_upserts(bench, at, table)
    return report(small, large)
