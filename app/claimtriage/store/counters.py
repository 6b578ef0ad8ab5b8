"""Numbers that all workers share. They are set under the write lock."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows
from claimtriage.store.tables.casework import counters

Name = Literal["turn", "party_columns", "party_sequence", "party_label"]


class _Counter(NamedTuple):
    name: Name
    value: int


def read(connection: sa.Connection, name: Name) -> int:
    return connection.scalar(sa.select(counters.c.value).where(counters.c.name == name)) or 0


def write(connection: sa.Connection, name: Name, value: int) -> None:
    insert_rows(
        connection, counters, [_Counter(name, value)], "ON CONFLICT (name) DO UPDATE SET value = excluded.value"
    )
