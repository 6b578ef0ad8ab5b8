"""Decided claims as another version would meet them, and what has happened to the history since."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.direct import run
from claimtriage.store.tables.claims import decisions, labels, revisions

Rows = Sequence[sa.Row[*tuple[Any, ...]]]
_DECIDED = sa.select(
    *decisions.c["sequence", "decided_at", "policy_version", "fraud_probability", "decision", "basis"],
    *revisions.c["claim_id", "source", "payload"],
).join_from(decisions, revisions)


def hold_still(connection: sa.Connection) -> None:
    """Called first on a reading connection, it makes all its queries see one moment. It blocks no writer."""
    run(
        connection,
        "BEGIN" if connection.dialect.name == "sqlite" else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    )


def latest(connection: sa.Connection, most: int) -> Rows:
    return connection.execute(_DECIDED.order_by(decisions.c.sequence.desc()).limit(most)).all()


def after(connection: sa.Connection, sequence: int, most: int) -> Rows:
    # PostgreSQL does not carry an inequality across a join, and would read the revisions from their start.
    later = decisions.c.sequence > sequence, revisions.c.sequence > sequence
    return connection.execute(_DECIDED.where(*later).order_by(decisions.c.sequence).limit(most)).all()


def count_after(connection: sa.Connection, sequence: int, last: int) -> int:
    within = decisions.c.sequence.between(sequence + 1, last)
    return connection.execute(sa.select(sa.func.count()).where(within)).scalar_one()


def revised_after(connection: sa.Connection, sequence: int) -> set[str]:
    later = revisions.c.sequence > sequence, revisions.c.revision > 1
    return set(connection.scalars(sa.select(revisions.c.claim_id).where(*later)))


def last_label_before(connection: sa.Connection, moment: datetime) -> int:
    query = sa.select(labels.c.id).where(labels.c.recorded_at < moment).order_by(labels.c.id.desc()).limit(1)
    return connection.scalar(query) or 0


def labels_of(connection: sa.Connection, claim_ids: Collection[str]) -> Rows:
    """Newest first."""
    query = sa.select(*labels.c["claim_id", "verdict", "source", "known_at", "recorded_at"])
    return connection.execute(query.where(labels.c.claim_id.in_(claim_ids)).order_by(labels.c.id.desc())).all()
