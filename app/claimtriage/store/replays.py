"""All that was stored of one decision."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.errors import ErasedError
from claimtriage.store.tables.claims import decisions, revisions

Stored = sa.Row[*tuple[Any, ...]]


def decision(connection: sa.Connection, sequence: int) -> Stored:
    query = sa.select(decisions, *revisions.c["claim_id", "payload"]).join(revisions)
    if found := connection.execute(query.where(decisions.c.sequence == sequence)).first():
        return found
    raise ErasedError("this claim was erased")


def sent_to_investigation(connection: sa.Connection, claim_id: str, before: int) -> list[datetime]:
    """When a claim's earlier revisions opened its case. In observe mode their chance was 0, and none opened."""
    opened = decisions.c.decision == "investigate", decisions.c.investigation_chance > 0
    query = sa.select(decisions.c.decided_at).join(revisions).where(*opened)
    return list(connection.scalars(query.where(revisions.c.claim_id == claim_id, revisions.c.sequence < before)))
