"""Times a query on several databases in turns, and checks every answer."""

import statistics
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from harness import answers
from harness.answers import Row, SketchError
from harness.engine import Engine
from harness.report import duration

LEAST_RUNS = 3
ENOUGH_SECONDS = 3  # a slow query gets no further runs once the databases together have spent so long on it


@dataclass
class Timing:
    engine: str
    seconds: float
    error: SketchError | None


def right_answer(judge: Engine, query: str) -> list[Row]:
    return judge.turn(answers.exact(judge.sql(query)))[1]


def checked_turn(engine: Engine, query: str, want: list[Row]) -> Timing:
    common = engine.workload.queries[query]
    seconds, got = engine.turn(engine.sql(query))
    if answers.SKETCH in common:
        return Timing(engine.name, seconds, answers.check_estimates(engine.name, common, got, want, engine.sketch_limit))
    answers.check(engine.name, common, got, want)
    return Timing(engine.name, seconds, None)


def race(engines: Sequence[Engine], judge: Engine, query: str, runs: int) -> list[Timing]:
    """Return each engine's median run. Unless there is to be only one, a run that is not counted comes first."""
    want = right_answer(judge, query)
    if runs > 1:
        for engine in engines:
            if engine is not judge:
                checked_turn(engine, query, want)
    turns: list[list[Timing]] = [[] for _ in engines]
    for run in range(runs):
        if run >= LEAST_RUNS and run % 2 and sum(turn.seconds for own in turns for turn in own) > ENOUGH_SECONDS:
            break
        for engine, own in zip(engines, turns, strict=True):
            own.append(checked_turn(engine, query, want))
    medians = [Timing(own[0].engine, statistics.median(turn.seconds for turn in own), own[0].error) for own in turns]
    print(f"  {query:<28}" + "".join(f"{t.engine:>12}{duration(t.seconds):>10}" for t in medians), file=sys.stderr)
    return medians
