"""The format "millrace" for Spark: a batch source, and a sink for batches and for Structured Streaming."""

import csv
import math
import mmap
import tempfile
import uuid
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql.datasource import (
    DataSource,
    DataSourceArrowWriter,
    DataSourceReader,
    DataSourceStreamArrowWriter,
    InputPartition,
    WriterCommitMessage,
)
from pyspark.sql.types import StructType

from millrace import _spark_types
from millrace._load import Load
from millrace._scan import Scan
from millrace._server import Server

__all__ = ["MillraceDataSource"]

# A source is not told how many cores there are, so a table of middling size gets several splits that are smaller.
ROWS_PER_SPLIT = 1_000_000
ROWS_PER_SMALL_SPLIT = 100_000
SMALL_SPLITS = 8

COMMON_OPTIONS = ("url", "password", "table")
READ_OPTIONS = ("columns", "where", "splits", "snapshot", "expiry", "direct")
LOAD_OPTIONS = ("create", "key", "evolve", "on_error")  # passed on as they are
STREAM_OPTIONS = ("checkpointlocation", "queryname")  # Spark's own


class MillraceDataSource(DataSource):
    """Spark finds this by itself if the package is installed. Otherwise pass it to spark.dataSource.register."""

    def __init__(self, options: MutableMapping[str, str]) -> None:
        super().__init__(options)
        for name in ("url", "table"):
            if not options.get(name):
                raise ValueError(f"the option {name} is required")
        self._server = Server(options["url"], options.get("password"))
        self._started: Scan | None = None

    @classmethod
    def name(cls) -> str:
        return "millrace"

    def schema(self) -> StructType:
        return _spark_types.to_spark(self._scan().columns)

    def reader(self, schema: StructType) -> "Reader":
        scan = self._scan(schema.names)
        return Reader(scan, _spark_types.casts(scan.columns, schema), _spark_types.to_arrow(schema))

    def writer(self, schema: StructType, overwrite: bool) -> "Writer":
        self._allow("request_id", *LOAD_OPTIONS)
        return Writer(self._load(schema, overwrite), self.options.get("request_id") or str(uuid.uuid4()))

    def streamWriter(self, schema: StructType, overwrite: bool) -> "StreamWriter":
        self._allow(*LOAD_OPTIONS, *STREAM_OPTIONS)
        return StreamWriter(self._load(schema, overwrite))

    def _allow(self, *names: str) -> None:
        known = COMMON_OPTIONS + names
        if unknown := sorted(set(self.options) - set(known)):
            raise ValueError(f"unknown option {unknown[0]}: the options here are {', '.join(known)}")

    def _scan(self, columns: list[str] | None = None) -> Scan:
        """Start the scan once, so that the schema and every task's rows come from one snapshot."""
        if self._started is None:
            self._allow(*READ_OPTIONS)
            option = self.options.get
            if listed := option("columns"):
                columns = next(csv.reader([listed], skipinitialspace=True))
            self._started = Scan.start(
                self._server,
                self.options["table"],
                self._splits(),
                columns,
                option("where"),
                option("snapshot"),
                option("expiry"),
                self._direct(),
            )
        return self._started

    def _direct(self) -> bool:
        given = self.options.get("direct", "true").lower()
        if given not in ("true", "false"):
            raise ValueError(f"direct must be true or false, not {given!r}")
        return given == "true"

    def _splits(self) -> int:
        if given := self.options.get("splits"):
            if not given.isdecimal():
                raise ValueError(f"splits must be a positive whole number, not {given!r}")
            return int(given)
        sql = "SELECT reltuples FROM pg_catalog.pg_class WHERE oid = $1::regclass"
        [[rows]] = self._server.sql(sql, self.options["table"], snapshot=self.options.get("snapshot"))
        return max(1, math.ceil(rows / ROWS_PER_SPLIT), min(SMALL_SPLITS, math.ceil(rows / ROWS_PER_SMALL_SPLIT)))

    def _load(self, schema: StructType, overwrite: bool) -> Load:
        if overwrite:
            raise ValueError("Millrace upserts and does not overwrite: use the mode append, after a TRUNCATE if you need one")
        _spark_types.check_writable(schema)
        options = {name: self.options[name] for name in LOAD_OPTIONS if name in self.options}
        return Load.prepare(self._server, self.options["table"], _spark_types.to_arrow(schema), options)


@dataclass
class Reader(DataSourceReader):
    scan: Scan
    casts: dict[str, str]
    schema: pa.Schema

    def partitions(self) -> list[InputPartition]:
        return [InputPartition(split) for split in zip(self.scan.tokens, self.scan.nodes, strict=True)]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        # Through a file, so that a broken transfer can start over and a slow task keeps no connection waiting.
        token, nodes = partition.value
        with tempfile.TemporaryFile() as file:
            self.scan.server.arrow(self.scan.query(token, self.casts), file, nodes)
            stream = pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        for batch in pa.ipc.open_stream(stream):
            yield batch.cast(self.schema)


@dataclass
class Writer(DataSourceArrowWriter):
    load: Load
    request: str

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        self.load.write(self.request, _task().partitionId(), iterator)
        return WriterCommitMessage()


@dataclass
class StreamWriter(DataSourceStreamArrowWriter):
    load: Load

    def write(self, iterator: Iterator[pa.RecordBatch]) -> WriterCommitMessage:
        # The checkpoint keeps both, so a batch that runs again after a restart is the same request.
        stream, batch = map(_task().getLocalProperty, ("sql.streaming.queryId", "streaming.sql.batchId"))
        if not stream or not batch:
            raise RuntimeError("Spark did not tell the task its query and micro-batch, so a retry could double rows")
        return Writer(self.load, f"{stream}/{batch}").write(iterator)


def _task() -> TaskContext:
    task = TaskContext.get()
    if task is None:
        raise RuntimeError("a writer runs only in a Spark task")
    return task
