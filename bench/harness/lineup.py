"""Gets databases ready to race on a workload."""

import contextlib
import itertools
import shutil
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from harness.bench import Bench
from harness.engine import Engine
from harness.engine_clickhouse import ClickHouse
from harness.engine_duckdb import DuckDB
from harness.engine_millrace import Millrace
from harness.tools import cached, digest, scratch
from harness.workload import Workload

RESENT_ROWS = 200_000


@contextlib.contextmanager
def fresh(engine: Engine) -> Iterator[Engine]:
    with scratch() as folder:
        engine.load(folder)
        with engine.opened(folder):
            yield engine


@contextlib.contextmanager
def copied(engine: Engine, origin: Path) -> Iterator[Engine]:
    with scratch() as folder, engine.opened(shutil.copytree(origin, folder / "copy")):
        yield engine


def stored(bench: Bench, peer: DuckDB | ClickHouse) -> Path:
    """A peer's database that nothing changes is loaded once, and serves later runs too."""
    identity = digest(peer.schema, version("duckdb" if isinstance(peer, DuckDB) else "chdb-core"))
    return cached(bench.cache / f"{peer.name.lower()}-{peer.workload.folder.name}-{identity}", peer.load)


@contextlib.contextmanager
def kept(bench: Bench, peer: DuckDB | ClickHouse) -> Iterator[Engine]:
    with peer.opened(stored(bench, peer)):
        yield peer


@contextlib.contextmanager
def loaded(bench: Bench, workload: Workload) -> Iterator[list[Engine]]:
    """Yield Millrace, DuckDB, and ClickHouse if the workload has a schema for it."""
    with contextlib.ExitStack() as stack:
        starts = [fresh(Millrace(workload, bench.binary)), kept(bench, DuckDB(workload))]
        if workload.dialect(ClickHouse.name):
            starts.append(kept(bench, ClickHouse(workload)))
        engines = [stack.enter_context(start) for start in starts]
        bench.settle()
        yield engines


@contextlib.contextmanager
def churned(bench: Bench, workload: Workload) -> Iterator[list[Engine]]:
    """Yield all three, each frozen since the moment that its last change was acknowledged."""
    with contextlib.ExitStack() as stack, workload.files[0].open("rb") as file:
        resent = stack.enter_context(scratch()) / "resent.csv"
        resent.write_bytes(b"".join(itertools.islice(file, 1 + int(RESENT_ROWS * bench.scale))))
        engines = [
            stack.enter_context(fresh(Millrace(workload, bench.binary))),
            stack.enter_context(copied(duckdb := DuckDB(workload), stored(bench, duckdb))),
            stack.enter_context(fresh(ClickHouse(workload, changing=True))),
        ]
        for engine in engines:
            engine.churn(resent)
        bench.settle()
        yield engines
