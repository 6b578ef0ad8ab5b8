"""Who saw what, and what was erased. None of it is a claimant's personal data."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata
from claimtriage.store.tables.claims import idempotency_keys

access_log = sa.Table(
    "access_log",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("sequence", sa.BigInteger),  # of the claim's first revision, so that erasing the claim unnames it here
    sa.Column("detail", sa.Text, nullable=False),
    sa.Index("access_by_claim", "sequence", "id"),
    sa.Index("access_by_author", "author", "id"),
)

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("reason", sa.Text),
    sa.Column("party_column", sa.Text),  # null where one claim was erased
    sa.Column("subject", sa.Text, nullable=False),  # a keyed digest of the claim's id or the party's value
    sa.Column("horizon", sa.Double),  # like claim_time; the party's claims up to here may not be imported
    sa.Column("claims", sa.Integer, nullable=False),
    sa.Column("retrain", sa.JSON, nullable=False),
    sa.Column("finished_at", Moment),
    sa.Column("compacted_at", Moment),
)

erased_revisions = sa.Table(
    "erased_revisions",
    metadata,
    sa.Column("sequence", Serial, primary_key=True, autoincrement=False),  # it is never given out again
    sa.Column("digest", sa.Text, nullable=False),  # keyed, of the claim's id
    sa.Column("erasure", sa.Integer, nullable=False),
    sa.Index("erased_by_claim", "digest"),
)

sa.Index("receipts_by_result", idempotency_keys.c.result_id)  # so that erasing scans nothing under the write lock
