"""Throwaway deployments, driven through the command line."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import httpx
import polars as pl
import sqlalchemy as sa

from benchmarks.speed import meter
from benchmarks.speed.claims import household
from benchmarks.tables import Benchmark
from claimtriage.decision.policy import Policy
from claimtriage.model import bundle
from claimtriage.service import access
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import versions
from claimtriage.settings import Settings

POSTGRES_URL = "CLAIMTRIAGE_TEST_POSTGRES_URL"
CLAIMTRIAGE = sys.executable, "-m", "claimtriage"
START_SECONDS = 120


@dataclass(frozen=True)
class Site:
    folder: Path
    database_url: str

    @property
    def environment(self) -> dict[str, str]:
        """Default settings, whatever the caller's shell says of a real deployment."""
        others = {name: value for name, value in os.environ.items() if not name.startswith("CLAIMTRIAGE_")}
        return others | {"CLAIMTRIAGE_DATABASE_URL": self.database_url}

    @contextmanager
    def opened(self) -> Iterator[Deployment]:
        deployment = Deployment(Settings(database_url=self.database_url, models_dir=self.folder / "models"))
        with closing(deployment.database):
            yield deployment

    def run(self, *arguments: str) -> meter.Cost:
        return meter.run([*CLAIMTRIAGE, *arguments], self.folder, self.environment)

    def save(self, claims: pl.DataFrame) -> str:
        claims.write_csv(self.folder / "claims.csv")
        return "claims.csv"

    def train(self, table: Benchmark) -> meter.Cost:
        (self.folder / "spec.toml").write_text(table.spec)
        return self.run("train", self.save(table.train), "--spec", "spec.toml")

    def install(self, model: tuple[bundle.Files, Policy]) -> None:
        with self.opened() as deployment:
            versions.register(deployment, *model, "benchmark")

    def key(self, name: str) -> str:
        with self.opened() as deployment:
            return access.create_key(deployment.database, name, access.Role.ADMIN)

    @contextmanager
    def serving(self) -> Iterator[tuple[int, int]]:
        """The port and the process of one worker, once it is ready."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command, log = [*CLAIMTRIAGE, "serve", "--port", str(port)], self.folder / "server.log"
        with (
            log.open("w") as file,
            subprocess.Popen(command, cwd=self.folder, env=self.environment, stdout=file, stderr=file) as server,
        ):
            try:
                deadline = time.monotonic() + START_SECONDS
                while not _is_ready(port):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise SystemExit(f"the server did not start:\n{log.read_text()}")
                    time.sleep(0.1)
                yield port, server.pid
            finally:
                server.terminate()


@contextmanager
def fresh_site(*, postgresql: bool = False) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(prefix="claimtriage-bench-") as folder, ExitStack() as stack:
        yield Site(Path(folder), stack.enter_context(_database()) if postgresql else f"sqlite:///{folder}/bench.db")


@cache
def trained(rows: int, *, history: bool) -> tuple[bundle.Files, Policy]:
    """One model for every size, so that only the input differs between them."""
    with fresh_site() as site:
        site.train(household(rows, 0, history=history))
        with site.opened() as deployment:
            return bundle.read_folder(deployment.models_dir / "1"), deployment.live().policy


def _is_ready(port: int) -> bool:
    with suppress(httpx.TransportError):
        return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
    return False


@contextmanager
def _database() -> Iterator[str]:
    server, name = sa.make_url(os.environ[POSTGRES_URL]), f"claimtriage_bench_{secrets.token_hex(6)}"
    address = server.set(drivername="postgresql+psycopg")
    with sa.create_engine(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield server.set(database=name).render_as_string(hide_password=False)
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name}")
