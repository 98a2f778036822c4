"""The comparer accepts what may differ between databases, and nothing else."""

import math
from datetime import date, datetime
from decimal import Decimal

import pytest

from harness.answers import Row, WrongAnswer, check, check_estimates, is_ordered

ANY_ORDER, ORDERED = "SELECT a, b FROM t", "SELECT a, b FROM t ORDER BY 1"


@pytest.mark.parametrize(
    ("got", "want"),
    [
        ([("b", 2), (None, 3), ("a", 1)], [("a", 1), ("b", 2), (None, 3)]),
        ([(0.1 + 0.2,)], [(0.3,)]),
        ([(Decimal("0.3333333333333333"),)], [(1 / 3,)]),
        ([(Decimal(7),)], [(7,)]),
        ([(date(2020, 1, 1),)], [(datetime(2020, 1, 1),)]),
        ([(math.nan,), (2.0,), (1.0,)], [(1.0,), (float("nan"),), (2.0,)]),
        ([(0.3, "b"), (0.1 + 0.2, "a")], [(0.3, "a"), (0.1 + 0.2, "b")]),
    ],
)
def test_same_answers_pass(got: list[Row], want: list[Row]) -> None:
    check("it", ANY_ORDER, got, want)


@pytest.mark.parametrize(
    ("got", "want"),
    [
        ([], [(1,)]),
        ([(1,), (1,)], [(1,)]),
        ([(1,), (1,), (2,)], [(1,), (2,), (2,)]),
        ([(1, 2)], [(1,)]),
        ([(10**15 + 1,)], [(10**15,)]),
        ([(Decimal("1000000000000.01"),)], [(Decimal("1000000000000.02"),)]),
        ([(1.000001,)], [(1.0,)]),
        ([(math.nan,)], [(1.0,)]),
        ([(None,)], [(0.0,)]),
        ([("",)], [(None,)]),
        ([(1,)], [("1",)]),
        ([(date(2020, 1, 1),)], [(datetime(2020, 1, 1, 0, 0, 1),)]),
        ([("a", 2), ("b", 1)], [("a", 1), ("b", 2)]),
    ],
)
def test_wrong_answers_fail(got: list[Row], want: list[Row]) -> None:
    with pytest.raises(WrongAnswer):
        check("it", ANY_ORDER, got, want)


def test_order_counts_where_the_query_asks_for_it() -> None:
    with pytest.raises(WrongAnswer):
        check("it", ORDERED, [(2,), (1,)], [(1,), (2,)])
    assert is_ordered("SELECT a FROM (SELECT f(a) FROM t) s\norder\n  by a")
    assert not is_ordered("SELECT rank() OVER (ORDER BY f(a)) FROM (SELECT a FROM t ORDER BY a) s")


def test_estimates_are_measured_and_bounded() -> None:
    counts: list[Row] = [("a", 100), ("b", 200)]
    error = check_estimates("it", ANY_ORDER, [("b", 200), ("a", 98)], counts, limit=0.02)
    assert (error.rms, error.worst) == pytest.approx((0.02 / math.sqrt(2), 0.02))
    for wrong in [("a", 97), ("b", 200)], [("a", 100), ("c", 200)], [("a", 100)]:
        with pytest.raises(WrongAnswer):
            check_estimates("it", ANY_ORDER, list(wrong), counts, limit=0.02)
