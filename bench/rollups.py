#!/usr/bin/env python3
"""Measure what roll-ups cost a stream and what they save a dashboard, on the jvm workload. DuckDB checks every answer.

    .ci/services start kafka && eval "$(.ci/services env)"
    bench/rollups.py [--scale 0.05] [--only dashboard]

There are hourly, daily, weekly and monthly roll-ups by method, and a top list. Each has a
float sum and a maximum, which cannot be taken back, so a correction makes its groups dirty. The parts are:

  ingest     The table holds the older half of the rows. The rest come as JSON from a full Kafka topic, without and with
             the roll-ups; and again with every tenth message correcting a random old row.
  dashboard  Queries on the table, answered from a roll-up and by a scan; over every tenth minute's rows, and over all.

Exits 1 on any wrong answer. A missed goal is only printed.
"""

import contextlib
import math
import os
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.answers import Row, check
from harness.bench import Bench, options
from harness.kafka import Kafka, add_broker_option, await_applied
from harness.report import verdict
from harness.servers import Connection, command, millrace
from harness.tools import cached, duck, scratch, timed

PARTS = ("ingest", "dashboard")
ROLLUPS = {
    name: f"""
        SELECT date_trunc('{unit}', sampled_at) AS period, method_id, count(*) AS samples, sum(invocations) AS calls,
            sum(response_ms * invocations) AS total_ms, max(response_ms) AS worst_ms
        FROM method_stats GROUP BY 1, 2"""
    for name, unit in (("hourly", "hour"), ("daily", "day"), ("weekly", "week"), ("monthly", "month"))
}
TOP_LIST = """
    CREATE VIEW top_methods AS SELECT * FROM (
        SELECT period, method_id, calls, row_number() OVER (PARTITION BY period ORDER BY calls DESC, method_id) AS place
        FROM hourly) ranked
    WHERE place <= 5"""
CHECKS = [f"SELECT period::timestamp, method_id, samples, calls, total_ms, worst_ms FROM {name}" for name in ROLLUPS]
CHECKS.append("SELECT * FROM top_methods")
DASHBOARD = {
    "slowest_methods": """
        SELECT method_id, sum(response_ms * invocations) / sum(invocations) AS ms FROM method_stats
        GROUP BY 1 ORDER BY ms DESC LIMIT 10""",
    "calls_by_hour": "SELECT date_trunc('hour', sampled_at), sum(invocations), max(response_ms) FROM method_stats GROUP BY 1",
    "top_five_each_day": """
        SELECT day::timestamp, method_id, calls FROM (
            SELECT *, row_number() OVER (PARTITION BY day ORDER BY calls DESC, method_id) AS place FROM (
                SELECT date_trunc('day', sampled_at) AS day, method_id, sum(invocations) AS calls
                FROM method_stats GROUP BY 1, 2) days) ranked
        WHERE place <= 5""",
}
QUERY_RUNS = 15
NOISE = 1.1  # a ratio of times up to this counts as no slower


def write_files(folder: Path, file: Path) -> None:
    """No two messages have the same key, so the order of the topic's partitions does not matter."""
    with duck() as db:
        db.execute("CREATE TABLE source AS FROM read_csv(?)", [str(file)])
        half = int(db.execute("SELECT count(*) FROM source").fetchall()[0][0]) // 20 * 10
        # Corrections go to the first places of a shuffle of the old rows.
        db.execute(f"""
            CREATE TABLE corrections AS
            SELECT (row_number() OVER (ORDER BY hash(rowid)) - 1) * 10 + {half} AS place,
                * REPLACE (invocations // 2 + 1 AS invocations, round(response_ms * 0.75, 2) AS response_ms)
            FROM source WHERE rowid < {half} QUALIFY place < {2 * half}""")
        new = f"SELECT rowid AS place, * FROM source WHERE rowid >= {half} AND rowid < {2 * half}"
        mixed = f"FROM ({new}) WHERE place % 10 <> 0 UNION ALL FROM corrections"
        for name, rows in (
            ("old.parquet", f"FROM source WHERE rowid < {half}"),
            ("all.parquet", f"FROM source WHERE rowid < {2 * half}"),
            ("tenth.parquet", f"FROM source WHERE rowid < {2 * half} AND minute(sampled_at) % 10 = 0"),
            ("new.jsonl", f"SELECT * EXCLUDE (place) FROM ({new})"),
            ("mixed.jsonl", f"SELECT * EXCLUDE (place) FROM ({mixed}) ORDER BY place"),
            ("corrected.parquet", f"""
                SELECT * EXCLUDE (place) FROM ({mixed}) UNION ALL
                FROM '{folder}/old.parquet' ANTI JOIN corrections USING (jvm_id, sampled_at, method_id)"""),
        ):
            db.execute(f"COPY ({rows}) TO '{folder}/{name}'")


@dataclass
class Jvm:
    binary: Path
    schema: str
    folder: Path

    def answers(self, file: str, queries: list[str]) -> dict[str, list[Row]]:
        """Return what DuckDB makes of the queries when the table holds a file's rows."""
        with duck() as db:
            db.execute(f"CREATE VIEW method_stats AS FROM '{self.folder / file}'")
            for name, query in ROLLUPS.items():
                db.execute(f"CREATE VIEW {name} AS {query}")
            db.execute(TOP_LIST)
            return {sql: db.execute(sql).fetchall() for sql in queries}

    @contextlib.contextmanager
    def loaded(self, file: str, rollups: bool) -> Iterator[Path]:
        """Yield a database that holds a file's rows. The roll-ups come first, so the load itself fills them."""
        script = [self.schema]
        if rollups:
            script += [f"CREATE MATERIALIZED VIEW {name} AS {query};" for name, query in ROLLUPS.items()] + [TOP_LIST]
        with scratch() as data:
            command(self.binary, "sql", data, "-c", "\n".join(script))
            command(self.binary, "load", data, "method_stats", self.folder / file)
            command(self.binary, "sql", data, "-c", "VACUUM")
            yield data


