"""Dating work in the past. Only the demo does it, to its own database."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from claimtriage.store.database import Database
from claimtriage.store.tables.base import Moment, metadata


@contextmanager
def backdated(database: Database, then: datetime) -> Iterator[None]:
    """What the block stamps with the present gets `then` instead. Not for decisions, whose ids hold their time."""
    start = datetime.now(UTC)
    yield
    end = datetime.now(UTC)
    with database.write() as connection:
        for table in metadata.tables.values():
            for column in table.columns:
                if column.type is Moment:
                    connection.execute(table.update().where(column.between(start, end)).values({column: then}))
