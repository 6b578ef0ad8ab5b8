"""Claim revisions, and the decisions made on them."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows, marks, run
from claimtriage.store.tables.claims import decisions, revisions


class NewRevision(NamedTuple):
    sequence: int
    claim_id: str
    revision: int
    claim_time: float | None
    received_at: datetime
    source: Literal["live", "import"]
    payload: str


class NewDecision(NamedTuple):
    sequence: int
    decision_id: str
    decided_at: datetime
    author: str
    model_version: int
    policy_version: int
    fraud_probability: float
    decision: str
    basis: str
    investigation_chance: float
    inputs: str
    reply: str
    stake: float


_LATEST = """
    SELECT claim_id, max(r.sequence), max((SELECT d.sequence FROM decisions d WHERE d.sequence = r.sequence))
    FROM claim_revisions r WHERE claim_id IN {} GROUP BY claim_id
"""
_PAYLOADS = "SELECT sequence, claim_id, payload FROM claim_revisions WHERE"
_RECORDS = sa.select(revisions, decisions.c.decision_id, decisions.c.decided_at, decisions.c.reply).select_from(
    revisions.outerjoin(decisions)
)
Record = sa.Row[*tuple[Any, ...]]  # a revision, with its decision if it has one


def add(connection: sa.Connection, new: Sequence[NewRevision], decided: Sequence[NewDecision] = ()) -> None:
    insert_rows(connection, revisions, new)
    insert_rows(connection, decisions, decided)


def latest(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, tuple[Record, Record | None]]:
    """For each stored claim, its latest revision and its latest one with a decision."""
    found = run(connection, _LATEST.format(marks(len(claim_ids))), list(claim_ids)).fetchall() if claim_ids else []
    records = by_sequence(connection, {sequence for _, *sequences in found for sequence in sequences if sequence})
    return {claim_id: (records[last], records.get(decided)) for claim_id, last, decided in found}


def stored_among(connection: sa.Connection, claim_ids: Sequence[str]) -> list[str]:
    """A quick sieve for a file's ids, most of which are new."""
    sql = f"SELECT DISTINCT claim_id FROM claim_revisions WHERE claim_id IN {marks(len(claim_ids))}"
    return [claim_id for (claim_id,) in run(connection, sql, claim_ids).fetchall()] if claim_ids else []


def by_sequence(connection: sa.Connection, sequences: Collection[int]) -> dict[int, Record]:
    if not sequences:
        return {}
    return {row.sequence: row for row in connection.execute(_RECORDS.where(revisions.c.sequence.in_(sequences)))}


def by_decision(connection: sa.Connection, decision_id: str) -> Record | None:
    return connection.execute(_RECORDS.where(decisions.c.decision_id == decision_id)).first()


def of_claim(connection: sa.Connection, claim_id: str) -> Sequence[Record]:
    return connection.execute(_RECORDS.where(revisions.c.claim_id == claim_id).order_by(revisions.c.revision)).all()


def current(connection: sa.Connection, claim_ids: Collection[str]) -> Sequence[Record]:
    """The latest revision of each stored claim, without its decision."""
    last = sa.select(sa.func.max(revisions.c.sequence)).where(revisions.c.claim_id.in_(claim_ids))
    wanted = revisions.c.sequence.in_(last.group_by(revisions.c.claim_id).correlate(None))
    return connection.execute(sa.select(*revisions.c["sequence", "claim_id", "payload"]).where(wanted)).all()


def ids_between(connection: sa.Connection, after: int, last: int, seeded: int) -> set[str]:
    """The claims with a revision in a range, but for first revisions up to `seeded`."""
    due = revisions.c.sequence.between(after + 1, last), (revisions.c.revision > 1) | (revisions.c.sequence > seeded)
    return set(connection.scalars(sa.select(revisions.c.claim_id).where(*due)))


def firsts_between(connection: sa.Connection, after: int, last: int) -> list[tuple[int, str, str]]:
    return run(connection, f"{_PAYLOADS} sequence > ? AND sequence <= ? AND revision = 1", (after, last)).fetchall()


def first_imports(connection: sa.Connection) -> Iterable[tuple[str, str]]:
    """The id and payload of each claim that came in a file, to be imported or decided, oldest first."""
    in_file = (revisions.c.source == "import") | revisions.c.claim_id.like("_" * 20 + "-%")  # as files' ids are made
    query = sa.select(revisions.c.claim_id, revisions.c.payload).where(in_file, revisions.c.revision == 1)
    return connection.execute(query.order_by(revisions.c.sequence).execution_options(yield_per=10_000))


def all_of(connection: sa.Connection, claim_ids: Collection[str]) -> list[tuple[int, str, str]]:
    return run(connection, f"{_PAYLOADS} claim_id IN {marks(len(claim_ids))}", list(claim_ids)).fetchall()


def last_two(connection: sa.Connection, claim_id: str, up_to: int) -> list[tuple[int, str, str]]:
    sql = f"{_PAYLOADS} claim_id = ? AND sequence <= ? ORDER BY revision DESC LIMIT 2"
    return run(connection, sql, (claim_id, up_to)).fetchall()


def payloads_at(connection: sa.Connection, sequences: list[int]) -> list[tuple[int, str, str]]:
    return (
        run(connection, f"{_PAYLOADS} sequence IN {marks(len(sequences))}", sequences).fetchall() if sequences else []
    )


def replies(connection: sa.Connection, decision_ids: Collection[str]) -> dict[str, str]:
    query = sa.select(decisions.c.decision_id, decisions.c.reply).where(decisions.c.decision_id.in_(decision_ids))
    return dict(connection.execute(query).all())
