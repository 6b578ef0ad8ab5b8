"""The access log."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.database import Database
from claimtriage.store.tables.accountability import access_log
from claimtriage.store.tables.claims import revisions


def add(database: Database, at: datetime, author: str, action: str, claim_id: str | None, detail: str) -> None:
    row = {"at": at, "author": author, "action": action, "detail": detail}
    entry = access_log.insert().values(**row, sequence=_first_sequence(claim_id) if claim_id else None)
    with database.write_aside() as connection:
        connection.execute(entry)


def page(
    connection: sa.Connection, author: str | None, claim_id: str | None, before: int | None, limit: int
) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """The newest first."""
    log = access_log.c
    query = sa.select(access_log, revisions.c.claim_id).outerjoin(revisions, revisions.c.sequence == log.sequence)
    if author:
        query = query.where(log.author == author)
    if claim_id:
        query = query.where(log.sequence == _first_sequence(claim_id))
    if before:
        query = query.where(log.id < before)
    return connection.execute(query.order_by(log.id.desc()).limit(limit)).all()


def _first_sequence(claim_id: str) -> sa.ScalarSelect[int]:
    first = sa.select(revisions.c.sequence).filter_by(claim_id=claim_id, revision=1)
    return first.correlate(None).scalar_subquery()
