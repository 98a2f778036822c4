#!/usr/bin/env python3
"""Measure streams of writes into the crimes table, and check what each stored.

    .ci/services start kafka && eval "$(.ci/services env)"    # also puts PostgreSQL's programs on PATH
    bench/streams.py [--scale 0.05] [--only upserts]

The parts are:

  ingest   The rows as JSON from a full Kafka topic, against the same lines from a file.
  upserts  One client's synced batches of random existing keys, against DuckDB and a PostgreSQL started for it.
  latency  From producing one message until a query sees its row, against until a bare consumer has it.
  queries  The queries alone, and while the lines are upserted again at a quarter of the rate of ingest.

Exits 1 on any wrong answer. A missed goal is only printed.
"""

import contextlib
import math
import os
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import upserts
from crimes import BATCH_ROWS, Crimes
from harness.answers import Row, check
from harness.bench import Bench, options
from harness.kafka import Kafka, add_broker_option, applied, await_applied
from harness.report import verdict
from harness.servers import Connection, command, millrace, url
from harness.tools import percentile, scratch, timed

PARTS = ("ingest", "upserts", "latency", "queries")
PINGS, WARM_UP_PINGS = 1000, 100
QUERY_SECONDS = 20


@dataclass
class Streams(Kafka):
    binary: Path
    crimes: Crimes
    scale: float


def percentiles(seconds: list[float]) -> str:
    return "".join(f"{percentile(seconds, percent) * 1000:9.1f} ms" for percent in (50, 99))


def ingest(bench: Streams, runs: int) -> float:
    """Return the top rate of a subscription. Each side's fastest run counts."""
    crimes, from_file, from_kafka = bench.crimes, math.inf, math.inf
    rows = int(crimes.answer("SELECT count(*) FROM crimes")[0][0])
    with bench.topic() as topic:
        bench.traffic(topic, "send", crimes.lines)
        for _ in range(runs):
            os.sync()
            with scratch() as data:
                crimes.create(bench.binary, data)
                from_file = min(from_file, timed(partial(command, bench.binary, "load", data, "crimes", crimes.lines))[0])
                with millrace(bench.binary, data) as db:
                    crimes.check("the load", db)
            with scratch() as data, millrace(bench.binary, data) as db:
                db.execute(crimes.schema)
                start = time.perf_counter()
                bench.subscribe(db, topic, "crimes")
                await_applied(db, rows)
                from_kafka = min(from_kafka, time.perf_counter() - start)
                crimes.check("the subscription", db)
    print(f"\n{f'{rows:,} lines of JSON':<28}{'time':>10}{'rows/s':>12}")
    for name, seconds in ("from a file", from_file), ("from Kafka", from_kafka):
        print(f"{name:<28}{seconds:8.2f} s{rows / seconds:12,.0f}")
    ratio = from_file / from_kafka
    print(f"Kafka has {ratio:.2f} of the file's rate; goal 0.5: {verdict(ratio >= 0.5)}")
    return rows / from_kafka


def race_upserts(bench: Streams, peer_seconds: float) -> None:
    crimes = bench.crimes
    print(f"\n{f'upserts, {BATCH_ROWS:,} a batch':<28}{'batches':>8}{'rows/s':>12}{'p50':>12}{'p99':>12}{'Millrace':>10}")

    def run(name: str, start: contextlib.AbstractContextManager[upserts.Target], limit: float) -> float:
        with start as target:
            os.sync()
            seconds = upserts.time_batches(crimes, name, target, limit)
        rate = BATCH_ROWS / statistics.mean(seconds)
        print(f"{name:<28}{len(seconds):8}{rate:12,.0f}{percentiles(seconds)}", end="")
        return rate

    with scratch() as data:
        ours = run("Millrace COPY", upserts.into_millrace(crimes, data, bench.binary), math.inf)
    print()
    with scratch() as data:
        for name, start, goal in (
            ("DuckDB INSERT OR REPLACE", upserts.into_duckdb(crimes, data, upserts.DUCKDB_REPLACE), 20),
            ("DuckDB DELETE, INSERT", upserts.into_duckdb(crimes, data, upserts.DUCKDB_DELETE_INSERT), None),
            ("PostgreSQL ON CONFLICT", upserts.into_postgres(crimes), 5),
        ):
            ratio = ours / run(name, start, peer_seconds)
            print(f"{ratio:9.1f}x" + (f"  goal {goal}x: {verdict(ratio >= goal)}" if goal else ""))
    print(f"A peer with fewer batches than Millrace was stopped after {peer_seconds:g} s.")


