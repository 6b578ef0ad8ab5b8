"""Decisions and verdicts in bulk. Each page is a read of its own, so a slow reader holds nothing up."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.database import Database
from claimtriage.store.direct import run
from claimtriage.store.tables.claims import labels, revisions

PAGE = 5_000
Page = list[tuple[Any, ...]]

# The empty text keeps the planner off the index of ids, in which it would read the whole period for each page.
_DECISIONS = """
    SELECT d.decision_id, r.claim_id, r.revision, d.decided_at, d.author, d.model_version, d.policy_version,
        d.fraud_probability, d.decision, d.basis, d.investigation_chance, d.reply,
        v.verdict, v.recorded_at, v.author, v.fraud_kind, v.recovered_amount, v.note, r.payload
    FROM decisions AS d
    JOIN claim_revisions AS r ON r.sequence = d.sequence
    LEFT JOIN labels AS v ON v.id = (SELECT max(id) FROM labels WHERE claim_id = r.claim_id AND source = 'verdict')
    WHERE d.sequence >= ? AND d.sequence < ? AND d.decision_id || '' BETWEEN ? AND ?
    ORDER BY d.sequence
"""


def decision_pages(database: Database, since: datetime | None, until: datetime | None) -> Iterator[Page]:
    """Each decision with its claim's latest verdict, in the order in which the claims were stored."""
    period = _id_at(since) if since else "0", _id_at(until) if until else "g"
    with database.read() as connection:
        # Adding 0 has the ends found in the period's part of the index, and not by walking the table.
        sql = "SELECT min(sequence + 0), max(sequence + 0) FROM decisions WHERE decision_id BETWEEN ? AND ?"
        first, last = run(connection, sql, period).fetchone()
    for start in range(first, last + 1, PAGE) if last else ():
        with database.read() as connection:
            page = run(connection, _DECISIONS, (start, min(start + PAGE, last + 1), *period)).fetchall()
        if page:
            yield page


def verdict_pages(database: Database, since: datetime | None, until: datetime | None) -> Iterator[Page]:
    """Every verdict, corrected ones too, with its claim's latest revision."""
    own = revisions.c.claim_id == labels.c.claim_id
    payload = sa.select(revisions.c.payload).where(own).order_by(revisions.c.revision.desc()).limit(1)
    later = labels.alias()
    stands = ~sa.exists().where(
        later.c.claim_id == labels.c.claim_id, later.c.id > labels.c.id, later.c.source == "verdict"
    )
    shown = labels.c["id", "claim_id", "decision_id", "verdict", "recorded_at", "author", "fraud_kind"]
    query = sa.select(*shown, labels.c.recovered_amount, labels.c.note, stands, payload.scalar_subquery())
    query = query.where(labels.c.source == "verdict").order_by(labels.c.id).limit(PAGE)
    if since:
        query = query.where(labels.c.recorded_at >= since)
    if until:
        query = query.where(labels.c.recorded_at < until)
    after = 0
    while True:
        with database.read() as connection:
            page = list(map(tuple, connection.execute(query.where(labels.c.id > after))))
        if not page:
            return
        after = page[-1][0]
        yield page


def _id_at(moment: datetime) -> str:
    """It sorts before the ids of the decisions from that millisecond on, and after the earlier ones."""
    return f"{max(int(moment.timestamp() * 1000), 0):012x}"
