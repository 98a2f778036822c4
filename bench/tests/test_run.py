"""A wrong answer fails the whole run, and a right one reaches the page."""

import dataclasses
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import main
from harness import lineup, page, results
from harness.answers import Row
from harness.bench import Bench
from harness.engine_duckdb import DuckDB
from harness.report import Report, mean_goal
from harness.standings import Standings, report_of
from harness.workload import Workload


class Unreliable(DuckDB):
    """Loses a row in one of its turns."""

    name = "Millrace"
    turns_until_wrong = -1

    def turn(self, sql: str) -> tuple[float, list[Row]]:
        seconds, rows = super().turn(sql)
        self.turns_until_wrong -= 1
        return seconds, rows[1:] if self.turns_until_wrong == 0 else rows


@dataclasses.dataclass
class Tiny:
    folder: Path
    wrong_turn: int
    TITLE: str = "Tiny"
    METHOD: str = "Two rows."

    def run(self, bench: Bench) -> Report:
        (self.folder / "t.csv").write_text("a\n1\n2\n")
        workload = Workload("tiny", "CREATE TABLE t (a int)", {"everything": "SELECT a FROM t"}, self.folder)
        ours = Unreliable(workload)
        ours.turns_until_wrong = self.wrong_turn
        with lineup.fresh(ours), lineup.fresh(DuckDB(workload)) as judge:
            report = report_of([Standings.of("tiny", [ours, judge], bench.runs)])
        report.goals = [mean_goal("Tiny work", report.series[0], 1e9)]
        return report


def run(monkeypatch: pytest.MonkeyPatch, folder: Path, wrong_turn: int) -> None:
    monkeypatch.setattr(main, "SUITES", {"tiny": Tiny(folder, wrong_turn)})
    monkeypatch.setattr(results, "setting", lambda bench: "some versions")
    monkeypatch.setattr(results, "path", lambda bench, suite: folder / f"{suite}.json")
    monkeypatch.setattr(sys, "argv", ["run", "--runs=3", f"--page={folder}/page.md"])
    main.main()


@pytest.fixture
def file(tmp_path: Path) -> Path:
    (tmp_path / "page.md").write_text(f"Before\n{page.BEGIN}\nstale\n{page.END}\nAfter\n")
    return tmp_path / "page.md"


@pytest.mark.parametrize("wrong_turn", [1, 4], ids=["warm-up", "last run"])
def test_a_wrong_answer_fails_the_run(monkeypatch: pytest.MonkeyPatch, file: Path, wrong_turn: int) -> None:
    with pytest.raises(SystemExit, match="failed: tiny"):
        run(monkeypatch, file.parent, wrong_turn)
    assert "stale" in file.read_text()
    assert not (file.parent / "tiny.json").exists()


def test_a_missed_goal_is_written_between_the_markers(monkeypatch: pytest.MonkeyPatch, file: Path) -> None:
    run(monkeypatch, file.parent, wrong_turn=0)
    text = file.read_text()
    assert text.startswith(f"Before\n{page.BEGIN}\n") and text.endswith(f"{page.END}\nAfter\n")
    assert "stale" not in text
    assert all(part in text for part in ("MISSED", "`everything`", "some versions", "Two rows."))
    assert len(ElementTree.parse(file.with_suffix(".svg")).findall("{*}circle")) == 1
