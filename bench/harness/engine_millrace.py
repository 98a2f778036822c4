"""Millrace in a race: its command line loads, and a server answers over the wire."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from harness import servers
from harness.answers import Row
from harness.engine import Engine, freeze, thawed
from harness.tools import cores, disk_bytes, pinned, timed
from harness.workload import Workload, statements


class Millrace(Engine):
    name = "Millrace"
    sketch_limit = 0.02

    def __init__(self, workload: Workload, binary: Path) -> None:
        super().__init__(workload)
        self.binary, self.cores, self.table = binary, cores(), workload.files[0].stem
        keyed = workload.schema != workload.keyless_schema
        # An upsert of one row as it is: no answer could be kept across it.
        self.prelude = f"INSERT INTO {self.table} SELECT * FROM {self.table} LIMIT 1" if keyed else "SELECT 1"

    def load(self, folder: Path) -> float:
        return timed(lambda: servers.load(self.binary, folder, self.workload.schema, self.workload.files))[0]

    @contextlib.contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        with servers.serve(self.binary, folder) as self.server:
            self.folder = folder
            freeze(self.server.pid)
            yield

    def stored_bytes(self) -> int:
        return disk_bytes(self.folder)

    def churn(self, resent: Path) -> None:
        with thawed(self.server.pid):
            servers.copy(self.server.db, self.table, resent, ", HEADER")
            for sql in statements(self.workload.churn):
                self.server.db.execute(sql)

    def turn(self, sql: str) -> tuple[float, list[Row]]:
        with pinned(self.cores), thawed(self.server.pid):
            self.server.db.execute(self.prelude)
            return timed(lambda: self.server.db.execute(sql).fetchall())
