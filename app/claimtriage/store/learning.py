"""What retraining reads: the facts of every stored claim as tables, and then the payloads that it wants."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from claimtriage.store import versions
from claimtriage.store.database import Database
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, labels, revisions
from claimtriage.store.tables.models import model_versions

PAGE = 20_000
MOMENT = pl.Datetime("us", "UTC")


class Ledger(NamedTuple):
    revisions: pl.DataFrame  # in the order of arrival, each with its decision if it has one
    cases: pl.DataFrame
    labels: pl.DataFrame  # oldest first


def read_ledger(database: Database) -> Ledger:
    """Of the claims and labels that are stored when this begins."""
    with database.read() as connection:
        pulse = versions.pulse(connection)
    received = sa.select(
        *revisions.c["sequence", "claim_id", "source", "received_at"], *decisions.c["basis", "investigation_chance"]
    ).select_from(revisions.outerjoin(decisions))
    opened = sa.select(*cases.c["claim_id", "opening_sequence", "expected_saving"])
    found = sa.select(*labels.c["id", "claim_id", "source", "verdict", "recorded_at"])
    return Ledger(
        _paged(database, received.where(revisions.c.sequence <= pulse.last_sequence)),
        _paged(database, opened.where(cases.c.opening_sequence <= pulse.last_sequence)),
        _paged(database, found.where(labels.c.id <= pulse.last_label)),
    )


def registered_at(connection: sa.Connection, version: int) -> Any:
    return connection.scalar(sa.select(model_versions.c.created_at).where(model_versions.c.version == version))


def _paged(database: Database, query: sa.Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """By its first column, in short reads: a long one would keep SQLite from emptying its write-ahead log."""
    kinds: Mapping[type, Any] = {int: pl.Int64, float: pl.Float64, str: pl.String}
    schema = {c.name: MOMENT if c.name.endswith("_at") else kinds[c.type.python_type] for c in query.selected_columns}
    key, pages, rest = query.selected_columns[0], [pl.DataFrame(schema=schema)], query
    while True:
        with database.read() as connection:
            rows = connection.execute(rest.order_by(key).limit(PAGE)).all()
        if not rows:
            return pl.concat(pages, rechunk=True)
        pages.append(pl.DataFrame(list(zip(*rows, strict=True)), schema, orient="col"))
        rest = query.where(key > rows[-1][0])