def latency(bench: Streams) -> None:
    count = WARM_UP_PINGS + max(100, round(PINGS * bench.scale))
    with bench.topic() as topic:
        bare = bench.traffic(topic, "ping", count)
    with bench.topic() as topic, scratch() as data, millrace(bench.binary, data) as db:
        db.execute("CREATE TABLE pings (id bigint PRIMARY KEY)")
        bench.subscribe(db, topic, "pings")
        ours = bench.traffic(topic, "ping", count, url(db))
        await_applied(db, count)
    print(f"\n{f'{count - WARM_UP_PINGS:,} single messages':<28}{'p50':>12}{'p99':>12}")
    for name, lines in ("until a consumer has it", bare), ("until a query sees it", ours):
        print(f"{name:<28}{percentiles([float(line) for line in lines.split()[WARM_UP_PINGS:]])}")


def time_queries(bench: Streams, db: Connection, answers: dict[str, list[Row]]) -> dict[str, float]:
    """Return the mean time of each query, which unlike the median shows every flush and compaction."""
    seconds: dict[str, list[float]] = {name: [] for name in answers}
    end = time.perf_counter() + max(3, QUERY_SECONDS * bench.scale)
    while time.perf_counter() < end:
        for name, sql in bench.crimes.queries.items():
            start = time.perf_counter()
            result = db.execute(sql)
            seconds[name].append(time.perf_counter() - start)
            check("Millrace", sql, result.fetchall(), answers[name])
    return {name: statistics.mean(times[1:] or times) for name, times in seconds.items()}


@contextlib.contextmanager
def producing(bench: Streams, topic: str, rate: float) -> Iterator[subprocess.Popen[bytes]]:
    command = bench.command(topic, "stream", bench.crimes.lines, rate)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as producer:
        time.sleep(2)
        yield producer


def queries(bench: Streams, rate: float) -> None:
    """The stream replaces rows with their equals, so every answer can be checked while it runs.

    The producer and the broker share the cores with the server, so their part is measured too: on a topic that nobody reads.
    """
    crimes = bench.crimes
    answers = {name: crimes.answer(sql) for name, sql in crimes.queries.items()}
    with bench.topic() as topic, scratch() as data:
        crimes.load(bench.binary, data)
        with millrace(bench.binary, data) as db:
            os.sync()
            alone = time_queries(bench, db, answers)
            with bench.topic() as unread, producing(bench, unread, rate) as producer:
                beside_kafka = time_queries(bench, db, answers)
                producer.communicate()
            os.sync()
            bench.subscribe(db, topic, "crimes")
            with producing(bench, topic, rate) as producer:
                before, start = applied(db), time.perf_counter()
                streaming = time_queries(bench, db, answers)
                reached = (applied(db) - before) / (time.perf_counter() - start)
                await_applied(db, int(producer.communicate()[0]))
            crimes.check("the subscription", db)
    print(f"\n{'query':<28}{'alone':>12}{'Kafka busy':>12}{'streaming':>12}{'ratio':>8}")
    ratios = {name: streaming[name] / alone[name] for name in answers}
    for name, ratio in ratios.items():
        times = "".join(f"{side[name] * 1000:9.1f} ms" for side in (alone, beside_kafka, streaming))
        print(f"{name:<28}{times}{ratio:8.2f}")
    mean, worst = statistics.geometric_mean(ratios.values()), max(ratios.values())
    of_kafka = statistics.geometric_mean(beside_kafka[name] / alone[name] for name in answers)
    print(f"The stream was to run at {rate:,.0f} rows/s, and ran at {reached:,.0f}: {verdict(reached >= 0.95 * rate)}")
    print(f"goal 2x slower at most: geometric mean {mean:.2f}, {verdict(mean <= 2)}; worst {worst:.2f}, {verdict(worst <= 2)}")
    print(f"The producer and the broker alone make the queries {of_kafka:.2f}x slower.")


def main() -> None:
    parser = options(__doc__, runs=2, parts=PARTS)
    add_broker_option(parser)
    parser.add_argument("--peer-seconds", type=float, default=60, help="a peer gets no further batch after so long")
    parser.add_argument("--top-rate", type=float, help="for queries without ingest, in rows a second")
    args = parser.parse_args()
    if set(args.only) != {"upserts"} and not args.kafka:
        parser.error("name a broker with --kafka")

    common = Bench.of(args)
    bench = Streams(args.kafka, common.binary, Crimes.prepare(common), args.scale)
    top_rate = args.top_rate
    if "ingest" in args.only or ("queries" in args.only and not top_rate):
        top_rate = ingest(bench, args.runs)
    if "upserts" in args.only:
        race_upserts(bench, args.peer_seconds)
    if "latency" in args.only:
        latency(bench)
    if "queries" in args.only:
        queries(bench, top_rate / 4)


if __name__ == "__main__":
    main()
