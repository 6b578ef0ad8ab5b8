"""Cases: one for each claim that was ever sent to investigation."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store import labels
from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions

Case = sa.Row[*tuple[Any, ...]]
_OPEN = cases.c.status == "open"
_CASES = sa.select(cases, decisions.c.reply).join(decisions, decisions.c.sequence == cases.c.sequence)


class OpenCase(NamedTuple):
    claim_id: str
    expected_saving: float
    sequence: int
    opening_sequence: int
    opened_at: datetime
    due_at: datetime
    source: str
    status: str = "open"


def open_all(connection: sa.Connection, opened: Sequence[OpenCase]) -> None:
    """Open each claim's case, or move the one it has to its latest decision."""
    update = (
        "status = 'open', closed_at = NULL, expected_saving = excluded.expected_saving, sequence = excluded.sequence"
    )
    insert_rows(connection, cases, opened, f"ON CONFLICT (claim_id) DO UPDATE SET {update}")


def close(connection: sa.Connection, claim_id: str, at: datetime) -> None:
    connection.execute(cases.update().where(cases.c.claim_id == claim_id, _OPEN).values(status="closed", closed_at=at))


def of_claim(connection: sa.Connection, claim_id: str) -> Case | None:
    return connection.execute(_CASES.where(cases.c.claim_id == claim_id)).first()


def held(connection: sa.Connection, claim_ids: Collection[str]) -> set[str]:
    """The claims that may not be auto-accepted: those with an open case or a standing fraud verdict."""
    if not claim_ids:
        return set()
    # The status is tested here, or SQLite's planner would walk the whole queue's index.
    found = connection.execute(sa.select(cases.c.claim_id, cases.c.status).where(cases.c.claim_id.in_(claim_ids)))
    verdicts = labels.latest(connection, "verdict", claim_ids)
    return {c for c, status in found if status == "open"} | {
        c for c, label in verdicts.items() if label.verdict == "fraud"
    }


def queue(connection: sa.Connection, limit: int, after: tuple[float, int] | None) -> Sequence[Case]:
    query = _CASES.where(_OPEN).order_by(cases.c.expected_saving.desc(), cases.c.sequence.desc()).limit(limit)
    if after:
        query = query.where(sa.tuple_(cases.c.expected_saving, cases.c.sequence) < after)
    return connection.execute(query).all()


def count_open(connection: sa.Connection) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_OPEN)).scalar_one()
