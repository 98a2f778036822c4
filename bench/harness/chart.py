"""Draws every ratio to a peer as a dot on one logarithmic axis, in SVG."""

import math
from html import escape

from harness.report import Series, times

WIDTH, LEFT, RIGHT, TOP, BOTTOM = 860, 140, 770, 64, 34
LANE, GAP = 16, 12

# The picture has its own background, so it can be read even where the page's theme is not the system's.
STYLE = """
svg { font: 13px system-ui, sans-serif }
.paper { fill: #ffffff } .loss { fill: #fbeceb } text { fill: #1f2328 } .grid { stroke: #d8dee4 } .even { stroke: #1f2328 }
.DuckDB { fill: #a85f00 } .ClickHouse { fill: #0b63c4 } circle { fill-opacity: 0.5 } .mean { font-weight: 600 }
@media (prefers-color-scheme: dark) {
.paper { fill: #0d1117 } .loss { fill: #2b171a } text { fill: #e6edf3 } .grid { stroke: #30363d } .even { stroke: #e6edf3 }
.DuckDB { fill: #f2b04a } .ClickHouse { fill: #62adff }
}
"""


def element(tag: str, content: str = "", kind: str = "", **attributes: float | str) -> str:
    written = {"class": kind} if kind else {}
    written |= {name.replace("_", "-"): v if isinstance(v, str) else f"{round(v, 1):g}" for name, v in attributes.items()}
    return "<{} {}>{}</{}>".format(tag, " ".join(f'{name}="{value}"' for name, value in written.items()), content, tag)


class Axis:
    """Runs over whole powers of two, from a quarter or less to eight or more."""

    def __init__(self, ratios: list[float]) -> None:
        self.low, self.high = math.floor(math.log2(min([*ratios, 1 / 4]))), math.ceil(math.log2(max([*ratios, 8])))

    def x(self, ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - self.low) / (self.high - self.low)

    def draw(self, bottom: float) -> list[str]:
        even = self.x(1)
        shapes = [
            element("rect", kind="loss", x=LEFT, y=TOP, width=even - LEFT, height=bottom - TOP),
            element("text", "Millrace is behind", x=even - 8, y=TOP - 8, text_anchor="end"),
            element("text", "Millrace is ahead", x=even + 8, y=TOP - 8),
            element("text", "Mean", x=WIDTH - 20, y=TOP - 8, text_anchor="end"),
        ]
        for power in range(self.low, self.high + 1):
            x, label = self.x(2**power), f"{2**power}x" if power >= 0 else f"1/{2**-power}"
            shapes.append(element("line", kind="grid" if power else "even", x1=x, x2=x, y1=TOP, y2=bottom))
            shapes.append(element("text", label, x=x, y=bottom + 18, text_anchor="middle"))
        return shapes


def lane(series: Series, axis: Axis, y: float) -> list[str]:
    dots = [
        element("circle", f"<title>{escape(name)}: {times(ratio)}</title>", series.peer, cx=axis.x(ratio), cy=y, r=4)
        for name, ratio in series.ratios.items()
    ]
    mark = element("rect", kind=series.peer, x=axis.x(series.mean) - 1.5, y=y - 7.5, width=3, height=15)
    return [*dots, mark, element("text", times(series.mean), f"{series.peer} mean", x=WIDTH - 20, y=y + 4.5, text_anchor="end")]


def draw(all_series: list[Series]) -> str:
    axis = Axis([ratio for series in all_series for ratio in series.ratios.values()])
    rows: dict[str, list[Series]] = {}
    for series in all_series:
        rows.setdefault(series.label, []).append(series)
    shapes, y = [], float(TOP)
    for label, row in rows.items():
        height = LANE * len(row) + GAP
        shapes.append(element("line", kind="grid", x1=20, x2=WIDTH - 20, y1=y, y2=y))
        shapes.append(element("text", escape(label), x=20, y=y + height / 2 + 4.5))
        for place, series in enumerate(row):
            shapes += lane(series, axis, y + GAP / 2 + LANE * (place + 0.5))
        y += height
    peers = " and ".join(element("tspan", peer, f"{peer} mean") for peer in dict.fromkeys(s.peer for s in all_series))
    legend = element("text", f"Against {peers}. A dot is one query or workload, and a bar their geometric mean.", x=20, y=26)
    paper = element("rect", kind="paper", width=WIDTH, height=y + BOTTOM, rx=6)
    content = "\n".join(["", f"<style>{STYLE}</style>", paper, legend, *axis.draw(y), *shapes, ""])
    return element("svg", content, xmlns="http://www.w3.org/2000/svg", width=WIDTH, viewBox=f"0 0 {WIDTH} {y + BOTTOM:g}") + "\n"
