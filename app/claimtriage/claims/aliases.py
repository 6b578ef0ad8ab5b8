"""A file's columns under the names that the spec gives them, where the file uses their aliases."""

from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from claimtriage.claims.columns import read_text
from claimtriage.claims.formats import Formats
from claimtriage.claims.layout import Table
from claimtriage.claims.tables import read_table
from claimtriage.claims.values import fold_name, quote, whatever_its_kind
from claimtriage.errors import InputError


def read_renamed(
    path: Path, formats: Formats, expected: Collection[str], aliases: Mapping[str, str], ignored: Collection[str] = ()
) -> Table:
    """A file that spans a renaming may have both names, each filled in for its own rows."""
    others = {other: name for other, name in aliases.items() if fold_name(other) != fold_name(name)}
    table = read_table(path, formats, [*others, *aliases.values(), *expected])
    cells = table.cells
    for other, name in others.items():
        if other in cells and name not in cells:
            cells = cells.rename({other: name})
        elif other in cells:
            merged = cells[name] if name in ignored else _merged(cells[name], cells[other], table.rows)
            cells = cells.with_columns(merged.alias(name)).drop(other)
    return Table(cells, table.rows)


def _merged(own: pl.Series, other: pl.Series, rows: pl.Series) -> pl.Series:
    if not own.count() or not other.count():
        return own if own.count() else other
    texts = read_text(own), read_text(other)
    for at in (texts[0] != texts[1]).arg_true():
        if whatever_its_kind(texts[0][at]) != whatever_its_kind(texts[1][at]):
            raise InputError(
                f"row {rows[at]}: {other.name} is an alias of {own.name}, "
                f"but holds {quote(texts[1][at])} against {quote(texts[0][at])}"
            )
    return own.zip_with(texts[0].is_not_null(), other) if own.dtype == other.dtype else texts[0].fill_null(texts[1])
