"""Who may call, and the deployment's own secret."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, metadata

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("revoked_at", Moment),
    sa.Index("keys_by_digest", "digest", unique=True),
)

sessions = sa.Table(  # of the console
    "sessions",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("key_name", sa.Text, sa.ForeignKey(api_keys.c.name), nullable=False),
    sa.Column("expires_at", Moment, nullable=False),
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("secret", sa.LargeBinary, nullable=False),
)
