"""Topics of a Kafka broker, and subscriptions to them."""

import argparse
import contextlib
import functools
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.servers import Connection
from harness.tools import build

STALL_SECONDS = 60


def add_broker_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--kafka", default=os.environ.get("MILLRACE_TEST_KAFKA"), metavar="HOST:PORT")


@dataclass
class Kafka:
    broker: str

    @functools.cached_property
    def program(self) -> Path:
        return build("bench/traffic")

    def command(self, topic: str, *args: object) -> list[str]:
        return [str(self.program), self.broker, topic, *map(str, args)]

    def traffic(self, topic: str, *args: object) -> str:
        return subprocess.run(self.command(topic, *args), check=True, stdout=subprocess.PIPE, text=True).stdout

    @contextlib.contextmanager
    def topic(self) -> Iterator[str]:
        name = f"bench-{uuid.uuid4()}"
        self.traffic(name, "create")
        try:
            yield name
        finally:
            self.traffic(name, "delete")

    def subscribe(self, db: Connection, topic: str, table: str) -> None:
        db.execute(f"""
            CREATE SUBSCRIPTION feed CONNECTION 'kafka://{self.broker}' PUBLICATION "{topic}"
            WITH (target = '{table}', format = 'json', start = 'earliest')""")


def applied(db: Connection) -> int:
    return int(db.execute("SELECT coalesce(sum(applied), 0) FROM millrace.subscriptions").fetchall()[0][0])


def await_applied(db: Connection, messages: int) -> None:
    seen, since = 0, time.perf_counter()
    while (now := applied(db)) < messages:
        if now > seen:
            seen, since = now, time.perf_counter()
        elif time.perf_counter() - since > STALL_SECONDS:
            sys.exit(f"the subscription stalled: {db.execute('TABLE millrace.subscriptions').fetchall()}")
        time.sleep(0.02)
    if now > messages:
        sys.exit(f"{now} messages were applied, of {messages}")
