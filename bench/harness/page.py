"""Writes the saved reports into the performance page, between its markers."""

import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from harness import chart
from harness.report import goals_table
from harness.results import Result

BEGIN, END = "<!-- bench/run writes from here -->", "<!-- to here -->"
WIDTH = 125
METHOD = """
The databases take turns on the same files and cores. Outside its turn, the process of Millrace or ClickHouse is stopped, so its
background work takes nothing from the others. A time is the median of seven runs after a warm-up, or of as few as three for a slow
query. The answer of every run is checked against DuckDB's exact one. Nothing comes from a roll-up or a cache of results: one row
of a keyed table is written before each of Millrace's runs, and ClickHouse's query cache and query condition cache are off.

| Database | Tables | Its time includes |
|---|---|---|
| Millrace | The workload's schema, in arrival order, without indexes | The wire, planning, and making Python's rows |
| DuckDB | The same without the key, in a file, checkpointed | Planning and making Python's rows, in process |
| ClickHouse | `MergeTree` with an `ORDER BY` chosen for the queries, `LowCardinality` where it helps, and `Nullable` only where there are NULLs; \
merged into one part. Its schemas, and the queries that need its dialect, are in `bench/peers` | Planning and writing JSON, in process |
"""


@dataclass
class Section:
    suite: str
    title: str
    method: str
    result: Result | None


def prose(text: str) -> str:
    paragraphs = text.strip().split("\n\n")
    return "\n\n".join(p if p.startswith("|") else textwrap.fill(p, WIDTH, break_on_hyphens=False) for p in paragraphs)


def settings(sections: list[Section], scale: float) -> str:
    suites: dict[str, list[str]] = {}
    for section in sections:
        if section.result:
            suites.setdefault(section.result.setting, []).append(f"`{section.suite}`")
    sentences = [
        f"{', '.join(names) if len(suites) > 1 else 'All suites'} ran with {setting}." for setting, names in suites.items()
    ]
    if scale != 1:
        sentences.append(f"**The data was {scale:g} times the size that this page states.**")
    return " ".join(sentences)


def blocks(sections: list[Section], scale: float, image: str) -> list[str]:
    goals = [goal for section in sections if section.result for goal in section.result.report.goals]
    legend = (
        "A ratio above 1 means that Millrace is ahead, and losses are in bold. A figure for many queries is their geometric mean."
    )
    written = [
        "## Against DuckDB and ClickHouse",
        f"![Millrace's lead over DuckDB and ClickHouse, query by query]({image})",
        prose(f"`bench/run` measures and writes this part of the page. {legend}"),
        goals_table(goals).markdown(),
        "### Method",
        prose(settings(sections, scale)),
        prose(METHOD),
    ]
    for section in sections:
        written += [f"### {section.title}", prose(f"`bench/run {section.suite}`. {section.method.strip()}")]
        written += [table.markdown() for table in section.result.report.tables] if section.result else ["Not measured."]
    return written


def write(page: Path, sections: list[Section], scale: float) -> None:
    before, _, rest = (page.read_text() if page.exists() else "").partition(BEGIN)
    _, marked, after = rest.partition(END)
    if not marked:
        sys.exit(f"{page} needs the lines {BEGIN} and {END}")
    if not any(section.result for section in sections):
        sys.exit(f"no suite has been run at scale {scale:g}")
    image = page.with_suffix(".svg")
    image.write_text(chart.draw([series for section in sections if section.result for series in section.result.report.series]))
    page.write_text("\n\n".join([before + BEGIN, *blocks(sections, scale, image.name), END + after]))
    print(f"wrote {page} and {image}")
