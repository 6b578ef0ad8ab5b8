"""Retraining jobs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.direct import insert_numbered
from claimtriage.store.tables.models import retraining_jobs as jobs

Row = sa.Row[*tuple[Any, ...]]


def add(connection: sa.Connection, author: str, promote: bool, at: datetime) -> int:
    new = {"author": author, "promote": promote, "status": "running", "started_at": at, "seen_at": at, "steps": []}
    return insert_numbered(connection, jobs, new)


def find(connection: sa.Connection, job_id: int) -> Row | None:
    return connection.execute(sa.select(jobs).filter_by(id=job_id)).first()


def latest(connection: sa.Connection, most: int) -> Sequence[Row]:
    return connection.execute(sa.select(jobs).order_by(jobs.c.id.desc()).limit(most)).all()


def update(connection: sa.Connection, job_id: int, **changes: Any) -> bool:
    """False if the job has ended, after which nothing changes it."""
    return bool(connection.execute(jobs.update().filter_by(id=job_id, status="running").values(changes)).rowcount)
