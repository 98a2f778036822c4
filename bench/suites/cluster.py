"""Two nodes against one, and what travels between them."""

import contextlib
import re
import statistics
from collections.abc import Callable
from functools import partial

from harness import lineup, servers
from harness.answers import WrongAnswer
from harness.bench import Absent, Bench
from harness.engine_cluster import Cluster, nodes, require_services
from harness.engine_duckdb import DuckDB
from harness.race import race
from harness.report import Goal, Report, Table, duration, times
from harness.servers import Connection
from harness.tools import cores, scratch, timed
from harness.workload import Workload
from suites.dashboards import WORKLOADS

TITLE = "A cluster"
METHOD = """
Two clusters of 16 shards take turns on the dashboard queries: one node pinned to a core, and two nodes pinned to a core each.
Kafka, etcd, S3 and the client share those cores. A query counts as scan-bound if, by `EXPLAIN ANALYZE`, it examines at least half
of its table and the nodes hand on less than one row for each hundred. Bytes are those of the rows that the asking node received.
The fixed costs are medians on the two nodes, beside those of a server without a cluster that has both cores.

Every query waits for Kafka's end offsets, and on two nodes for two calls as well, which a second node cannot halve. Nor does it
share the last merge. That weighs most on queries of a few milliseconds, so the crimes are also raced at ten times their size.
"""
GOAL = 1.6
ROWS = (400_000, 4_000_000)
GROUPS = (10, 1000)
COPIED_ROWS = 10_000
REPEATS_PER_RUN = 8
LOADED = "crimes"
FACTOR = 10


def figures(db: Connection, sql: str, step: str, name: str) -> int:
    """Add up one figure over the steps of a kind."""
    lines = [str(line) for (line,) in db.execute(f"EXPLAIN ANALYZE {sql}")]
    return sum(int(found[1]) for line in lines if (found := re.search(rf"{step} .*?\b{name}=(\d+)", line)))


def is_scan_bound(cluster: Cluster, query: str) -> bool:
    db, sql = cluster.server.db, cluster.sql(query)
    rows = figures(db, f"SELECT count(*) FROM {cluster.table}", "Scan on", "rows")
    return 2 * figures(db, sql, "Scan on", "examined") >= rows > 100 * figures(db, sql, "Gather", "rows")


def measure(bench: Bench, workload: Workload) -> tuple[dict[str, tuple[float, float, bool]], float]:
    """Return each query's seconds on one node and on two, and whether it is scan-bound; and the seconds of the load on two."""
    with contextlib.ExitStack() as stack:
        judge = stack.enter_context(lineup.kept(bench, DuckDB(workload)))
        one, two = (Cluster(workload, bench.binary, stack.enter_context(nodes(bench.binary, count))) for count in (1, 2))
        one.fill()
        load = timed(two.fill)[0]
        bench.settle()
        raced = {query: race([one, two], judge, query, bench.runs) for query in workload.queries}
        return {query: (alone.seconds, both.seconds, is_scan_bound(two, query)) for query, (alone, both) in raced.items()}, load


def fixed_costs(db: Connection, repeats: int) -> dict[str, float]:
    db.execute("CREATE TABLE kept (id bigint PRIMARY KEY, n bigint); CREATE TABLE empty (n bigint)")
    csv = "".join(f"{i},{i}\n" for i in range(COPIED_ROWS)).encode()

    def expect(sql: str, want: int) -> None:
        if (got := db.execute(sql).fetchall()) != [(want,)]:
            raise WrongAnswer(f"{sql} gave {got}")

    steps: dict[str, Callable[[int], object]] = {
        f"Upsert of {COPIED_ROWS:,} rows by `COPY`": lambda _: servers.copy(db, "kept", csv),
        "One-row `INSERT`": lambda i: db.execute(f"INSERT INTO kept VALUES ({COPIED_ROWS + i}, 0)"),
        "Look-up by key": lambda i: expect(f"SELECT n FROM kept WHERE id = {i}", i),
        "Aggregate of an empty table": lambda _: expect("SELECT count(*) FROM empty", 0),
        "`CREATE TABLE`": lambda i: db.execute(f"CREATE TABLE made{i} (n bigint)"),
    }
    costs = {name: statistics.median(timed(partial(step, i))[0] for i in range(repeats)) for name, step in steps.items()}
    expect("SELECT count(*) FROM kept", COPIED_ROWS + repeats)
    return costs


