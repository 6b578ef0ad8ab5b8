"""The policy's versions, and the stored decisions that a draft of it is tried on."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.tables.casework import case_events
from claimtriage.store.tables.claims import alerts, decisions, labels, revisions
from claimtriage.store.tables.models import policies

Row = sa.Row[*tuple[Any, ...]]
_PART = 2_000


class Span(NamedTuple):
    """Milliseconds since 1970, with which decision ids begin. The end is left out."""

    start: int
    end: int

    def has_decision(self) -> sa.ColumnElement[bool]:
        return (decisions.c.decision_id >= f"{self.start:012x}") & (decisions.c.decision_id < f"{self.end:012x}")


def up_to(connection: sa.Connection, version: int, most: int) -> Sequence[Row]:
    """The newest first."""
    query = sa.select(policies).where(policies.c.version <= version).order_by(policies.c.version.desc())
    return connection.execute(query.limit(most)).all()


def time_from_last(connection: sa.Connection, span: Span, skipped: int = 0) -> int | None:
    """When the span's last decision was made, or the one that many before it."""
    query = sa.select(decisions.c.decision_id).where(span.has_decision()).order_by(decisions.c.decision_id.desc())
    found = connection.scalar(query.offset(skipped).limit(1))
    return int(found[:12], 16) if found else None


def decided(connection: sa.Connection, span: Span, most: int, with_alerts: bool) -> Iterator[Sequence[Row]]:
    """The span's first decisions, in parts. A reply is large, so it comes only with a rule's or an alert's."""
    first = sa.select(decisions.c.sequence).where(span.has_decision()).order_by(decisions.c.decision_id).limit(most)
    wanted = decisions.c.basis == "rule"
    if with_alerts:
        wanted |= (decisions.c.decision == "investigate") | (decisions.c.basis != "cost")
    query = sa.select(
        *decisions.c["sequence", "decision_id", "decided_at", "author", "fraud_probability", "decision", "basis"],
        *revisions.c["claim_id", "revision", "payload"],
        sa.case((wanted, decisions.c.reply)).label("reply"),
    ).select_from(decisions.join(revisions))
    query = query.where(decisions.c.sequence.in_(first.correlate(None))).execution_options(yield_per=_PART)
    return connection.execute(query).partitions()


def verdicts(connection: sa.Connection, claim_ids: Sequence[str]) -> list[Row]:
    query = sa.select(*labels.c["recorded_at", "claim_id", "verdict"]).filter_by(source="verdict").order_by(labels.c.id)
    return _of_claims(connection, query, labels.c.claim_id, claim_ids)


def referrals(connection: sa.Connection, claim_ids: Sequence[str]) -> list[Row]:
    query = sa.select(*case_events.c["at", "claim_id"]).filter_by(action="referred")
    return _of_claims(connection, query, case_events.c.claim_id, claim_ids)


def sent_before(connection: sa.Connection, claim_ids: Sequence[str], span: Span) -> list[Row]:
    """When earlier decisions opened these claims' cases."""
    query = sa.select(decisions.c.decided_at, revisions.c.claim_id).select_from(decisions.join(revisions))
    start = datetime.fromtimestamp(span.start / 1000, UTC)
    opening = decisions.c.decision == "investigate", decisions.c.investigation_chance > 0
    return _of_claims(
        connection, query.where(*opening, decisions.c.decided_at < start), revisions.c.claim_id, claim_ids
    )


def worths_before(connection: sa.Connection, day: int, most: int) -> list[float]:
    """Of the latest alerts before a day, oldest first."""
    query = sa.select(alerts.c.worth).where(alerts.c.day < day).order_by(alerts.c.day.desc(), alerts.c.place.desc())
    return list(connection.scalars(query.limit(most)))[::-1]


def _of_claims(connection: sa.Connection, query: Any, column: Any, claim_ids: Sequence[str]) -> list[Row]:
    parts = (claim_ids[at : at + _PART] for at in range(0, len(claim_ids), _PART))
    return [row for part in parts for row in connection.execute(query.where(column.in_(part)))]
