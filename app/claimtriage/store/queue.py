"""Finding cases. Each order has an index, so a page costs the same however long the queue is."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa

from claimtriage.store import case_words
from claimtriage.store.cases import OPEN
from claimtriage.store.tables.access import api_keys
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, labels, revisions

FEW = 2_000  # so many cases are sorted more quickly than a page of them is met on a walk down a long queue

Row = sa.Row[*tuple[Any, ...]]  # a case, its `holder` and `verdict`, its claim's `payload` and any `reply`
Condition = sa.ColumnElement[bool]
Order = Literal["saving", "due", "closed"]
Position = tuple[float | datetime, int]
KEYS = {
    "saving": ("expected_saving", "sequence"),
    "due": ("due_at", "opening_sequence"),
    "closed": ("closed_at", "opening_sequence"),
}

_IDS = sa.select(cases.c.claim_id).correlate(None)
_NOT_COST = cases.c.source != sa.literal_column("'cost'")  # the condition of the index by source
_NOW = sa.bindparam("now", type_=cases.c.due_at.type)
_REVOKED = sa.select(api_keys.c.name).where(api_keys.c.revoked_at.is_not(None))
_STILL_HELD = (cases.c.held_until > _NOW) & cases.c.assignee.not_in(_REVOKED)
_HOLDER = sa.case((~OPEN | _STILL_HELD, cases.c.assignee))
# PostgreSQL would take `_HOLDER IS NULL` to be rare, and sort the whole queue instead of walking its index.
_FREE = cases.c.assignee.is_(None) | (OPEN & _STILL_HELD.is_not(sa.true()))
_VERDICTS = sa.select(labels.c.verdict).filter_by(claim_id=cases.c.claim_id, source="verdict")
_VERDICT = sa.case((~OPEN, _VERDICTS.order_by(labels.c.id.desc()).limit(1).scalar_subquery()))
_ROWS = (
    sa.select(cases, _HOLDER.label("holder"), _VERDICT.label("verdict"), revisions.c.payload, decisions.c.reply)
    .join_from(cases, revisions, revisions.c.sequence == cases.c.sequence, isouter=True)
    .outerjoin(decisions, decisions.c.sequence == cases.c.sequence)
)


class Wanted(NamedTuple):
    closed: bool = False
    holder: str | None = None
    free: bool = False
    sources: Collection[str] = ()  # a case must have each, as with flags and words
    no_audits: bool = False
    flags: Collection[str] = ()
    overdue: bool = False
    words: Collection[str] = ()
    claim_id: str | None = None

    @property
    def order(self) -> Order:
        if self.closed:
            return "closed"
        return "due" if self.overdue or set(self.sources) - {"cost"} else "saving"


def of_claim(connection: sa.Connection, claim_id: str, now: datetime) -> Row | None:
    return connection.execute(_ROWS.where(cases.c.claim_id == claim_id), {"now": now}).first()


def find(
    connection: sa.Connection, wanted: Wanted, now: datetime, limit: int, after: Position | None = None
) -> Sequence[Row]:
    keys, rising = [cases.c[name] for name in KEYS[wanted.order]], wanted.order == "due"
    few, found_words = _few(connection, wanted)
    conditions = [
        *_conditions(wanted),
        *(case_words.case_has(word) for word in wanted.words if word not in found_words),
    ]
    if after:
        conditions.append(sa.tuple_(*keys) > after if rising else sa.tuple_(*keys) < after)
    if few is not None:  # IS TRUE hides the other conditions' indexes from the planner
        conditions = [few, sa.and_(*conditions).is_(sa.true())]
    ordered = [key if rising else key.desc() for key in keys]
    page = _IDS.where(*conditions).order_by(*ordered).limit(limit)
    return connection.execute(_ROWS.where(cases.c.claim_id.in_(page)).order_by(*ordered), {"now": now}).all()


def _few(connection: sa.Connection, wanted: Wanted) -> tuple[Condition | None, Collection[str]]:
    """A way to few cases, where there is one, and the words that they are known to have."""
    if wanted.holder and not wanted.closed:
        return (cases.c.assignee == wanted.holder) & cases.c.closed_at.is_(None), ()
    for ids, words in _shortcuts(connection, wanted):
        if connection.scalar(ids.offset(FEW).limit(1)) is None:
            if connection.dialect.name == "postgresql":  # which would answer IN by reading every case
                return cases.c.claim_id == sa.any_(sa.func.array(ids.scalar_subquery())), words
            return cases.c.claim_id.in_(ids), words
    return None, ()


def _shortcuts(
    connection: sa.Connection, wanted: Wanted
) -> Iterator[tuple[sa.Select[str] | sa.CompoundSelect[str], Collection[str]]]:
    """What an index finds, though not in the wanted order."""
    status = cases.c.status == ("closed" if wanted.closed else "open")
    for word in wanted.words:
        yield case_words.holders(word), [word]
    for flag in wanted.flags if wanted.order != "saving" else ():
        yield _IDS.where(status, sa.literal_column(cases.c[flag].name)), ()
    for source in set(wanted.sources) - {"cost"} if wanted.closed else ():
        yield _IDS.where(status, _NOT_COST, cases.c.source == source), ()
    if len(wanted.words) > 1:
        yield case_words.holders_of_all(connection, wanted.words, FEW + 1), wanted.words


def _conditions(wanted: Wanted) -> list[Condition]:
    conditions: list[Condition] = [OPEN, *[cases.c.due_at < _NOW] * wanted.overdue]
    if wanted.closed:  # one test alone, so that the planner has one index to choose from
        conditions = [cases.c.due_at < cases.c.closed_at if wanted.overdue else cases.c.closed_at.is_not(None)]
    conditions += [sa.literal_column(cases.c[flag].name) for flag in wanted.flags]
    conditions += [cases.c.source == source for source in wanted.sources]
    if set(wanted.sources) - {"cost"} and not wanted.closed:
        conditions.append(_NOT_COST)
    if wanted.holder:
        conditions += [cases.c.assignee == wanted.holder, _HOLDER.is_not(None)]
    if wanted.free:
        conditions.append(_FREE)
    if wanted.claim_id is not None:
        conditions.append(cases.c.claim_id == wanted.claim_id)
    if wanted.no_audits:
        conditions.append(cases.c.source != "audit")
    return conditions
