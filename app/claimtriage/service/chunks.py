"""Long work on the database, a chunk at a time, so that live scoring gets the write lock in between."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from sqlalchemy import Connection

from claimtriage.store.database import Database

GAP_SECONDS = 0.02
Item = TypeVar("Item")


def parts(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


@contextmanager
def write_a_chunk(database: Database) -> Iterator[Connection]:
    """Writers take turns, so without the gap scoring would get only one batch in between two chunks."""
    with database.write() as connection:
        yield connection
    time.sleep(GAP_SECONDS)
