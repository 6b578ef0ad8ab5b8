"""Statements handed straight to the driver, where SQLAlchemy's work would cost more than the database's."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import sqlalchemy as sa

ROWS_A_STATEMENT = 128


def run(connection: sa.Connection, sql: str, parameters: Sequence[Any] = ()) -> Any:
    """Run SQL that has ? for its parameters, within the connection's transaction. Returns the driver's cursor."""
    driver: Any = connection.connection.driver_connection
    return driver.execute(sql if connection.dialect.paramstyle == "qmark" else sql.replace("?", "%s"), parameters)


def marks(count: int) -> str:
    return f"({'?,' * (count - 1)}?)"


def in_parts(rows: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Parts of a few fixed sizes, so that their statements stay prepared."""
    start = 0
    while left := min(len(rows) - start, ROWS_A_STATEMENT):
        size = left if left < 8 else left // 8 * 8
        yield rows[start : start + size]
        start += size


def insert_numbered(connection: sa.Connection, table: sa.Table, row: dict[str, Any]) -> int:
    """Returns the new row's id. RETURNING would need SQLite 3.35, which is newer than some supported systems have."""
    key: Any = connection.execute(table.insert(), row).inserted_primary_key
    return key[0]


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Any], on_conflict: str = "") -> None:
    """Insert named tuples, many to a statement: `executemany` would give up the GIL for each row."""
    for part in in_parts(rows) if rows else ():
        sql, converters = _insert(table, part[0]._fields, len(part), on_conflict, connection.dialect)
        values, width = list(chain.from_iterable(part)), len(part[0])
        for position, convert in converters:
            values[position::width] = map(convert, values[position::width])
        run(connection, sql, values)


@lru_cache(maxsize=256)
def _insert(
    table: sa.Table, names: tuple[str, ...], rows: int, on_conflict: str, dialect: sa.Dialect
) -> tuple[str, list[tuple[int, Callable[[Any], Any]]]]:
    sql = f"INSERT INTO {table.name} ({','.join(names)}) VALUES {','.join([marks(len(names))] * rows)} {on_conflict}"
    found = (_converter(table.c[name].type, dialect) for name in names)
    return sql, [(position, convert) for position, convert in enumerate(found) if convert]


@lru_cache(maxsize=64)
def _converter(kind: sa.types.TypeEngine[Any], dialect: sa.Dialect) -> Callable[[Any], Any] | None:
    """SQLAlchemy's own conversion, remembering its last result, since a batch's rows share one time."""
    convert = kind.dialect_impl(dialect).bind_processor(dialect)
    return lru_cache(1)(convert) if convert else None
