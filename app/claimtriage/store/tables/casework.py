"""Cases: the work that investigators do."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata

cases = sa.Table(
    "cases",
    metadata,
    sa.Column("claim_id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("expected_saving", sa.Double, nullable=False),
    sa.Column("sequence", Serial, nullable=False),  # of the claim's latest decision to investigate
    sa.Column("opening_sequence", Serial, nullable=False),  # and of its first
    sa.Column("opened_at", Moment, nullable=False),
    sa.Column("closed_at", Moment),
    sa.Column("source", sa.Text, nullable=False, server_default="cost"),  # the basis that opened it, or "referral"
    sa.Column("due_at", Moment),
    sa.Index("queue", "status", "expected_saving", "sequence"),
    sqlite_with_rowid=False,
)
