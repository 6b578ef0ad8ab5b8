"""Retraining as a job: in a process of its own, one at a time, and followed through the database."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from pydantic_core import from_json, to_json

from claimtriage.errors import ConflictError, NotFoundError, TriageError, UnavailableError
from claimtriage.service.deployment import Deployment
from claimtriage.store import jobs
from claimtriage.store.database import Database

BEAT_SECONDS = 5.0
SILENCE = timedelta(seconds=60)  # after which a job's process is taken for dead
DIED = "its process ended without a result; it may have been killed, or run out of memory"
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Step:
    seconds: float  # since the start
    text: str


@dataclass(frozen=True)
class Job:
    id: int
    status: Literal["running", "succeeded", "failed"]
    author: str
    promote: bool
    started_at: datetime
    ended_at: datetime | None
    steps: list[Step]
    result: dict[str, Any] | None  # what `claimtriage retrain --json` prints
    error: str | None


def start_job(deployment: Deployment, author: str, *, promote: bool = False) -> Job:
    database = deployment.database
    with database.write() as connection:
        for last in map(_job, jobs.latest(connection, 1)):
            if last.status == "running":
                raise ConflictError(f"retraining job {last.id}, started by {last.author}, is still running")
            jobs.update(connection, last.id, status="failed", error=DIED)  # if it was only silent, it now stops itself
        job_id = jobs.add(connection, author, promote, datetime.now(UTC))
    try:
        process = _spawn(deployment, job_id)
    except OSError as error:
        _note(database, job_id, status="failed", error=f"its process could not start: {error.strerror}")
    else:
        threading.Thread(target=_watch, args=(database, job_id, process), daemon=True).start()
    return find_job(database, job_id)


def find_job(database: Database, job_id: int) -> Job:
    with database.read() as connection:
        if row := jobs.find(connection, job_id):
            return _job(row)
    raise NotFoundError(f"there is no retraining job {job_id}")


def latest_jobs(database: Database, most: int) -> list[Job]:
    with database.read() as connection:
        return list(map(_job, jobs.latest(connection, most)))


def run_job(deployment: Deployment, job_id: int) -> None:
    """The work of a job's own process."""
    database, job = deployment.database, find_job(deployment.database, job_id)
    steps: list[dict[str, Any]] = []
    ended = threading.Event()

    def report(**changes: Any) -> None:
        with suppress(UnavailableError):  # training need not stop for a short outage
            if not _note(database, job_id, **changes) and not ended.is_set():
                os._exit(1)  # it was given up for dead, and another job may be running

    def beat() -> None:
        while not ended.wait(BEAT_SECONDS):
            report()

    def progress(text: str) -> None:
        steps.append({"seconds": round((datetime.now(UTC) - job.started_at).total_seconds(), 1), "text": text})
        report(steps=steps)

    progress("Starting")
    threading.Thread(target=beat, daemon=True).start()
    try:
        from claimtriage.service.learning.retraining import retrain  # with every learner, which no worker needs

        result = retrain(deployment, job.author, progress, promote=job.promote)
        outcome = {"status": "succeeded", "result": from_json(to_json(result, inf_nan_mode="null"))}
    except TriageError as error:
        outcome = {"status": "failed", "error": str(error)}
    except Exception as error:
        log.exception("unexpected error")
        outcome = {
            "status": "failed",
            "error": f"it failed with {type(error).__name__}; the server's log has the trace",
        }
    ended.set()
    _note(database, job_id, steps=steps, **outcome)


def _spawn(deployment: Deployment, job_id: int) -> subprocess.Popen[bytes]:
    """In a session of its own, so that it outlives the worker. The URL may hold a password, so it is no argument."""
    settings = deployment.settings.model_dump(mode="json", exclude_none=True)
    environment = os.environ | {f"CLAIMTRIAGE_{name.upper()}": str(value) for name, value in settings.items()}
    command = [sys.executable, "-P", "-m", "claimtriage", "models", "run-job", str(job_id)]
    return subprocess.Popen(
        command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
    )


def _watch(database: Database, job_id: int, process: subprocess.Popen[bytes]) -> None:
    """While the worker that started a job lives, its death is seen at once."""
    if process.wait():
        with suppress(UnavailableError):
            _note(database, job_id, status="failed", error=DIED)


def _note(database: Database, job_id: int, **changes: Any) -> bool:
    with database.write_aside() as connection:
        return jobs.update(connection, job_id, seen_at=datetime.now(UTC), **changes)


def _job(row: jobs.Row) -> Job:
    status, error = row.status, row.error
    if status == "running" and datetime.now(UTC) - row.seen_at > SILENCE:
        status, error = "failed", DIED
    ended_at, steps = None if status == "running" else row.seen_at, [Step(**step) for step in row.steps]
    return Job(row.id, status, row.author, row.promote, row.started_at, ended_at, steps, row.result, error)
