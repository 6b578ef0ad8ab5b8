"""The words that a search finds cases by."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import case_words, cases
from claimtriage.store.tables.claims import revisions

Waiting = sa.Row[*tuple[Any, ...]]
_LAST_CHARACTER = "\U0010ffff"


class _Word(NamedTuple):
    claim_id: str
    word: str


def waiting(connection: sa.Connection, most: int) -> Sequence[Waiting]:
    """Cases whose words are not stored yet, with their claims: the open ones first, then the newest."""
    query = sa.select(cases.c.claim_id, cases.c.sequence, revisions.c.payload).where(sa.text("NOT searchable"))
    query = query.join_from(cases, revisions, revisions.c.sequence == cases.c.sequence)
    return connection.execute(query.order_by(cases.c.status.desc(), cases.c.sequence.desc()).limit(most)).all()


def replace(connection: sa.Connection, words: Mapping[tuple[str, int], Collection[str]]) -> None:
    """`words` is by claim id and sequence. A case that has moved on or been erased meanwhile is left alone."""
    named = cases.c.claim_id.in_([claim_id for claim_id, _ in words])
    stored = connection.execute(sa.select(*cases.c["claim_id", "sequence"]).where(named))
    current = {row.claim_id: words[key] for row in stored if (key := (row.claim_id, row.sequence)) in words}
    connection.execute(case_words.delete().where(case_words.c.claim_id.in_(current)))
    insert_rows(connection, case_words, [_Word(claim_id, word) for claim_id, own in current.items() for word in own])
    connection.execute(cases.update().where(cases.c.claim_id.in_(current)).values(searchable=True))


def holders(start: str) -> sa.Select[str]:
    """The claims with a word that begins so."""
    word = case_words.c.word  # PostgreSQL's BETWEEN refuses the COLLATE that comes with each bound
    return sa.select(case_words.c.claim_id).where(word >= start, word < start + _LAST_CHARACTER)


def holders_of_all(connection: sa.Connection, starts: Collection[str], most: int) -> sa.CompoundSelect[str]:
    """A whole word's claims are stored in order, so that such lists are merged, at a fifth of the cost of a sort."""
    word, lists = case_words.c.word, []
    for start in starts:
        words = holders(start).with_only_columns(word).limit(1)
        first, last = (connection.scalar(words.order_by(end)) for end in (word.asc(), word.desc()))
        lists.append(sa.select(case_words.c.claim_id).where(word == first) if first == last else holders(start))
    return sa.intersect(*lists).order_by("claim_id").limit(most)


def case_has(start: str) -> sa.ColumnElement[bool]:
    """A test of one case after another. PostgreSQL would turn EXISTS into a join over all who have the word."""
    return holders(start).where(case_words.c.claim_id == cases.c.claim_id).limit(1).scalar_subquery().is_not(None)
