"""The commands that run the service."""

import json
import os
import secrets
import shlex
import socket
import threading
import time
from datetime import UTC, date, datetime
from importlib.resources import as_file, files
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from claimtriage.cli import training
from claimtriage.cli.common import deployment, note
from claimtriage.errors import InputError

if TYPE_CHECKING:
    from claimtriage.service.deployment import Deployment

LOOPBACK = "127.0.0.1"
DEMO = Path("claimtriage-demo")
Port = Annotated[int, typer.Option(min=1, max=65535)]


def serve(host: str = LOOPBACK, port: Port = 8000, workers: Annotated[int, typer.Option(min=1)] = 1) -> None:
    """Serve the HTTP API and the console."""
    from claimtriage.api import server

    with deployment():  # a mistyped database URL is refused here, not in each worker
        server.run(host, port, workers)


def demo(port: Port = 8000) -> None:
    """Train on synthetic health claims and serve them. Its state is in ./claimtriage-demo, apart from any other."""
    if _listens(port):
        raise InputError(f"port {port} is in use; choose another with --port")
    from claimtriage.demo.health_claims import generate
    from claimtriage.demo.office import ending_on
    from claimtriage.service import access
    from claimtriage.service.learning import versions

    DEMO.mkdir(exist_ok=True)
    os.environ["CLAIMTRIAGE_DATABASE_URL"] = f"sqlite:///{DEMO / 'claimtriage.db'}"
    os.environ["CLAIMTRIAGE_MODELS_DIR"] = str(DEMO / "models")
    today = datetime.now(UTC).date()
    with deployment() as state:
        if not versions.live_policy(state):
            _furnish(state, today)
        key = access.create_key(state.database, f"demo-{secrets.token_hex(3)}", access.Role.ADMIN)
        stored = list(state.live().model.schema.by_name)
    forgeries = ending_on(today, generate(seed=1)).filter(scheme="forged_bill")
    forged = forgeries.sort("amount").select(stored).row(-1, named=True)
    body = json.dumps(forged | {"claim_id": "DEMO-1"}, default=str)
    headers = "-H", f"Authorization: Bearer {key}", "-H", "Content-Type: application/json"
    url = f"http://{LOOPBACK}:{port}"
    welcome = (
        f"\nEvery claim, verdict and note here is synthetic. Sign in to the console with the key.\n\n"
        f"Console: {url}/console\nAPI docs: {url}/docs\nAdmin key: {key}\n\nScore a claim from another terminal:\n\n"
        f"{shlex.join(['curl', f'{url}/score', *headers, '-d', body])}\n"
    )
    threading.Thread(target=_say_when_listening, args=(port, welcome), daemon=True).start()
    serve(port=port)


def _furnish(state: "Deployment", today: date) -> None:
    """Train on the earlier claims, then score and work the later ones day by day."""
    import polars as pl

    from claimtriage.demo.health_claims import generate
    from claimtriage.demo.office import PLAYED, Office, at, ending_on
    from claimtriage.store.backdating import backdated

    claims, office, opening = ending_on(today, generate()), Office(state), today - PLAYED
    note(f"Writing synthetic health claims to {DEMO / 'claims.csv'}")
    claims.filter(pl.col("submitted") <= opening).write_csv(DEMO / "claims.csv")
    with backdated(state.database, at(opening, 17)), as_file(files("claimtriage.demo") / "spec.toml") as spec:
        training.train(DEMO / "claims.csv", spec)
        office.open()
    note(f"Scoring and working {PLAYED.days // 7} weeks of later synthetic claims")
    office.play(claims.filter(pl.col("submitted") > opening))


def _say_when_listening(port: int, text: str) -> None:
    while not _listens(port):
        time.sleep(0.01)
    typer.echo(text)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
