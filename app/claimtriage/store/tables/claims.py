"""What was received and decided. It is append-only."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata

revisions = sa.Table(
    "claim_revisions",
    metadata,
    sa.Column("sequence", Serial, primary_key=True, autoincrement=False),
    sa.Column("claim_id", sa.Text, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("claim_time", sa.Double),  # seconds since 1970, or a period number
    sa.Column("received_at", Moment, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("payload", sa.Text, nullable=False),
    sa.Index("revisions_by_claim", "claim_id", "revision", unique=True),
)

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("sequence", Serial, sa.ForeignKey(revisions.c.sequence), primary_key=True, autoincrement=False),
    sa.Column("decision_id", sa.Text, nullable=False),  # starts with the time, so its index finds a period
    sa.Column("decided_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("model_version", sa.Integer, nullable=False),
    sa.Column("policy_version", sa.Integer, nullable=False),
    sa.Column("fraud_probability", sa.Double, nullable=False),
    sa.Column("decision", sa.Text, nullable=False),
    sa.Column("basis", sa.Text, nullable=False),
    sa.Column("investigation_chance", sa.Double, nullable=False),
    sa.Column("inputs", sa.Text, nullable=False),  # JSON, in the order of the version's inputs
    sa.Column("reply", sa.Text, nullable=False),
    sa.Column("stake", sa.Double, nullable=False, server_default="0"),  # what finding it fraudulent would save
    sa.Index("decisions_by_id", "decision_id", unique=True),
)

labels = sa.Table(
    "labels",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("claim_id", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),  # "verdict", or "import" for a file's label
    sa.Column("verdict", sa.Text, nullable=False),
    sa.Column("known_at", sa.Double),  # like claim_time; a verdict's is always in seconds
    sa.Column("recorded_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("decision_id", sa.Text),
    sa.Column("note", sa.Text),
    sa.Column("recovered_amount", sa.Double),
    sa.Column("fraud_kind", sa.Text),
    sa.Index("labels_by_claim", "claim_id", "id"),
)

idempotency_keys = sa.Table(
    "idempotency_keys",
    metadata,
    sa.Column("token", sa.Text, primary_key=True),  # a digest of the route, the caller and the caller's key
    sa.Column("request_digest", sa.Text, nullable=False),
    sa.Column("result_id", Serial, nullable=False),  # a decision's sequence, or a label's id
)

alerts = sa.Table(  # the claims that asked for an investigator, for sharing out a day's capacity
    "alerts",
    metadata,
    sa.Column("day", sa.Integer, primary_key=True),  # since 1970, in UTC
    sa.Column("place", sa.Integer, primary_key=True),  # 1 for the day's first
    sa.Column("admitted", sa.Integer, nullable=False),  # how many of the day's so far got one
    sa.Column("worth", sa.Double, nullable=False),
    sqlite_with_rowid=False,
)
