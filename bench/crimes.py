"""The crimes workload as the stream benchmarks use it: its files, its queries and what a table of it should hold."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import answers
from harness.answers import Row
from harness.bench import Bench
from harness.servers import command, load
from harness.tools import cached, duck

BATCH_ROWS = 10_000
BATCHES = 300

# Every database computes this exactly, and each column of each row counts towards it together with the row's key.
FINGERPRINT = """
SELECT count(*), sum(id), sum((id % 9973) * (
    extract(epoch FROM occurred_at)::bigint % 100003 + length(block) + length(primary_type) + length(description)
    + coalesce(length(location), -1) + arrest::int + district + year
    + coalesce(floor(latitude * 4096)::int + floor(longitude * 4096)::int, -1)))
FROM crimes"""


@dataclass
class Crimes:
    schema: str
    queries: dict[str, str]
    folder: Path

    @staticmethod
    def prepare(bench: Bench) -> "Crimes":
        crimes = bench.workload("crimes")
        folder = bench.cache / f"streams-{crimes.folder.name}"
        cached(folder, lambda folder: write_files(folder, crimes.schema, crimes.files[0], bench.scale))
        return Crimes(crimes.schema, crimes.queries, folder)

    @property
    def csv(self) -> Path:
        return self.folder / "crimes.csv"

    @property
    def lines(self) -> Path:
        return self.folder / "crimes.jsonl"

    @property
    def duckdb(self) -> Path:
        """A database with the table crimes, and the table upserts of all batches."""
        return self.folder / "crimes.db"

    @property
    def batches(self) -> list[Path]:
        return sorted(self.folder.glob("batch-*.csv"))

    def answer(self, sql: str) -> list[Row]:
        with duck(self.duckdb, read_only=True) as db:
            return db.execute(sql).fetchall()

    def check(self, name: str, connection: Any, batches: int = 0) -> None:
        """Exit unless the table holds the file's rows with so many batches of upserts over them."""
        expected = f"""
            WITH latest AS (
                SELECT * EXCLUDE (batch) FROM upserts WHERE batch < {batches}
                QUALIFY batch = max(batch) OVER (PARTITION BY id)),
            crimes AS (FROM latest UNION ALL FROM main.crimes ANTI JOIN latest USING (id))
            {FINGERPRINT}"""
        answers.check(name, FINGERPRINT, connection.execute(FINGERPRINT).fetchall(), self.answer(expected))

    def create(self, binary: Path, data: Path) -> None:
        command(binary, "sql", data, "-c", self.schema)

    def load(self, binary: Path, data: Path) -> None:
        load(binary, data, self.schema, [self.lines])


def write_files(folder: Path, schema: str, file: Path, scale: float) -> None:
    """An upsert gives a random key the values of another random row. No batch has a key twice."""
    with duck(folder / "crimes.db") as db:
        db.execute(schema)
        [(rows,)] = db.execute(f"COPY crimes FROM '{file}' (HEADER)").fetchall()
        batches = max(1, round(BATCHES * scale))
        db.execute(f"COPY crimes TO '{folder}/crimes.csv' (HEADER false)")
        db.execute(f"COPY crimes TO '{folder}/crimes.jsonl'")
        db.execute(f"""
            CREATE TABLE upserts AS
            WITH drawn AS (
                SELECT batch, hash(i * {batches} + batch) % {rows} AS n, min(i) AS i
                FROM range({batches}) b(batch), range({BATCH_ROWS * 5 // 4}) r(i) GROUP BY 1, 2
                QUALIFY row_number() OVER (PARTITION BY batch ORDER BY min(i)) <= {BATCH_ROWS})
            SELECT batch, keys.id, donors.* EXCLUDE (id)
            FROM drawn JOIN crimes keys ON keys.rowid = n::bigint
                JOIN crimes donors ON donors.rowid = (hash(-1 - i * {batches} - batch) % {rows})::bigint
            ORDER BY batch, i""")
        for batch in range(batches):
            chosen = f"SELECT * EXCLUDE (batch) FROM upserts WHERE batch = {batch}"
            db.execute(f"COPY ({chosen}) TO '{folder}/batch-{batch:04}.csv' (HEADER false)")
