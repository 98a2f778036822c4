"""Runs Millrace's commands, and servers of Millrace and PostgreSQL on the loopback address."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import psycopg

from harness.answers import Row

Connection = psycopg.Connection[Row]


@dataclass
class Server:
    pid: int
    url: str
    http: str
    db: Connection


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def url(db: Connection) -> str:
    return f"postgres://{db.info.user}@{db.info.host}:{db.info.port}/{db.info.dbname}?sslmode=disable"


def command(binary: Path, name: str, data: Path, *args: str | Path) -> None:
    """Run one of Millrace's commands on a directory, silently unless it fails."""
    done = subprocess.run([binary, name, "--data", data, *args], check=False, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"millrace {name} failed: {done.stderr[-2000:]}")


def load(binary: Path, data: Path, schema: str, files: Iterable[Path]) -> None:
    """Make tables, and load each file into the one that it is named for."""
    command(binary, "sql", data, "-c", schema)
    for file in files:
        command(binary, "load", data, file.stem, file)


def copy(db: Connection, table: str, csv: bytes | Path, options: str = "") -> None:
    with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv{options})") as stream:
        stream.write(csv.read_bytes() if isinstance(csv, Path) else csv)


@contextlib.contextmanager
def serve(binary: Path, data: Path, *flags: str, environment: dict[str, str] | None = None) -> Iterator[Server]:
    """Serve a directory, and connect to it. Statements are not prepared, so each run plans anew."""
    pg, http = free_address(), free_address()
    arguments = [str(binary), "serve", "--data", str(data), "--pg", pg, "--http", http, *flags]
    variables = os.environ | (environment or {})
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(arguments, stdout=log, stderr=log, env=variables) as process:
        try:
            while process.poll() is None:
                try:
                    db = psycopg.connect(f"postgres://millrace@{pg}/millrace", autocommit=True, prepare_threshold=None)
                except psycopg.OperationalError:
                    time.sleep(0.005)
                    continue
                with db:
                    yield Server(process.pid, url(db), f"http://{http}", db)
                return
            log.seek(0)
            raise RuntimeError(f"the server did not start: {log.read()}")
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)  # it may be frozen


@contextlib.contextmanager
def millrace(binary: Path, data: Path) -> Iterator[Connection]:
    """As serve, for those who need only the connection."""
    with serve(binary, data) as server:
        yield server.db


@contextlib.contextmanager
def postgres(settings: dict[str, str]) -> Iterator[Connection]:
    """Start an empty PostgreSQL from the programs on PATH, and connect to it."""
    host, port = free_address().split(":")
    settings = settings | {"listen_addresses": host, "port": port, "unix_socket_directories": ""}
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root

    def run(*command: str) -> None:
        subprocess.run(command, check=True, user=user, cwd="/", stdout=subprocess.DEVNULL)

    with tempfile.TemporaryDirectory() as data:
        if user:
            shutil.chown(data, user)
        options = [f"--set={name}={value}" for name, value in settings.items()]
        run("initdb", "--pgdata", data, "--username=postgres", "--auth=trust", "--locale=C", "--encoding=UTF8", *options)
        run("pg_ctl", "start", "--pgdata", data, "--log", f"{data}/log")
        try:
            with psycopg.connect(host=host, port=port, user="postgres", autocommit=True) as connection:
                yield connection
        finally:
            run("pg_ctl", "stop", "--pgdata", data, "--mode=immediate")
