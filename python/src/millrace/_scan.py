"""Reads one snapshot of a table, split by split."""

import contextlib
import io
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pyarrow as pa

from millrace._server import Error, Server


@dataclass
class Scan:
    server: Server
    tokens: list[str]  # one for each split
    nodes: list[list[str]]  # likewise: the addresses in a cluster that hold it, the best first
    columns: pa.Schema

    @staticmethod
    def start(
        server: Server,
        table: str,
        splits: int,
        columns: Sequence[str] | None,
        where: str | None,
        snapshot: str | None,
        expiry: str | None = None,
        direct: bool = True,
    ) -> "Scan":
        if isinstance(columns, str) or (columns is not None and not columns):
            raise ValueError("columns must be a list of one or more names")
        call = "millrace.start_scan($1, $2, columns => $3, filter => $4, snapshot => $5, expiry => $6)"
        rows = server.sql(f"SELECT token, http_nodes FROM {call}", table, splits, columns, where, snapshot, expiry)
        tokens = [token for token, _ in rows]
        nodes: list[list[str]] = [held if direct and held else [] for _, held in rows]
        schema = _fetch(server, f"SELECT * FROM {_chunk(tokens[0])} LIMIT 0").schema
        return Scan(server, tokens, nodes, schema.remove(len(schema) - 1))  # less _token

    def query(self, token: str, casts: Mapping[str, str]) -> str:
        """Return the SQL that reads a split's columns, which are given by name, each with a cast or nothing."""
        aliases = {name: f"c{i}" for i, name in enumerate(self.columns.names)}  # one may be called _token too
        select = ", ".join(f"{aliases[name]}{cast} AS {_quoted(name)}" for name, cast in casts.items())
        return f"SELECT {select} FROM {_chunk(token)} AS chunk ({', '.join(aliases.values())})"

    def end(self) -> None:
        self.server.sql("CALL millrace.end_scan($1)", self.tokens[0])


def _chunk(token: str) -> str:
    return f"millrace.chunk('{token}')"  # a token needs no escaping


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _fetch(server: Server, sql: str, nodes: Sequence[str] = ()) -> pa.Table:
    stream = io.BytesIO()
    server.arrow(sql, stream, nodes)
    return pa.ipc.open_stream(pa.py_buffer(stream.getbuffer())).read_all()


def read_table(
    url: str,
    table: str,
    *,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    splits: int | None = None,
    snapshot: str | None = None,
    password: str | None = None,
    direct: bool = True,
) -> pa.Table:
    """Read one snapshot of a table in parallel. The rows are in no particular order.

    table is a name as SQL would write it, columns are exact names, and where is a condition in SQL. There is one split
    for each core unless splits says otherwise. snapshot names one to read in place of the present. In a cluster each split
    is read from a node that holds it, unless direct is false.
    """
    cores = os.cpu_count() or 1
    count = cores if splits is None else splits
    scan = Scan.start(Server(url, password), table, count, columns, where, snapshot, direct=direct)
    try:
        casts = dict.fromkeys(scan.columns.names, "")
        queries = [scan.query(token, casts) for token in scan.tokens]
        with ThreadPoolExecutor(cores) as pool:
            return pa.concat_tables(pool.map(lambda sql, nodes: _fetch(scan.server, sql, nodes), queries, scan.nodes))
    finally:
        with contextlib.suppress(Error):  # it expires by itself
            scan.end()
