"""Who saw what, and what was erased."""

import sqlalchemy as sa

from claimtriage.store.tables.base import metadata

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
)
