"""The suites of bench/run, in the order of the performance page."""

from typing import Protocol

from harness.bench import Bench
from harness.report import Report
from suites import churn, clients, cluster, cores, dashboards, general, load, loop, scale, tpch


class Suite(Protocol):
    TITLE: str
    METHOD: str

    def run(self, bench: Bench) -> Report: ...


SUITES: dict[str, Suite] = {
    "dashboards": dashboards,
    "churn": churn,
    "load": load,
    "general": general,
    "tpch": tpch,
    "loop": loop,
    "cores": cores,
    "cluster": cluster,
    "clients": clients,
    "scale": scale,
}
