"""A filter and sum on one core, against a bare loop."""

import re
import statistics
import subprocess

from harness.bench import Bench
from harness.report import Goal, Report, Table, figure, times
from harness.tools import PROGRAMS, ROOT, cores, go, pinned

TITLE = "Filter and sum"
METHOD = """
`BenchmarkFilterSum` in `internal/engine` filters and sums a narrow integer column on one core, as a query in process and as a
bare AVX2 loop over as many values. The two take turns, and the medians count.
"""
PACKAGE = "internal/engine"
TURNS = 3
GOAL_RATE = 4  # rows a nanosecond
GOAL_SHARE = 0.5


def run(bench: Bench) -> Report:
    program = PROGRAMS / "engine.test"
    go("test", "-c", "-vet=off", "-o", program, f"./{PACKAGE}")
    command = [str(program), "-test.run=^$", "-test.bench=^BenchmarkFilterSum$", f"-test.benchtime={bench.scale:g}s"]
    with pinned(cores()[:1]):
        output = "".join(subprocess.check_output(command, cwd=ROOT / PACKAGE, text=True) for _ in range(min(TURNS, bench.runs)))
    query, bare = (
        statistics.median(map(float, re.findall(rf"^BenchmarkFilterSum/{side}\s.*\s([\d.]+) rows/ns", output, re.MULTILINE)))
        for side in ("query", "bare")
    )
    work, share = "Filter and sum, one core", query / bare
    goals = [
        Goal(work, f"{GOAL_RATE} G rows/s", f"{figure(query)} G rows/s", query >= GOAL_RATE),
        Goal(work, f"{GOAL_SHARE}x a bare AVX2 loop", times(share), share >= GOAL_SHARE),
    ]
    return Report(
        goals, [Table(["One core", "G rows a second"], [["The query", figure(query)], ["The bare loop", figure(bare)]])]
    )