def costs_table(bench: Bench, cluster_load: float) -> Table:
    repeats, workload = REPEATS_PER_RUN * bench.runs, bench.workload(LOADED)
    with scratch() as folder, servers.serve(bench.binary, folder) as server:
        alone = fixed_costs(server.db, repeats)
        load = timed(Cluster(workload, bench.binary, server).fill)[0]
    with nodes(bench.binary, 2) as server:
        spread = fixed_costs(server.db, repeats)
    rows = [[name, duration(alone[name]), duration(spread[name])] for name in alone]
    rows.append([f"CSV load of `{LOADED}` through one address, and a checkpoint", duration(load), duration(cluster_load)])
    return Table(["Fixed cost", "One machine", "Two nodes"], rows)


def traffic(bench: Bench) -> tuple[Goal, Table]:
    received, sizes = {}, [max(int(rows * bench.scale), 20 * GROUPS[-1]) for rows in ROWS]
    with nodes(bench.binary, 2) as server:
        for size, rows in enumerate(sizes):
            server.db.execute(f"CREATE TABLE t{size} AS SELECT n FROM generate_series(1, {rows}) n")
            for groups in GROUPS:
                sql = f"SELECT n % {groups}, count(*), sum(n) FROM t{size} GROUP BY 1"
                answer = server.db.execute(f"SELECT count(*), sum(sum) FROM ({sql}) g").fetchone()
                if answer != (groups, rows * (rows + 1) // 2):
                    raise WrongAnswer(f"{sql} gave groups and a total of {answer}")
                received[size, groups] = figures(server.db, sql, "Gather", "bytes")
    growth = max(received[1, groups] / received[0, groups] for groups in GROUPS)
    measured = f"{times(growth)} for {sizes[1] / sizes[0]:.0f}x the rows"
    goal = Goal("Bytes between nodes", "grow with groups, not rows", measured, growth < 1.1)
    cells = [[f"{rows:,}", *(f"{received[size, groups]:,}" for groups in GROUPS)] for size, rows in enumerate(sizes)]
    return goal, Table(["Rows", *(f"Bytes for {groups:,} groups" for groups in GROUPS)], cells)


def gains_of(title: str, queries: dict[str, tuple[float, float, bool]]) -> tuple[Goal, Table]:
    rows = [
        [f"`{query}`", "yes" if bound else "no", duration(one), duration(two), times(one / two)]
        for query, (one, two, bound) in queries.items()
    ]
    gains = [one / two for one, two, _ in queries.values()]
    # Small tables have too many groups for their rows.
    gain = statistics.geometric_mean([one / two for one, two, bound in queries.values() if bound] or gains)
    rows.append(["Geometric mean", "yes", "", "", times(gain)])
    rows.append(["Geometric mean", "all", "", "", times(statistics.geometric_mean(gains))])
    goal = Goal(f"Two nodes against one, scan-bound: {title}", f"{GOAL}x", times(gain), gain >= GOAL)
    return goal, Table([title.capitalize(), "Scan-bound", "One node", "Two nodes", "Gain"], rows)


def run(bench: Bench) -> Report:
    require_services()
    if len(cores()) < 2:
        raise Absent("there is only one core")
    queries: dict[str, tuple[float, float, bool]] = {}
    loads = {}
    for name in WORKLOADS:
        measured, loads[name] = measure(bench, bench.workload(name))
        queries |= measured
    larger, _ = measure(bench, bench.workload(LOADED, times=FACTOR))
    parts = [gains_of("dashboard queries", queries), gains_of(f"ten times the {LOADED}", larger), traffic(bench)]
    return Report([goal for goal, _ in parts], [*(table for _, table in parts), costs_table(bench, loads[LOADED])])
