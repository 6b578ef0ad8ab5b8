"""Each party's claims in time order. It follows from the revisions and labels, and can be rebuilt from them."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import party_claims
from claimtriage.store.tables.claims import decisions, revisions

Row = sa.Row[*tuple[Any, ...]]
_KEY = party_claims.c.time, party_claims.c.sequence
_REVISIONS = sa.select(*revisions.c["sequence", "claim_id", "revision", "claim_time", "payload"]).order_by("sequence")


class Filing(NamedTuple):
    party: int
    time: float
    sequence: int


def revisions_between(connection: sa.Connection, after: int, last: int) -> Sequence[Row]:
    return connection.execute(_REVISIONS.where(revisions.c.sequence.between(after + 1, last))).all()


def revisions_of(connection: sa.Connection, claim_ids: Collection[str]) -> Sequence[Row]:
    return connection.execute(_REVISIONS.where(revisions.c.claim_id.in_(claim_ids))).all()


def received_at(connection: sa.Connection, sequence: int) -> datetime | None:
    return connection.scalar(sa.select(revisions.c.received_at).where(revisions.c.sequence == sequence))


def refile(connection: sa.Connection, sequences: Collection[int], new: Sequence[Filing]) -> None:
    """Replace whatever these revisions were filed under."""
    connection.execute(party_claims.delete().where(party_claims.c.sequence.in_(sequences)))
    insert_rows(connection, party_claims, sorted(new))


def nearest(connection: sa.Connection, around: Filing, most: int, *, later: bool) -> Sequence[Row]:
    """A party's claims on one side of a place in its timeline, the nearest first."""
    key, own = sa.tuple_(*_KEY), (around.time, around.sequence)
    side = sa.select(*_KEY).where(party_claims.c.party == around.party, key > own if later else key < own)
    near = side.order_by(*(column if later else column.desc() for column in _KEY)).limit(most).subquery()
    query = (
        sa.select(near, revisions.c.claim_id, revisions.c.payload, decisions.c.decision, decisions.c.fraud_probability)
        .join_from(near, revisions, revisions.c.sequence == near.c.sequence)
        .outerjoin(decisions, decisions.c.sequence == near.c.sequence)
    )
    return sorted(connection.execute(query), key=lambda row: (row.time, row.sequence), reverse=not later)
