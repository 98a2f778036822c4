"""DuckDB in a race. It runs in this process, and does nothing between its turns."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from harness.answers import Row
from harness.engine import Engine
from harness.tools import cores, disk_bytes, duck, pinned, timed
from harness.workload import Workload

FILE = "data.duckdb"


class DuckDB(Engine):
    name = "DuckDB"

    def __init__(self, workload: Workload, keyed: bool = False) -> None:
        super().__init__(workload)
        self.schema, self.cores = workload.schema if keyed else workload.keyless_schema, cores()

    def load(self, folder: Path) -> float:
        def fill() -> None:
            with duck(folder / FILE) as db:
                db.execute(f"SET threads = {len(self.cores)}; {self.schema}")
                for file in self.workload.files:
                    db.execute(f"COPY {file.stem} FROM '{file}' (HEADER)")
                db.execute("CHECKPOINT")

        return timed(fill)[0]

    @contextlib.contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        with duck(folder / FILE) as self.db:
            self.folder = folder
            self.db.execute(f"SET threads = {len(self.cores)}")
            yield

    def stored_bytes(self) -> int:
        return disk_bytes(self.folder)

    def churn(self, resent: Path) -> None:
        """Without a key it cannot upsert, so it is spared the rows that change nothing."""
        self.db.execute(self.workload.churn)
        self.db.execute("CHECKPOINT")

    def turn(self, sql: str) -> tuple[float, list[Row]]:
        with pinned(self.cores):
            self.db.execute("SELECT 1").fetchall()
            return timed(lambda: self.db.execute(sql).fetchall())
