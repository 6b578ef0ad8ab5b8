"""The count of each day's alerts, and what they were worth."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from claimtriage.store.direct import insert_rows, run
from claimtriage.store.tables.claims import alerts


class Alert(NamedTuple):
    day: int
    place: int
    admitted: int
    worth: float


def add(connection: sa.Connection, new: Sequence[Alert]) -> None:
    insert_rows(connection, alerts, new)


def counts(connection: sa.Connection, day: int) -> tuple[int, int]:
    """A day's alerts, and how many of them were admitted."""
    sql = "SELECT place, admitted FROM alerts WHERE day = ? ORDER BY place DESC LIMIT 1"
    return run(connection, sql, (day,)).fetchone() or (0, 0)


def latest_worths(connection: sa.Connection, most: int) -> list[float]:
    sql = "SELECT worth FROM alerts ORDER BY day DESC, place DESC LIMIT ?"
    return [worth for (worth,) in run(connection, sql, (most,)).fetchall()]
