"""The endpoints that admins have set, and which worker is sending to each."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.direct import insert_numbered, run
from claimtriage.store.tables.models import policies
from claimtriage.store.tables.webhooks import webhooks

Endpoint = sa.Row[*tuple[Any, ...]]
_SUBSCRIPTIONS = "SELECT id, CAST(events AS TEXT) FROM webhooks WHERE removed_at IS NULL"
_READY = """
    SELECT id FROM webhooks WHERE removed_at IS NULL AND leased_until <= ? AND paused_until <= ?
    AND (SELECT min(due_at) FROM webhook_outbox WHERE webhook_id = webhooks.id) <= ?
"""


def add(connection: sa.Connection, url: str, secret: str, events: Sequence[str], author: str, at: datetime) -> Endpoint:
    row = {"url": url, "secret": secret, "events": events, "author": author, "created_at": at}
    idle = {"leased_until": 0, "paused_until": 0, "outages": 0}
    return _endpoint(connection, insert_numbered(connection, webhooks, row | idle))


def _endpoint(connection: sa.Connection, webhook_id: int) -> Endpoint:
    return connection.execute(sa.select(webhooks).filter_by(id=webhook_id)).one()


def active(connection: sa.Connection) -> Sequence[Endpoint]:
    return connection.execute(sa.select(webhooks).where(webhooks.c.removed_at.is_(None)).order_by(webhooks.c.id)).all()


def subscriptions(connection: sa.Connection) -> dict[int, list[str]]:
    return {webhook_id: json.loads(events) for webhook_id, events in run(connection, _SUBSCRIPTIONS).fetchall()}


def ready(connection: sa.Connection, now: float) -> list[int]:
    """The endpoints that have an event due, and are neither leased nor paused."""
    return [webhook_id for (webhook_id,) in run(connection, _READY, (now, now, now)).fetchall()]


def change(connection: sa.Connection, webhook_id: int, **values: object) -> Endpoint:
    connection.execute(webhooks.update().filter_by(id=webhook_id).values(values))
    return _endpoint(connection, webhook_id)


def release(connection: sa.Connection, leased: Endpoint, **values: object) -> None:
    """End a lease, unless it has lapsed and another worker holds it now."""
    mine = webhooks.update().filter_by(id=leased.id, leased_until=leased.leased_until)
    connection.execute(mine.values(leased_until=0, **values))


def silenced(connection: sa.Connection) -> bool:
    """Whether the live policy observes. It is asked of the database, so that no model or watch list is loaded."""
    observe = sa.select(policies.c.policy["observe"].as_boolean())
    return bool(connection.scalar(observe.order_by(policies.c.version.desc()).limit(1)))
