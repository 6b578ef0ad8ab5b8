"""The record of erasures."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import in_parts, insert_numbered, insert_rows, marks, run
from claimtriage.store.tables.accountability import erased_revisions, erasures

Row = sa.Row[*tuple[Any, ...]]


class ErasedRevision(NamedTuple):
    sequence: int
    digest: str
    erasure: int


def add(connection: sa.Connection, **values: Any) -> int:
    return insert_numbered(connection, erasures, {"claims": 0, **values})


def change(connection: sa.Connection, erasure: int, **values: Any) -> None:
    connection.execute(erasures.update().filter_by(id=erasure).values(values))


def every(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(erasures).order_by(erasures.c.id)).all()


def block(connection: sa.Connection, erased: Sequence[ErasedRevision]) -> None:
    """Keep one erasure's claims out, and their sequence numbers from being given out again."""
    insert_rows(connection, erased_revisions, erased)
    change(connection, erased[0].erasure, claims=erasures.c.claims + len({row.digest for row in erased}))


def blocked(connection: sa.Connection, digests: Sequence[str]) -> set[str]:
    sql = "SELECT digest FROM erased_revisions WHERE digest IN "
    return {row[0] for part in in_parts(digests) for row in run(connection, sql + marks(len(part)), part).fetchall()}


def sequences(connection: sa.Connection) -> set[int]:
    return set(connection.scalars(sa.select(erased_revisions.c.sequence)))


def count_claims(connection: sa.Connection) -> int:
    """It grows with each transaction that removes claims, so it tells whether what was read may be gone."""
    return connection.scalar(sa.select(sa.func.sum(erasures.c.claims))) or 0


def first_sequence(connection: sa.Connection, erasure: int) -> int | None:
    return connection.scalar(sa.select(sa.func.min(erased_revisions.c.sequence)).filter_by(erasure=erasure))


def note_compacted(connection: sa.Connection, at: datetime) -> None:
    """Of the erasures that were finished by then."""
    due = erasures.c.finished_at <= at, erasures.c.compacted_at.is_(None)
    connection.execute(erasures.update().where(*due).values(compacted_at=at))
