"""Labels: investigators' verdicts, and the outcomes that came in files."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows, marks, run
from claimtriage.store.tables.claims import labels

Source = Literal["verdict", "import"]
_DECISIONS = "SELECT decision_id, claim_id FROM claim_revisions LEFT JOIN decisions USING (sequence)"


class NewLabel(NamedTuple):
    claim_id: str
    source: Source
    verdict: str
    known_at: float | None
    recorded_at: datetime
    author: str
    decision_id: str | None = None
    note: str | None = None
    recovered_amount: float | None = None
    fraud_kind: str | None = None


def add(connection: sa.Connection, new: Sequence[NewLabel]) -> None:
    insert_rows(connection, labels, new)


def of_claim(connection: sa.Connection, claim_id: str) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return connection.execute(sa.select(labels).where(labels.c.claim_id == claim_id).order_by(labels.c.id)).all()


class Given(NamedTuple):
    """What a verdict said."""

    decision_id: str | None
    verdict: str
    note: str | None
    recovered_amount: float | None
    fraud_kind: str | None


def given(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, list[Given]]:
    """Each claim's verdicts, oldest first."""
    sql = f"SELECT claim_id, {','.join(Given._fields)} FROM labels WHERE source = 'verdict' AND claim_id IN"
    found: dict[str, list[Given]] = {}
    for claim_id, *said in _among(connection, f"{sql} {{}} ORDER BY id", claim_ids):
        found.setdefault(claim_id, []).append(Given(*said))
    return found


def latest_decisions(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, str | None]:
    """For each stored claim, the decision that a verdict answers unless it names another."""
    found: dict[str, str | None] = {}
    for decision_id, claim_id in _among(
        connection, f"{_DECISIONS} WHERE claim_id IN {{}} ORDER BY revision", claim_ids
    ):
        found[claim_id] = decision_id or found.get(claim_id)
    return found


def claims_decided(connection: sa.Connection, decision_ids: Collection[str]) -> dict[str, str]:
    return dict(_among(connection, f"{_DECISIONS} WHERE decision_id IN {{}}", decision_ids))


def _among(connection: sa.Connection, sql: str, ids: Collection[str]) -> list[Any]:
    return run(connection, sql.format(marks(len(ids))), list(ids)).fetchall() if ids else []


class Label(NamedTuple):
    verdict: str
    source: Source
    known_at: float | None


def latest(connection: sa.Connection, source: Source, claim_ids: Collection[str] | None = None) -> dict[str, Label]:
    """Each claim's latest label from one source."""
    if claim_ids is not None and not claim_ids:
        return {}
    query = sa.select(*labels.c["claim_id", "verdict", "source", "known_at"]).where(labels.c.source == source)
    if claim_ids is not None:
        query = query.where(labels.c.claim_id.in_(claim_ids))
    return {claim_id: Label(*label) for claim_id, *label in connection.execute(query.order_by(labels.c.id))}


def standing(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, Label]:
    """Each claim's latest verdict or, where that is missing or inconclusive, its latest label from a file."""
    verdicts = latest(connection, "verdict", claim_ids).items()
    return latest(connection, "import", claim_ids) | {c: v for c, v in verdicts if v.verdict != "inconclusive"}


def frauds_between(connection: sa.Connection, after: int, last: int) -> set[str]:
    """The claims with a label in a range that are, or ever were, labelled as fraud."""
    other = labels.alias()
    ever = sa.exists().where(other.c.claim_id == labels.c.claim_id, other.c.verdict == "fraud")
    return set(connection.scalars(sa.select(labels.c.claim_id).where(labels.c.id.between(after + 1, last), ever)))
