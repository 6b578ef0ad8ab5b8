"""Where events go, and those on their way."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("secret", sa.Text, nullable=False),
    sa.Column("events", sa.JSON, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("removed_by", sa.Text),
    sa.Column("removed_at", Moment),
    sa.Column("leased_until", sa.Double, nullable=False),  # in seconds since 1970: one worker is sending to it
    sa.Column("paused_until", sa.Double, nullable=False),
    sa.Column("outages", sa.Integer, nullable=False),  # rounds in a row in which it was down
    sa.Column("last_delivered_at", Moment),
    sa.Column("last_error", sa.Text),
)

outbox = sa.Table(
    "webhook_outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("webhook_id", sa.Integer, nullable=False),
    sa.Column("message_id", sa.Text, nullable=False),
    sa.Column("event", sa.Text, nullable=False),
    sa.Column("claim_id", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("due_at", sa.Double, nullable=False),  # in seconds since 1970; infinite once it is given up
    sa.Column("attempts", sa.Integer, nullable=False),
    sa.Column("last_error", sa.Text),
    sa.Index("outbox_by_due", "webhook_id", "due_at", "id"),
    sa.Index("outbox_by_claim", "claim_id", "webhook_id", "id"),
    sqlite_autoincrement=True,  # or a new event could take the id of an erased one that is being sent
)
