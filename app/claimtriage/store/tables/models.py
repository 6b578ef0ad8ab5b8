"""Model versions and policies."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, metadata

model_versions = sa.Table(
    "model_versions",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("manifest_checksum", sa.Text, nullable=False),
)

model_files = sa.Table(
    "model_files",
    metadata,
    sa.Column("version", sa.ForeignKey(model_versions.c.version), primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

promotions = sa.Table(  # the latest one is live
    "promotions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version", sa.ForeignKey(model_versions.c.version), nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
)

policies = sa.Table(  # the latest one is live
    "policies",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("policy", sa.JSON, nullable=False),
)
