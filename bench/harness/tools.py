"""Folders, clocks, cores and Go programs."""

import contextlib
import hashlib
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import duckdb

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("MILLRACE_BENCH_DIR") or Path(tempfile.gettempdir(), "millrace-bench")).resolve()


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:8]


PROGRAMS = CACHE / f"programs-{digest(ROOT)}"  # one folder for each source tree


def cached(folder: Path, fill: Callable[[Path], object]) -> Path:
    """Return a folder, filling it first unless an earlier run did so completely."""
    if not (folder / "done").exists():
        print(f"making {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        (folder / "done").touch()
    return folder


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def disk_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


@contextlib.contextmanager
def pinned(chosen: Iterable[int]) -> Iterator[None]:
    """Keep this thread on some cores for a while, and the threads and processes that it starts for good."""
    before = cores()
    os.sched_setaffinity(0, chosen)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def duck(path: Path | str = ":memory:", read_only: bool = False) -> duckdb.DuckDBPyConnection:
    db = duckdb.connect(path, read_only=read_only)
    db.execute("SET enable_progress_bar = false")
    return db


def go(*args: str | Path) -> str:
    environment = os.environ | {"CGO_ENABLED": "0"}
    return subprocess.run(["go", *args], check=True, cwd=ROOT, env=environment, stdout=subprocess.PIPE, text=True).stdout


def build(package: str) -> Path:
    """Build a program of this source tree. It keeps its place, so Go links it only after a change."""
    program = PROGRAMS / Path(package).name
    go("build", "-o", program, f"./{package}")
    return program


def percentile(values: Iterable[float], percent: float) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]
