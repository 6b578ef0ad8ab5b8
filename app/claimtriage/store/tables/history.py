"""The index of earlier claims. It follows from the revisions and labels."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Serial, metadata

events = sa.Table(
    "events",
    metadata,
    sa.Column("key", sa.BigInteger, primary_key=True),
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Column("known", sa.Double, nullable=False),
    sa.Column("facts", sa.Text, nullable=False),
    sqlite_with_rowid=False,  # so that a key's events lie together
)

streams = sa.Table(  # the last revision and label that each stream's events reflect
    "streams",
    metadata,
    sa.Column("id", Serial, primary_key=True, autoincrement=False),
    sa.Column("sequence", sa.BigInteger, nullable=False),
    sa.Column("label", sa.BigInteger, nullable=False),
    sa.Column("seeded", sa.BigInteger, nullable=False),  # up to here, first revisions went in at once
)

born_clusters = sa.Table(
    "born_clusters",
    metadata,
    sa.Column("model_version", sa.Integer, primary_key=True),
    sa.Column("family", sa.BigInteger, primary_key=True),
    sa.Column("centres", sa.JSON, nullable=False),
    sa.Column("radii", sa.JSON, nullable=False),
)
