"""Everywhere that a claim leaves a trace, and its removal: the one exception to append-only."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from claimtriage.store.direct import marks, run
from claimtriage.store.tables.accountability import erased_revisions
from claimtriage.store.tables.casework import case_events, case_words, cases, party_claims
from claimtriage.store.tables.claims import decisions, idempotency_keys, labels, revisions
from claimtriage.store.tables.history import born_clusters, events
from claimtriage.store.tables.models import model_files, policies, shadow_scores
from claimtriage.store.tables.webhooks import outbox

Row = sa.Row[*tuple[Any, ...]]
BY_CLAIM = case_words, case_events, cases, outbox, labels
BY_SEQUENCE = party_claims, shadow_scores, decisions, revisions
TABLES = (*BY_CLAIM, *BY_SEQUENCE, events, idempotency_keys, born_clusters, policies, model_files)
PAGE = 5_000
TOMBSTONE = {"claim_id": "", "source": "erased", "verdict": "inconclusive", "author": ""}


def payloads(connection: sa.Connection) -> Iterator[tuple[int, str, str]]:
    sql = f"SELECT sequence, claim_id, payload FROM claim_revisions WHERE sequence > ? ORDER BY sequence LIMIT {PAGE}"
    after = 0
    while page := run(connection, sql, [after]).fetchall():
        yield from page
        after = page[-1][0]


def revisions_of(connection: sa.Connection, claim_ids: Collection[str]) -> Sequence[Row]:
    query = sa.select(*revisions.c["sequence", "received_at"], decisions.c.sequence.is_not(None).label("decided"))
    return connection.execute(query.outerjoin(decisions).where(revisions.c.claim_id.in_(claim_ids))).all()


def count_casework(connection: sa.Connection, claim_ids: Collection[str]) -> dict[str, int]:
    tables = {"labels": labels, "cases": cases, "case_events": case_events}
    return {
        name: connection.execute(sa.select(sa.func.count()).where(table.c.claim_id.in_(claim_ids))).scalar_one()
        for name, table in tables.items()
    }


def latest_time(connection: sa.Connection) -> float | None:
    return connection.scalar(sa.select(sa.func.max(revisions.c.claim_time)))


def label_ids(connection: sa.Connection, claim_ids: Collection[str]) -> set[int]:
    return set(connection.scalars(sa.select(labels.c.id).where(labels.c.claim_id.in_(claim_ids))))


def receipts(connection: sa.Connection, results: Collection[int]) -> Sequence[Row]:
    """Those that name one of these numbers, each with the label that has its number, if there is one."""
    query = sa.select(idempotency_keys, labels).outerjoin(labels, labels.c.id == idempotency_keys.c.result_id)
    return connection.execute(query.where(idempotency_keys.c.result_id.in_(results))).all()


def remove(
    connection: sa.Connection, claim_ids: Collection[str], sequences: Collection[int], tokens: Collection[str]
) -> None:
    """The newest label is blanked and stays, or its id would be given out again behind the history index's back."""
    newest = labels.c.id == (connection.scalar(sa.select(sa.func.max(labels.c.id))) or 0)
    blank = {column.name: None for column in labels.c if column.nullable} | TOMBSTONE
    connection.execute(labels.delete().where(labels.c.claim_id == TOMBSTONE["claim_id"], ~newest))
    connection.execute(labels.update().where(newest, labels.c.claim_id.in_(claim_ids)).values(blank))
    connection.execute(idempotency_keys.delete().where(idempotency_keys.c.token.in_(tokens)))
    for table in BY_CLAIM:
        connection.execute(table.delete().where(table.c.claim_id.in_(claim_ids)))
    for table in BY_SEQUENCE:
        connection.execute(table.delete().where(table.c.sequence.in_(sequences)))


def remove_clusters(connection: sa.Connection, version: int, families: Collection[int] | None) -> None:
    """Some of a version's families, or with None all of them."""
    chosen = sa.true() if families is None else born_clusters.c.family.in_(families)
    connection.execute(born_clusters.delete().where(born_clusters.c.model_version == version, chosen))


def erased_events(connection: sa.Connection) -> Sequence[Row]:
    """Whichever version filed them. It reads the whole index, so it is not for under the write lock."""
    erased = events.c.sequence.in_(sa.select(erased_revisions.c.sequence))
    return connection.execute(sa.select(*events.primary_key).where(erased)).all()


def remove_events(connection: sa.Connection, keys: Sequence[Row]) -> None:
    own = (column == sa.bindparam(column.name) for column in events.primary_key)
    connection.execute(events.delete().where(*own), [key._asdict() for key in keys])


def replies_with_similar(connection: sa.Connection, after: int) -> Iterator[tuple[int, str]]:
    sql = (
        f"SELECT sequence, reply FROM decisions WHERE sequence > ? AND reply NOT LIKE ? ORDER BY sequence LIMIT {PAGE}"
    )
    while page := run(connection, sql, [after, '%"similar_claims":[]%']).fetchall():
        yield from page
        after = page[-1][0]


def replies(connection: sa.Connection, sequences: Sequence[int]) -> list[tuple[int, str]]:
    sql = f"SELECT sequence, reply FROM decisions WHERE sequence IN {marks(len(sequences))}"
    return run(connection, sql, sequences).fetchall()


def rewrite_reply(connection: sa.Connection, sequence: int, reply: str) -> None:
    run(connection, "UPDATE decisions SET reply = ? WHERE sequence = ?", (reply, sequence))


def every_policy(connection: sa.Connection) -> dict[int, dict[str, Any]]:
    return {row.version: row.policy for row in connection.execute(sa.select(*policies.c["version", "policy"]))}


def rewrite_policy(connection: sa.Connection, version: int, policy: dict[str, Any]) -> None:
    connection.execute(policies.update().filter_by(version=version).values(policy=policy))
