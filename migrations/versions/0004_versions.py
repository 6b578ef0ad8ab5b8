"""Rollbacks, shadow scoring and retraining jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("promotions", sa.Column("action", sa.Text(), nullable=False, server_default="promote"))
    op.add_column("promotions", sa.Column("note", sa.Text()))
    op.create_table(
        "shadows",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("live_version", sa.Integer(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("stopped_at", MOMENT),
        sa.Column("stopped_by", sa.Text()),
        sa.Column("reached", sa.BigInteger(), nullable=False),
        sa.Column("taken_until", MOMENT),
        sa.Column("tally", sa.JSON(), nullable=False),
    )
    op.create_table(
        "shadow_scores",
        sa.Column(
            "sequence", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True, autoincrement=False
        ),
        sa.Column("shadow", sa.Integer(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("alert", sa.Boolean(), nullable=False),
        sa.Column("live_alert", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "retraining_jobs",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("promote", sa.Boolean(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("seen_at", MOMENT, nullable=False),
        sa.Column("steps", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON()),
        sa.Column("error", sa.Text()),
    )
