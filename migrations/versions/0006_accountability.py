"""Erasures and the access log."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    moment, serial = sa.DateTime(timezone=True), sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "access_log",
        sa.Column("id", serial, primary_key=True),
        sa.Column("at", moment, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("sequence", sa.BigInteger()),
        sa.Column("detail", sa.Text(), nullable=False),
    )
    op.create_index("access_by_claim", "access_log", ["sequence", "id"])
    op.create_index("access_by_author", "access_log", ["author", "id"])
    op.create_table(
        "erasures",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("created_at", moment, nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("party_column", sa.Text()),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("horizon", sa.Double()),
        sa.Column("claims", sa.Integer(), nullable=False),
        sa.Column("retrain", sa.JSON(), nullable=False),
        sa.Column("finished_at", moment),
        sa.Column("compacted_at", moment),
    )
    op.create_table(
        "erased_revisions",
        sa.Column("sequence", serial, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("erasure", sa.Integer(), nullable=False),
    )
    op.create_index("erased_by_claim", "erased_revisions", ["digest"])
    op.create_index("receipts_by_result", "idempotency_keys", ["result_id"])
