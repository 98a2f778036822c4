"""Many dashboard clients at once, and a short query beside long ones."""

import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

from psycopg.adapt import Transformer
from psycopg.pq import Format

from harness import answers, lineup
from harness.answers import Row
from harness.bench import Bench
from harness.engine_duckdb import DuckDB
from harness.report import Goal, Report, Table, duration, figure, times
from harness.servers import load, serve
from harness.tools import build, percentile, scratch

TITLE = "Many clients"
METHOD = """
`bench/dashboard`, a small Go client on the same cores, sends the queries of `crimes`. The clients share a fixed list of 1,024, so
that the mix is the same however many they are. The two counts take turns, and the median turn counts. Then one client sends a short
query with pauses of 5 ms, 400 times or for 10 seconds,
while others repeat a grouping into millions of groups. A query that waited for a long one to end would
take half as long as that on average; here 95 % are to take under a tenth.
"""
FEW, MANY = 2, 64
QUERIES = 1024
TURNS = 3
SHORT = "SELECT count(*) FROM crimes WHERE year = 2005 AND district = 11"
LONG = "SELECT count(*), max(n) FROM (SELECT block, occurred_at, count(*) AS n FROM crimes GROUP BY 1, 2) g"
SHORT_QUERIES = 400
LONG_CLIENTS = (0, 2, 8)
STUCK = 0.1  # of the long query's time alone


@dataclass
class Traffic:
    seconds: float
    latencies: list[float]

    @property
    def rate(self) -> float:
        return len(self.latencies) / self.seconds

    def percentiles(self) -> list[str]:
        return [duration(percentile(self.latencies, percent)) for percent in (50, 95, 99)]


@dataclass
class Clients:
    program: Path
    url: str
    right: dict[str, list[Row]]

    def send(self, queries: list[str], count: int, *flags: str) -> Traffic:
        """Send so many queries in all, and check each distinct answer."""
        outcome = json.loads(subprocess.check_output([self.program, f"-count={count}", *flags, self.url, *queries]))
        for answer in outcome["Answers"]:
            loaders = [Transformer().get_loader(oid, Format.TEXT) for oid in answer["Types"]]
            rows = [
                tuple(None if text is None else loader.load(text.encode()) for loader, text in zip(loaders, row, strict=True))
                for row in answer["Rows"] or []
            ]
            answers.check("Millrace", answer["SQL"], rows, self.right[answer["SQL"]])
        return Traffic(outcome["Seconds"], outcome["Latencies"])


def throughput(bench: Bench, clients: Clients, queries: list[str]) -> Report:
    count = max(2 * MANY, int(QUERIES * bench.scale))
    clients.send(queries, 2 * len(queries))
    turns = [[clients.send(queries, count, f"-clients={n}") for n in (FEW, MANY)] for _ in range(min(TURNS, bench.runs))]
    few, many = (sorted(side, key=lambda traffic: traffic.rate)[len(side) // 2] for side in zip(*turns, strict=True))
    rows = [[str(n), figure(traffic.rate), *traffic.percentiles()] for n, traffic in ((FEW, few), (MANY, many))]
    goal = Goal(f"{MANY} dashboard clients", f"1x the throughput of {FEW}", times(many.rate / few.rate), many.rate >= few.rate)
    return Report([goal], [Table(["Clients", "Queries a second", "p50", "p95", "p99"], rows)])


def latency(bench: Bench, clients: Clients) -> Report:
    long = statistics.median(clients.send([LONG], 3).latencies)
    count = max(5, int(SHORT_QUERIES * bench.scale))
    flags = "-pause=5ms", "-limit=10s", f"-beside={LONG}"
    beside = {n: clients.send([SHORT], count, f"-others={n}", *flags) for n in LONG_CLIENTS}
    worst = max(percentile(traffic.latencies, 95) for traffic in beside.values())
    measured = f"{duration(worst)}, beside ones of {duration(long)}"
    goal = Goal("A short query beside long ones", "p95 under a tenth of a long one", measured, worst < STUCK * long)
    rows = [[str(n), str(len(traffic.latencies)), *traffic.percentiles()] for n, traffic in beside.items()]
    return Report([goal], [Table([f"Clients with a query of {duration(long)}", "Short queries", "p50", "p95", "p99"], rows)])


def run(bench: Bench) -> Report:
    crimes = bench.workload("crimes")
    queries = list(crimes.queries.values())
    with lineup.kept(bench, DuckDB(crimes)) as judge:
        right = {sql: judge.turn(sql)[1] for sql in (*queries, SHORT, LONG)}
    with scratch() as data:
        load(bench.binary, data, crimes.schema, crimes.files)
        with serve(bench.binary, data) as server:
            clients = Clients(build("bench/dashboard"), server.url, right)
            bench.settle()
            first, second = throughput(bench, clients, queries), latency(bench, clients)
    return Report(first.goals + second.goals, first.tables + second.tables)
