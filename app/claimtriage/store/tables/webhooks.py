"""Where events go, and those on their way."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, metadata

webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("removed_at", Moment),
)
