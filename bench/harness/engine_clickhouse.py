"""ClickHouse in a race. It merges in the background, so chdb runs in a process of its own, which can be frozen."""

import atexit
import contextlib
import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from harness.answers import Row, WrongAnswer
from harness.engine import Engine, thawed
from harness.tools import cores
from harness.workload import Workload, statements

# The condition cache is on by default. It remembers which granules a filter matched, which is part of a result.
SETTINGS = """
    SET use_query_cache = 0, use_query_condition_cache = 0, max_threads = {cores}, max_insert_threads = {cores},
        session_timezone = 'UTC', output_format_json_quote_64bit_integers = 0, output_format_json_quote_denormals = 1"""
CACHE_HITS = "SELECT event FROM system.events WHERE event IN ('QueryCacheHits', 'QueryConditionCacheHits') AND value > 0"
PARSERS: dict[str, Callable[[Any], Any]] = {
    "DateTime": datetime.fromisoformat,
    "Date": date.fromisoformat,
    "UUID": UUID,
    "Float": float,
}


@functools.cache
def worker() -> subprocess.Popen[str]:
    script = Path(__file__).with_name("chdb_worker.py")
    process = subprocess.Popen([sys.executable, "-P", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.kill)
    return process


def ask(**request: str) -> tuple[float, list[Row]]:
    process = worker()
    assert process.stdin and process.stdout
    print(json.dumps(request), file=process.stdin, flush=True)
    reply = json.loads(process.stdout.readline() or '{"error": "its process has ended"}')
    if "error" in reply:
        raise RuntimeError(f"ClickHouse failed: {reply['error']}")
    result = json.loads(reply["output"] or '{"meta": [], "data": []}')
    parsers = [next((p for name, p in PARSERS.items() if name in column["type"]), None) for column in result["meta"]]
    rows = [tuple(p(v) if p and v is not None else v for p, v in zip(parsers, row, strict=True)) for row in result["data"]]
    return reply["seconds"], rows


def run(script: str) -> float:
    return sum(ask(sql=sql)[0] for sql in statements(script))


def insert(table: str, file: Path) -> float:
    return run(f"INSERT INTO {table} FROM INFILE '{file}' FORMAT CSVWithNames")


class ClickHouse(Engine):
    name = "ClickHouse"

    def __init__(self, workload: Workload, changing: bool = False) -> None:
        super().__init__(workload)
        self.schema = self.dialect["changing_schema" if changing else "schema"]

    def load(self, folder: Path) -> float:
        """Afterwards, and off the clock, each table is merged into one part."""
        with self.opened(folder), thawed(worker().pid):
            seconds = run(self.schema) + sum(insert(file.stem, file) for file in self.workload.files)
            for file in self.workload.files:
                run(f"OPTIMIZE TABLE {file.stem} FINAL")
        return seconds

    @contextlib.contextmanager
    def opened(self, folder: Path) -> Iterator[None]:
        with thawed(worker().pid):
            ask(open=str(folder / "clickhouse"))
            run(SETTINGS.format(cores=len(cores())))
        try:
            yield
            if hits := self.turn(CACHE_HITS)[1]:
                raise WrongAnswer(f"ClickHouse answered from a cache: {hits}")
        finally:
            with thawed(worker().pid):
                ask(close="")

    def stored_bytes(self) -> int:
        return int(self.turn("SELECT sum(bytes_on_disk) FROM system.parts WHERE active")[1][0][0])

    def churn(self, resent: Path) -> None:
        with thawed(worker().pid):
            run("SET final = 1")  # as if each query said FINAL
            insert(self.workload.files[0].stem, resent)
            run(self.dialect["churn"])

    def turn(self, sql: str) -> tuple[float, list[Row]]:
        with thawed(worker().pid):
            run("SELECT 1")  # by then its threads have woken
            return ask(sql=sql)
