"""Model versions and policies, and the trying and making of new versions."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata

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
    sa.Column("action", sa.Text, nullable=False, server_default="promote"),  # or "rollback"
    sa.Column("note", sa.Text),  # what a forced rollback overrode
)

policies = sa.Table(  # the latest one is live
    "policies",
    metadata,
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("policy", sa.JSON, nullable=False),
)

shadows = sa.Table(  # only the latest one can be running
    "shadows",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("live_version", sa.Integer, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("stopped_at", Moment),
    sa.Column("stopped_by", sa.Text),
    sa.Column("reached", sa.BigInteger, nullable=False),  # the last sequence number that it has dealt with
    sa.Column("taken_until", Moment),  # while one worker has the turn
    sa.Column("tally", sa.JSON, nullable=False),
)

shadow_scores = sa.Table(
    "shadow_scores",
    metadata,
    sa.Column("sequence", Serial, primary_key=True, autoincrement=False),
    sa.Column("shadow", sa.Integer, nullable=False),
    sa.Column("probability", sa.Double, nullable=False),
    sa.Column("alert", sa.Boolean, nullable=False),
    sa.Column("live_alert", sa.Boolean, nullable=False),
)

retraining_jobs = sa.Table(
    "retraining_jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("promote", sa.Boolean, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("seen_at", Moment, nullable=False),  # its process's last sign of life, or its end
    sa.Column("steps", sa.JSON, nullable=False),
    sa.Column("result", sa.JSON),
    sa.Column("error", sa.Text),
)
