"""What a race asks of each database."""

import contextlib
import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from harness.answers import Row
from harness.workload import Workload


class Engine(ABC):
    """A database that holds one workload. It uses the cores only within its turn."""

    name: ClassVar[str]
    sketch_limit: ClassVar[float] = 0.5  # the RMS error past which an estimate is a wrong answer

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        self.dialect = workload.dialect(self.name)

    def sql(self, query: str) -> str:
        return self.dialect.get(query, self.workload.queries[query])

    @abstractmethod
    def load(self, folder: Path) -> float:
        """Make a database of the workload's files in an empty folder, and return the seconds that it took."""

    @abstractmethod
    def opened(self, folder: Path) -> contextlib.AbstractContextManager[object]:
        """Make a loaded folder the one that the methods below use."""

    @abstractmethod
    def stored_bytes(self) -> int: ...

    @abstractmethod
    def churn(self, resent: Path) -> None:
        """Upsert a file of rows that the largest table has already, then apply the workload's changes."""

    @abstractmethod
    def turn(self, sql: str) -> tuple[float, list[Row]]:
        """Run a query, and return its seconds and rows."""


def freeze(pid: int) -> None:
    """Stop a child process, so that its background work keeps off the others' cores."""
    os.kill(pid, signal.SIGSTOP)
    os.waitid(os.P_PID, pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)


@contextlib.contextmanager
def thawed(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGCONT)
    yield
    freeze(pid)  # not after an error, which may be that the process is gone
