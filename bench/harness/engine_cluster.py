"""A cluster of Millrace nodes in a race, each pinned to a core, on the Kafka, etcd and S3 of .ci/services."""

import contextlib
import os
import subprocess
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from harness import servers
from harness.answers import Row
from harness.bench import Absent
from harness.engine_millrace import Millrace
from harness.tools import cores, pinned, scratch, timed
from harness.workload import Workload

SERVICES = ("MILLRACE_TEST_KAFKA", "MILLRACE_TEST_ETCD", "MILLRACE_TEST_S3")
START_SECONDS = 60


def require_services() -> None:
    if not all(map(os.environ.get, SERVICES)):
        raise Absent('Kafka, etcd and S3 are not running: .ci/services start && eval "$(.ci/services env)"')


@contextlib.contextmanager
def nodes(binary: Path, count: int) -> Iterator[servers.Server]:
    """Make an empty cluster, and yield its first node. What it puts in the services stays until they are stopped."""
    kafka, etcd, s3 = (os.environ[name] for name in SERVICES)
    store, name = urlsplit(s3), f"bench-{uuid.uuid4().hex}"
    environment = {
        "AWS_ENDPOINT_URL_S3": f"{store.scheme}://{store.hostname}:{store.port}",
        "AWS_ACCESS_KEY_ID": store.username or "",
        "AWS_SECRET_ACCESS_KEY": store.password or "",
        "AWS_SESSION_TOKEN": "",
        "AWS_REGION": "us-east-1",
    }
    flags = [f"--kafka=kafka://{kafka}/{name}", f"--etcd=etcd://{etcd}/{name}", f"--store=s3:/{store.path}/{name}"]
    flags += [f"--min-nodes={count}", "--replicas=1"]
    with contextlib.ExitStack() as stack:
        started = []
        for core in cores()[:count]:
            data, peer = stack.enter_context(scratch()), f"--peer={servers.free_address()}"
            with pinned([core]):
                started.append(stack.enter_context(servers.serve(binary, data, *flags, peer, environment=environment)))
        deadline = time.monotonic() + START_SECONDS
        while not started[0].db.execute("SELECT FROM millrace.shards HAVING bool_and(is_owner AND state = 'serving')").rowcount:
            if time.monotonic() > deadline:
                raise RuntimeError("the cluster did not place its shards")
            time.sleep(0.05)
        yield started[0]


class Cluster(Millrace):
    """Its nodes are never frozen, since they would lose their leases."""

    def __init__(self, workload: Workload, binary: Path, server: servers.Server) -> None:
        super().__init__(workload, binary)
        self.server = server

    def fill(self) -> None:
        self.server.db.execute(self.workload.schema)
        for file in self.workload.files:
            load = [str(self.binary), "load", "--url", self.server.url, file.stem, str(file)]
            subprocess.run(load, check=True, capture_output=True)
        self.server.db.execute("CHECKPOINT")

    def turn(self, sql: str) -> tuple[float, list[Row]]:
        self.server.db.execute(self.prelude)
        return timed(lambda: self.server.db.execute(sql).fetchall())
