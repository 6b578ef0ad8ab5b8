"""Events on their way to an endpoint. One that has arrived is deleted."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa

from claimtriage.store import webhooks
from claimtriage.store.direct import insert_rows, run
from claimtriage.store.tables.webhooks import outbox

GIVEN_UP = math.inf  # as a time at which an event is due
_DUE = """
    SELECT id, message_id, event, claim_id, body, attempts FROM webhook_outbox AS this
    WHERE webhook_id = ? AND due_at <= ? AND (
        SELECT min(id) FROM webhook_outbox WHERE claim_id = this.claim_id AND webhook_id = this.webhook_id
        AND due_at + 0 < ?
    ) = this.id
    ORDER BY due_at, id LIMIT ?
"""  # the sum keeps the planner from the index by due_at, which would walk the whole backlog for each event


class NewMessage(NamedTuple):
    webhook_id: int
    message_id: str
    event: str
    claim_id: str
    body: str
    created_at: datetime
    due_at: float
    attempts: int = 0


class Message(NamedTuple):
    id: int
    message_id: str
    event: str
    claim_id: str
    body: str
    attempts: int


class Backlog(NamedTuple):
    waiting: int
    failed: int  # given up, until an admin has them sent again
    oldest: datetime | None  # of those waiting


def add(connection: sa.Connection, new: Sequence[NewMessage]) -> None:
    insert_rows(connection, outbox, new)


def due(connection: sa.Connection, webhook_id: int, now: float, limit: int) -> list[Message]:
    """A claim's events leave one at a time, in the order in which they happened."""
    return [Message(*row) for row in run(connection, _DUE, (webhook_id, now, GIVEN_UP, limit)).fetchall()]


def delivered(connection: sa.Connection, webhook_id: int, messages: Sequence[Message]) -> None:
    connection.execute(outbox.delete().where(outbox.c.id.in_([message.id for message in messages])))
    # Sent again after a verdict, the claim's earlier events that were given up would undo it.
    if verdicts := {message.claim_id: message.id for message in messages if message.event == "verdict"}:
        left = sa.select(*outbox.c["id", "claim_id", "webhook_id"]).where(outbox.c.claim_id.in_(verdicts))
        stale = [at for at, claim_id, to in connection.execute(left) if to == webhook_id and at < verdicts[claim_id]]
        connection.execute(outbox.delete().where(outbox.c.id.in_(stale)))


def failed(connection: sa.Connection, webhook_id: int, message: Message, error: str, due_at: float) -> None:
    sql = "UPDATE webhook_outbox SET attempts = attempts + 1, last_error = ?, due_at = ? WHERE id = ?"
    run(connection, sql, (error, due_at, message.id))
    if due_at < GIVEN_UP:  # the claim's later events have to wait as long, and need not be looked at until then
        sql = "UPDATE webhook_outbox SET due_at = ? WHERE claim_id = ? AND webhook_id = ? AND id > ? AND due_at + 0 < ?"
        run(connection, sql, (due_at, message.claim_id, webhook_id, message.id, due_at))


def hasten(connection: sa.Connection, webhook_id: int, now: float, limit: int) -> int:
    """Make events that were put off or given up due now, with all their attempts before them."""
    later = sa.select(outbox.c.id).filter_by(webhook_id=webhook_id).where(outbox.c.due_at > now).limit(limit)
    return connection.execute(outbox.update().where(outbox.c.id.in_(later)).values(due_at=now, attempts=0)).rowcount


def drop(connection: sa.Connection, webhook_id: int, limit: int) -> int:
    some = sa.select(outbox.c.id).filter_by(webhook_id=webhook_id).limit(limit)
    return connection.execute(outbox.delete().where(outbox.c.id.in_(some))).rowcount


def forget(connection: sa.Connection, claim_ids: Collection[str]) -> None:
    connection.execute(outbox.delete().where(outbox.c.claim_id.in_(claim_ids)))


def failures(connection: sa.Connection, webhook_id: int, limit: int) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    """Events whose last attempt failed, those that were given up first."""
    query = sa.select(outbox).filter_by(webhook_id=webhook_id).where(outbox.c.last_error.is_not(None))
    return connection.execute(query.order_by(outbox.c.due_at.desc(), outbox.c.id.desc()).limit(limit)).all()


def backlog(connection: sa.Connection, webhook_id: int | None = None) -> Backlog:
    """Of one endpoint, or of all."""
    theirs = outbox.c.webhook_id.in_([webhook_id] if webhook_id else webhooks.subscriptions(connection))
    waits = outbox.c.due_at < GIVEN_UP
    counts = sa.select(sa.func.count(), sa.func.count().filter(waits), sa.func.min(outbox.c.id).filter(waits))
    total, waiting, first = connection.execute(counts.where(theirs)).one()
    oldest = connection.scalar(sa.select(outbox.c.created_at).filter_by(id=first)) if first else None
    return Backlog(waiting, total - waiting, oldest)
