"""Shadows, and the scores that they gave."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, labels, revisions
from claimtriage.store.tables.models import shadow_scores, shadows

Row = sa.Row[*tuple[Any, ...]]
_LATEST = sa.select(shadows).order_by(shadows.c.id.desc()).limit(1)
_RUNNING = shadows.c.stopped_at.is_(None)
_SCORED = shadow_scores.join(decisions, decisions.c.sequence == shadow_scores.c.sequence)


class Score(NamedTuple):
    sequence: int
    shadow: int
    probability: float
    alert: bool
    live_alert: bool


def start(connection: sa.Connection, version: int, live: int, last_sequence: int, author: str, at: datetime) -> None:
    new = {"version": version, "live_version": live, "reached": last_sequence, "author": author, "started_at": at}
    connection.execute(shadows.insert(), new | {"tally": {}})


def stop(connection: sa.Connection, author: str, at: datetime) -> None:
    connection.execute(shadows.update().where(_RUNNING).values(stopped_at=at, stopped_by=author))


def latest(connection: sa.Connection, version: int | None = None) -> Row | None:
    return connection.execute(_LATEST.filter_by(version=version) if version else _LATEST).first()


def running(connection: sa.Connection) -> Row | None:
    shadow = latest(connection)
    return None if shadow is None or shadow.stopped_at else shadow


def every(connection: sa.Connection) -> Sequence[Row]:
    return connection.execute(sa.select(shadows).order_by(shadows.c.id)).all()


def update(connection: sa.Connection, seen: Row, taken_until: datetime | None, changes: dict[str, Any]) -> bool:
    """False if the shadow has been stopped, or another worker has taken or moved it, since it was seen."""
    same = shadows.update().filter_by(id=seen.id, reached=seen.reached, taken_until=taken_until)
    return bool(connection.execute(same.where(_RUNNING).values(changes)).rowcount)


def add_scores(connection: sa.Connection, scores: Sequence[Score]) -> None:
    insert_rows(connection, shadow_scores, scores)


def disagreements(connection: sa.Connection, shadow: Row, most: int) -> Sequence[Row]:
    """The latest decisions that would change."""
    shown = (
        revisions.c.claim_id,
        *decisions.c["decision_id", "fraud_probability", "stake"],
        *shadow_scores.c["probability", "alert"],
    )
    differ = *_own(shadow), shadow_scores.c.alert != shadow_scores.c.live_alert
    query = (
        sa.select(*shown)
        .select_from(_SCORED.join(revisions, revisions.c.sequence == decisions.c.sequence))
        .where(*differ)
        .order_by(shadow_scores.c.sequence.desc())
    )
    return connection.execute(query.limit(most)).all()


def investigated(connection: sa.Connection, shadow: Row) -> Sequence[Row]:
    """The scored decisions that opened a case, each with its claim's latest verdict."""
    verdicts = sa.select(labels.c.verdict).where(labels.c.claim_id == cases.c.claim_id, labels.c.source == "verdict")
    query = sa.select(
        *shadow_scores.c["alert", "live_alert"],
        *decisions.c["stake", "investigation_chance", "basis"],  # a case's source changes if it opens again
        cases.c.expected_saving,
        verdicts.order_by(labels.c.id.desc()).limit(1).scalar_subquery().label("verdict"),
    ).select_from(_SCORED.join(cases, cases.c.opening_sequence == shadow_scores.c.sequence))
    sent = decisions.c.decision == "investigate", decisions.c.investigation_chance > 0
    return connection.execute(query.where(*_own(shadow), *sent)).all()


def _own(shadow: Row) -> tuple[sa.ColumnElement[bool], ...]:
    return shadow_scores.c.shadow == shadow.id, shadow_scores.c.sequence <= shadow.reached
