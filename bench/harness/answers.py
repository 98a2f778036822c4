"""Compares a database's answer with the right one."""

import math
import re
import statistics
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any

Row = tuple[Any, ...]

TOLERANCE = 1e-9  # relative; the terms of a sum of floats may come in any order
SKETCH = "approx_count_distinct("


class WrongAnswer(SystemExit):
    """Unless it is caught, it ends the program with its message."""


@dataclass(frozen=True, order=True)
class SketchError:
    """Relative errors, over the groups of an answer."""

    rms: float
    worst: float


def exact(sql: str) -> str:
    """Return the query that counts what a sketch estimates."""
    return sql.replace(SKETCH, "count(DISTINCT ")


def is_ordered(sql: str) -> bool:
    """An ORDER BY within parentheses does not order the answer."""
    outer, nested = re.subn(r"\([^()]*\)", "", sql)
    return is_ordered(outer) if nested else bool(re.search(r"\bORDER\s+BY\b", outer, re.IGNORECASE))


def canonical(row: Row) -> Row:
    """The databases disagree on whether the start of a month is a date or a time."""
    return tuple(datetime(v.year, v.month, v.day) if type(v) is date else v for v in row)


def same_cell(got: Any, want: Any) -> bool:
    if isinstance(want, float) and isinstance(got, float | int | Decimal):
        return math.isclose(got, want, rel_tol=TOLERANCE) or (math.isnan(got) and math.isnan(want))
    return bool(got == want)


def difference(got: list[Row], want: list[Row], ordered: bool) -> str | None:
    if len(got) != len(want):
        return f"{len(got)} rows, not {len(want)}"
    if got == want:
        return None
    if len({len(row) for row in got + want}) > 1:
        return f"{len(got[0])} columns, not {len(want[0])}"
    got, want = [canonical(row) for row in got], [canonical(row) for row in want]
    if not ordered:
        # Floats count last, so that rounding cannot pair the wrong rows.
        columns = sorted(range(len(want[0])), key=lambda i: any(isinstance(row[i], float) for row in want))
        for rows in got, want:
            rows.sort(key=lambda row: [(row[i] is None, row[i] != row[i], row[i]) for i in columns])
    return next((f"{g}, not {w}" for g, w in zip(got, want, strict=True) if not all(map(same_cell, g, w))), None)


def check(who: str, sql: str, got: list[Row], want: list[Row]) -> None:
    """Raise WrongAnswer unless the rows are the same, and in the same order if the query asks for one."""
    if fault := difference(got, want, is_ordered(sql)):
        raise WrongAnswer(f"{who} gave {fault}, for: {sql}")


def check_estimates(who: str, sql: str, got: list[Row], want: list[Row], limit: float) -> SketchError:
    """The last column estimates a count. Raise WrongAnswer if the groups differ, or the RMS error is past the limit."""
    check(who, sql, [row[:-1] for row in got], [row[:-1] for row in want])
    counts = {canonical(row[:-1]): row[-1] for row in want}
    errors = [abs(row[-1] - (count := counts[canonical(row[:-1])])) / max(count, 1) for row in got] or [0]
    error = SketchError(math.sqrt(statistics.fmean(e * e for e in errors)), max(errors))
    if error.rms > limit:
        raise WrongAnswer(f"{who} is {error.rms:.1%} off, and may be {limit:.0%}, for: {sql}")
    return error
