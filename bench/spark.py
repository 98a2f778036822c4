#!/usr/bin/env python3
"""Race Spark's reads of the crimes table: from Millrace through its source, and from PostgreSQL through JDBC.

    .ci/services install && eval "$(.ci/services env)" && pip install ./python
    bench/spark.py [--scale 0.1]

First all readers must agree on a hash of every value of every row. Then they take turns in one
local session: each loads a new DataFrame and writes all of it to Spark's noop sink. JDBC reads ranges of the primary
key, and its best setting counts. JAVA_TOOL_OPTIONS reaches Spark's JVM.

Exits 1 on any wrong answer. A missed goal is only printed.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

from pyspark.sql import DataFrame, SparkSession

from crimes import Crimes
from harness.bench import Bench, options
from harness.report import verdict
from harness.servers import Connection, copy, postgres, serve
from harness.tools import cores, scratch

CORES = len(cores())
GOAL = 3
OURS = "Millrace, its source"
PEER = "PostgreSQL, JDBC"
FETCH_ROWS = 10_000
CHECKSUM = "count(*)", "sum(xxhash64(*) >> 24)"


def by_source(spark: SparkSession, url: str) -> DataFrame:
    return spark.read.format("millrace").load(url=url, table="crimes")


def by_jdbc(spark: SparkSession, db: Connection, predicates: list[str], binary: bool) -> DataFrame:
    properties = {"user": db.info.user, "fetchsize": str(FETCH_ROWS), "preferTimestampNTZ": "true"}
    if binary:
        properties["prepareThreshold"] = "-1"
    url = f"jdbc:postgresql://{db.info.host}:{db.info.port}/{db.info.dbname}"
    return spark.read.jdbc(url, "crimes", predicates=predicates, properties=properties)


def key_ranges(db: Connection, count: int) -> list[str]:
    """Each holds equally many rows."""
    sql = "SELECT min(id), max(id) FROM (SELECT id, ntile(%s) OVER (ORDER BY id) AS part FROM crimes) GROUP BY part"
    return [f"id BETWEEN {first} AND {last}" for first, last in db.execute(sql, [count])]


def race(readers: dict[str, Callable[[], DataFrame]], runs: int) -> dict[str, float]:
    """Return each reader's median seconds. The first turn only warms up."""
    seconds: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(1 + runs):
        for name, read in readers.items():
            start = time.perf_counter()
            read().write.format("noop").save(mode="append")
            seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}


def checked_rows(readers: dict[str, Callable[[], DataFrame]]) -> int:
    answers = {name: read().selectExpr(*CHECKSUM).collect()[0] for name, read in readers.items()}
    if len(set(answers.values())) != 1:
        sys.exit(f"the readers disagree: {answers}")
    return int(answers[OURS][0])


def session(driver: str) -> SparkSession:
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master(f"local[{CORES}]").config("spark.driver.extraClassPath", driver)
    builder = builder.config(map={"spark.ui.enabled": False, "spark.ui.showConsoleProgress": False, "spark.driver.memory": "4g"})
    return builder.getOrCreate()


def main() -> None:
    parser = options(__doc__, runs=3)
    parser.add_argument("--pgjdbc", default=os.environ.get("MILLRACE_TEST_PGJDBC"), metavar="JAR")
    args = parser.parse_args()
    if not args.pgjdbc:
        parser.error("name PostgreSQL's JDBC driver with --pgjdbc")

    bench = Bench.of(args)
    crimes = Crimes.prepare(bench)
    with scratch() as data:
        crimes.load(bench.binary, data)
        with (
            serve(bench.binary, data) as server,
            postgres({"shared_buffers": "2GB", "max_wal_size": "4GB"}) as theirs,
            session(args.pgjdbc) as spark,
        ):
            ours = server.db
            theirs.execute(crimes.schema)
            copy(theirs, "crimes", crimes.csv)
            theirs.execute("VACUUM (FREEZE, ANALYZE) crimes")
            for name, db in (("Millrace", ours), ("PostgreSQL", theirs)):
                db.execute("CHECKPOINT")
                crimes.check(name, db)
            os.sync()

            readers: dict[str, Callable[[], DataFrame]] = {OURS: partial(by_source, spark, server.http)}
            for parts, binary in ((CORES, False), (CORES, True), (4 * CORES, True)):
                name = f"{PEER}, {parts} ranges, {'binary' if binary else 'text'}"
                readers[name] = partial(by_jdbc, spark, theirs, key_ranges(theirs, parts), binary)
            splits = [predicate for (predicate,) in ours.execute("SELECT predicate FROM millrace.splits(%s)", [CORES])]
            readers[f"Millrace, JDBC, {CORES} splits, binary"] = partial(by_jdbc, spark, ours, splits, True)
            print(f"Spark reads {checked_rows(readers):,} rows", flush=True)
            seconds = race(readers, args.runs)

    for name, taken in seconds.items():
        print(f"{name:<40}{taken:8.2f} s")
    ratio = min(taken for name, taken in seconds.items() if name.startswith(PEER)) / seconds[OURS]
    print(f"The source is {ratio:.2f}x as fast as the best from PostgreSQL; goal {GOAL}x: {verdict(ratio >= GOAL)}")


if __name__ == "__main__":
    main()
