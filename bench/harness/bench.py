"""The options that every benchmark takes, and the Bench that they describe."""

import argparse
import functools
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.tools import CACHE, ROOT, build
from harness.workload import Workload


class Absent(SystemExit):
    """A benchmark needs something that is not here. Unless it is caught, it ends the program with its message."""


@dataclass
class Bench:
    scale: float
    runs: int
    shared: Path
    given_binary: Path | None
    cache: Path = CACHE

    @staticmethod
    def of(args: argparse.Namespace) -> "Bench":
        return Bench(args.scale, args.runs, args.shared, args.binary)

    @functools.cached_property
    def binary(self) -> Path:
        return self.given_binary.resolve() if self.given_binary else build("cmd/millrace")

    def settle(self) -> None:
        """Let the kernel finish writing before anything is timed. A single run is only for its answers."""
        if self.runs > 1:
            os.sync()

    def source(self, name: str) -> Path:
        own = ROOT / "bench" / "workloads" / name
        return own if own.exists() else self.shared / "workloads" / name

    def has(self, name: str) -> bool:
        return self.source(name).exists()

    def workload(self, name: str, times: float = 1) -> Workload:
        if not self.has(name):
            raise Absent(f"there is no {self.source(name)}")
        return Workload.read(self.source(name), self.scale * times)


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return kind(text)

    return number


def options(description: str | None, runs: int, parts: Sequence[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", type=Path, help="a built millrace; by default this source tree is built")
    parser.add_argument("--scale", type=positive(float), default=1, help="a multiple of the full size")
    parser.add_argument("--runs", type=positive(int), default=runs, help=f"of each measurement ({runs})")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="has workloads/ and data/tpch/ (../shared)")
    if parts:
        parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    return parser
