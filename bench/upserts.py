"""The upserts of bench/streams.py: the same synced batches through each database's best ordinary way."""

import contextlib
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from crimes import Crimes
from harness.servers import copy, millrace, postgres
from harness.tools import duck, timed

# Table, index and all of the run's WAL fit, so PostgreSQL neither reads from disk nor checkpoints while it is timed.
POSTGRES_SETTINGS = {
    "fsync": "on",
    "synchronous_commit": "on",
    "shared_buffers": "3GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    "temp_buffers": "64MB",
    "work_mem": "64MB",
    "jit": "off",
}

DUCKDB_REPLACE = "INSERT OR REPLACE INTO crimes FROM {batch}"
DUCKDB_DELETE_INSERT = (
    "BEGIN; DELETE FROM crimes WHERE id IN (SELECT id FROM {batch}); INSERT INTO crimes FROM {batch}; COMMIT"
)

# A loaded database, and the function that commits the batch with a given number to it.
Target = tuple[Any, Callable[[int], object]]


@contextlib.contextmanager
def into_millrace(crimes: Crimes, scratch: Path, binary: Path) -> Iterator[Target]:
    """The first batch also pays for building the key index."""
    batches = [file.read_bytes() for file in crimes.batches]
    crimes.load(binary, scratch)
    with millrace(binary, scratch) as db:
        yield db, lambda n: copy(db, "crimes", batches[n])


@contextlib.contextmanager
def into_duckdb(crimes: Crimes, scratch: Path, statement: str) -> Iterator[Target]:
    """DuckDB runs in this process, and has each batch parsed already, in a table in memory."""
    with duck(shutil.copy(crimes.duckdb, scratch)) as db:
        db.execute("SET checkpoint_threshold = '16GB'")  # as for PostgreSQL; its WAL is synced all the same
        for n in range(len(crimes.batches)):
            db.execute(f"CREATE TEMP TABLE batch_{n} AS SELECT * EXCLUDE (batch) FROM upserts WHERE batch = {n}")
        yield db, lambda n: db.execute(statement.format(batch=f"batch_{n}"))


@contextlib.contextmanager
def into_postgres(crimes: Crimes) -> Iterator[Target]:
    """COPY cannot upsert there, so a batch passes through a temporary table."""
    batches = [file.read_bytes() for file in crimes.batches]
    with postgres(POSTGRES_SETTINGS) as db:
        with db.transaction():
            db.execute(crimes.schema)
            copy(db, "crimes", crimes.csv, ", FREEZE")
        db.execute("ANALYZE crimes; CHECKPOINT; CREATE TEMP TABLE batch (LIKE crimes) ON COMMIT DELETE ROWS")
        columns = [column.name for column in db.execute("TABLE batch").description or []]
        assignments = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "id")

        def upsert(n: int) -> None:
            with db.transaction():
                copy(db, "batch", batches[n])
                db.execute(f"INSERT INTO crimes TABLE batch ORDER BY id ON CONFLICT (id) DO UPDATE SET {assignments}")

        yield db, upsert


def time_batches(crimes: Crimes, name: str, target: Target, limit: float) -> list[float]:
    """Return the seconds of each batch. None starts after the limit."""
    (connection, upsert), seconds = target, list[float]()
    for n in range(len(crimes.batches)):
        seconds.append(timed(partial(upsert, n))[0])
        if sum(seconds) > limit:
            break
    crimes.check(name, connection, len(seconds))
    return seconds
