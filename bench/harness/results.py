"""Keeps each suite's latest report, with what it was measured on, so that suites can be run one at a time."""

import dataclasses
import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from harness.bench import Bench
from harness.report import Goal, Report, Series, Table
from harness.tools import ROOT, cores, go


@dataclass
class Result:
    setting: str
    report: Report


def path(bench: Bench, suite: str) -> Path:
    return bench.cache / "results" / f"scale-{bench.scale:g}" / f"{suite}.json"


def save(bench: Bench, suite: str, result: Result) -> None:
    path(bench, suite).parent.mkdir(parents=True, exist_ok=True)
    path(bench, suite).write_text(json.dumps(dataclasses.asdict(result), indent=1))


def forget(bench: Bench, suite: str) -> None:
    path(bench, suite).unlink(missing_ok=True)


def saved(bench: Bench, suite: str) -> Result | None:
    if not path(bench, suite).exists():
        return None
    result = json.loads(path(bench, suite).read_text())
    goals, tables, series = (result["report"][part] for part in ("goals", "tables", "series"))
    report = Report([Goal(**g) for g in goals], [Table(**t) for t in tables], [Series(**s) for s in series])
    return Result(result["setting"], report)


def setting(bench: Bench) -> str:
    """Describe the versions and the machine."""
    described = subprocess.run(["git", "rev-parse", "--short", "HEAD"], check=False, cwd=ROOT, capture_output=True, text=True)
    commit = "a given binary" if bench.given_binary else f"commit {described.stdout.strip() or 'unknown'}"
    compiler = go("version", bench.binary).split()[-1].replace("go", "Go ")
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"Millrace ({commit}, {compiler}), DuckDB {version('duckdb')} and ClickHouse {version('chdb-core')} "
        f"(chdb {version('chdb')}), on {len(cores())} logical cores of {model[1] if model else platform.machine()} "
        f"with {memory:.0f} GiB"
    )