def checked(db: Connection, sql: str, answer: list[Row]) -> float:
    seconds, result = timed(lambda: db.execute(sql))
    check("Millrace", sql, result.fetchall(), answer)
    return seconds


def stream(jvm: Jvm, kafka: Kafka, topic: str, messages: int, origin: Path, answers: dict[str, list[Row]]) -> tuple[float, float]:
    """Return how long a copy of a database takes to apply a topic, and to give the answers right afterwards."""
    with scratch() as data:
        shutil.copytree(origin, data, dirs_exist_ok=True)
        os.sync()
        with millrace(jvm.binary, data) as db:
            start = time.perf_counter()
            kafka.subscribe(db, topic, "method_stats")
            await_applied(db, messages)
            seconds = time.perf_counter() - start
            return seconds, sum(checked(db, sql, answer) for sql, answer in answers.items())


def ingest(jvm: Jvm, kafka: Kafka, runs: int) -> None:
    """The sides take turns, and each one's fastest run counts."""
    count = "SELECT count(*) FROM method_stats"
    messages = int(jvm.answers("old.parquet", [count])[count][0][0])
    print(f"\n{f'{messages:,} messages, in rows/s':<32}{'plain':>12}{'roll-ups':>12}{'ratio':>8}{'first read':>12}")
    with jvm.loaded("old.parquet", False) as plain, jvm.loaded("old.parquet", True) as rolled:
        for name, lines, result in ("new rows", "new.jsonl", "all.parquet"), ("a tenth correct old rows", "mixed.jsonl", "corrected.parquet"):
            of_table, of_rollups = jvm.answers(result, [DASHBOARD["calls_by_hour"]]), jvm.answers(result, CHECKS)
            without = with_them = (math.inf, math.inf)
            with kafka.topic() as topic:
                kafka.traffic(topic, "send", jvm.folder / lines)
                for _ in range(runs):
                    without = min(without, stream(jvm, kafka, topic, messages, plain, of_table))
                    with_them = min(with_them, stream(jvm, kafka, topic, messages, rolled, of_rollups))
            ratio = without[0] / with_them[0]
            rates = f"{messages / without[0]:12,.0f}{messages / with_them[0]:12,.0f}"
            print(f"{name:<32}{rates}{ratio:8.2f}{with_them[1]:10.2f} s  goal 0.5: {verdict(ratio >= 0.5)}")
    print("The first read is of all four roll-ups and the top list, whole, as soon as the last message is applied.")


def time_dashboard(jvm: Jvm, file: str) -> dict[str, tuple[float, float]]:
    """Return each query's median time by a scan and from a roll-up."""
    answers = jvm.answers(file, list(DASHBOARD.values()))
    with jvm.loaded(file, True) as data, millrace(jvm.binary, data) as db:
        os.sync()

        def median(sql: str, setting: str) -> float:
            db.execute(f"SET enable_rollups = {setting}")
            if ("Roll-up" in str(db.execute(f"EXPLAIN {sql}").fetchall())) != (setting == "on"):
                sys.exit(f"the plan is not the one to measure, with roll-ups {setting}: {sql}")
            return statistics.median(checked(db, sql, answers[sql]) for _ in range(QUERY_RUNS))

        return {name: (median(sql, "off"), median(sql, "on")) for name, sql in DASHBOARD.items()}


def dashboard(jvm: Jvm) -> None:
    tenth, whole = time_dashboard(jvm, "tenth.parquet"), time_dashboard(jvm, "all.parquet")
    print(f"\n{'':<20}{'a tenth of the rows':>24}{'all rows':>24}")
    print(f"{'query':<20}{'scan':>12}{'roll-up':>12}{'scan':>12}{'roll-up':>12}{'faster':>9}{'growth':>8}")
    for name in DASHBOARD:
        times = "".join(f"{seconds * 1000:9.2f} ms" for seconds in (*tenth[name], *whole[name]))
        faster, growth = whole[name][0] / whole[name][1], whole[name][1] / tenth[name][1]
        goals = f"20x: {verdict(faster >= 20)}; growth {NOISE} at most: {verdict(growth <= NOISE)}"
        print(f"{name:<20}{times}{faster:8.1f}x{growth:8.2f}  goal {goals}")


def main() -> None:
    parser = options(__doc__, runs=2, parts=PARTS)
    add_broker_option(parser)
    args = parser.parse_args()
    if "ingest" in args.only and not args.kafka:
        parser.error("name a broker with --kafka")

    bench = Bench.of(args)
    workload = bench.workload("jvm")
    files = cached(bench.cache / f"rollups-{workload.folder.name}", lambda folder: write_files(folder, workload.files[0]))
    jvm = Jvm(bench.binary, workload.schema, files)
    if "ingest" in args.only:
        ingest(jvm, Kafka(args.kafka), args.runs)
    if "dashboard" in args.only:
        dashboard(jvm)


if __name__ == "__main__":
    main()
