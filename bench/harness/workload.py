"""A workload is a folder of SQL: schema.sql, generate.sql, queries.sql, and churn.sql if its rows change."""

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness.tools import ROOT, cached, digest, duck

GENERATED = Path(tempfile.gettempdir(), "millrace-workloads")


@dataclass(frozen=True)
class Workload:
    name: str
    schema: str
    queries: dict[str, str]
    folder: Path  # has a CSV file with a header for each table
    churn: str = ""

    @staticmethod
    def read(source: Path, scale: float) -> "Workload":
        """Generate the files, unless an earlier run left them."""
        script = (source / "generate.sql").read_text()
        rows = int(re.findall(r"^-- rows: (\d+)", script, re.MULTILINE)[0])
        script = script.replace("$ROWS", str(int(rows * scale)))

        def generate(folder: Path) -> None:
            with duck() as db:
                db.execute(script.replace("TO '", f"TO '{folder}/"))

        churn = source / "churn.sql"
        return Workload(
            source.name,
            (source / "schema.sql").read_text(),
            sections(source / "queries.sql"),
            cached(GENERATED / f"{source.name}-{digest(script)}", generate),
            churn.read_text() if churn.exists() else "",
        )

    @property
    def files(self) -> list[Path]:
        """Each is named for its table. The largest comes first."""
        return sorted(self.folder.glob("*.csv"), key=lambda file: -file.stat().st_size)

    @property
    def keyless_schema(self) -> str:
        return re.sub(r",\s*PRIMARY KEY \(.*?\)| PRIMARY KEY", "", self.schema)

    def dialect(self, peer: str) -> dict[str, str]:
        """Return the schemas and queries that a peer is given in place of the common ones."""
        file = ROOT / "bench" / "peers" / peer.lower() / f"{self.name}.sql"
        return sections(file) if file.exists() else {}


def sections(file: Path) -> dict[str, str]:
    """A line "-- name", which may go on with a remark, starts each section."""
    _, *parts = re.split(r"^-- (\w+).*\n", file.read_text(), flags=re.MULTILINE)
    return {name: sql.strip().removesuffix(";") for name, sql in zip(parts[::2], parts[1::2], strict=True)}


def statements(script: str) -> list[str]:
    return [sql for sql in re.split(r";\s*$", script, flags=re.MULTILINE) if sql.strip()]
