"""The record of erasures."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import in_parts, insert_rows, marks, run
from claimtriage.store.tables.accountability import erased_claims, erasures

Erasure = sa.Row[*tuple[Any, ...]]


class _Blocked(NamedTuple):
    digest: str
    erasure: int


def add(connection: sa.Connection, **values: Any) -> int:
    return connection.execute(erasures.insert().values(claims=0, **values).returning(erasures.c.id)).scalar_one()


def every(connection: sa.Connection) -> Sequence[Erasure]:
    return connection.execute(sa.select(erasures).order_by(erasures.c.id)).all()


def block(connection: sa.Connection, erasure: int, digests: Collection[str], last_sequence: int) -> None:
    """Keep these claims out, and their sequence numbers from being given out again."""
    insert_rows(connection, erased_claims, [_Blocked(digest, erasure) for digest in digests], "ON CONFLICT DO NOTHING")
    change = {"claims": erasures.c.claims + len(digests), "last_sequence": last_sequence}
    connection.execute(erasures.update().filter_by(id=erasure).values(change))


def blocked(connection: sa.Connection, digests: Sequence[str]) -> set[str]:
    sql = "SELECT digest FROM erased_claims WHERE digest IN "
    return {row[0] for part in in_parts(digests) for row in run(connection, sql + marks(len(part)), part).fetchall()}


def finish(connection: sa.Connection, erasure: int, at: datetime) -> None:
    connection.execute(erasures.update().filter_by(id=erasure).values(finished_at=at))
