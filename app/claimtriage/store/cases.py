"""Cases: one for each claim that was ever sent to investigation or referred, and what people did to it."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from claimtriage.store import labels
from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import case_events, cases

Action = Literal["taken", "released", "handed_over", "note", "due_date", "reported", "referred"]
Event = sa.Row[*tuple[Any, ...]]
OPEN = cases.c.status == sa.literal_column("'open'")  # a literal, so that a prepared plan knows how many it means

# An open case moves to its latest decision. A closed one starts afresh, unless only its fraud verdict reopens it.
# The duplicate mark stays, or a small revision would hide a copy.
_ON_CONFLICT = """ON CONFLICT (claim_id) DO UPDATE SET
    status = 'open', closed_at = NULL, searchable = false,
    expected_saving = excluded.expected_saving, sequence = excluded.sequence,
    duplicate = cases.duplicate OR excluded.duplicate, novel = excluded.novel, false_alarm = excluded.false_alarm,
    source = CASE WHEN cases.status = 'open' OR excluded.source = 'case' THEN cases.source ELSE excluded.source END,
    due_at = CASE WHEN cases.status = 'open' THEN cases.due_at ELSE excluded.due_at END,
    assignee = CASE WHEN cases.status = 'open' THEN cases.assignee END
"""


class OpenCase(NamedTuple):
    claim_id: str
    expected_saving: float
    sequence: int
    opening_sequence: int
    opened_at: datetime
    due_at: datetime
    source: str
    duplicate: bool = False
    novel: bool = False
    false_alarm: bool = False
    status: str = "open"


def open_all(connection: sa.Connection, opened: Sequence[OpenCase]) -> None:
    insert_rows(connection, cases, opened, _ON_CONFLICT)


def close(connection: sa.Connection, claim_id: str, at: datetime, by: str | None = None) -> None:
    close_all(connection, [claim_id], at, by)


def close_all(connection: sa.Connection, claim_ids: Collection[str], at: datetime, by: str | None = None) -> None:
    """`by` becomes the assignee, so that people find the cases that they closed."""
    still_open = [claim_id for claim_id, status in statuses(connection, claim_ids).items() if status == "open"]
    closing = cases.update().where(cases.c.claim_id.in_(still_open))
    connection.execute(closing.values(status="closed", closed_at=at, assignee=by or cases.c.assignee))


def change(connection: sa.Connection, claim_id: str, **values: object) -> None:
    connection.execute(cases.update().where(cases.c.claim_id == claim_id).values(values))


def held(connection: sa.Connection, claim_ids: Collection[str]) -> set[str]:
    """The claims that may not be auto-accepted: those with an open case or a standing fraud verdict."""
    if not claim_ids:
        return set()
    verdicts = labels.latest(connection, "verdict", claim_ids)
    return {c for c, status in statuses(connection, claim_ids).items() if status == "open"} | {
        c for c, label in verdicts.items() if label.verdict == "fraud"
    }


def statuses(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, str]:
    """With a test of the status in the query, SQLite's planner would walk the whole queue's index."""
    found = connection.execute(sa.select(cases.c.claim_id, cases.c.status).where(cases.c.claim_id.in_(claim_ids)))
    return {row.claim_id: row.status for row in found}


def count_open(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(OPEN)).scalar_one()


def add_event(
    connection: sa.Connection, claim_id: str, at: datetime, author: str, action: Action, detail: str | None = None
) -> None:
    row = {"claim_id": claim_id, "at": at, "author": author, "action": action, "detail": detail}
    connection.execute(case_events.insert(), row)


def events(connection: sa.Connection, claim_id: str) -> Sequence[Event]:
    query = sa.select(*case_events.c["at", "author", "action", "detail"]).where(case_events.c.claim_id == claim_id)
    return connection.execute(query.order_by(case_events.c.id)).all()


def referred_since(connection: sa.Connection, claim_id: str, at: datetime) -> bool:
    referrals = sa.select(case_events.c.id).filter_by(claim_id=claim_id, action="referred")
    return connection.scalar(referrals.where(case_events.c.at > at).limit(1)) is not None
