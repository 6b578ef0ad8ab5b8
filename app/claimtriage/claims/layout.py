"""Where the table is in a grid of text that also holds titles, gaps, an index or a total."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import median_high
from typing import NamedTuple

import polars as pl

from claimtriage.claims.notation import parse_number
from claimtriage.claims.values import fold_name, is_pattern, quote
from claimtriage.errors import InputError

log = logging.getLogger(__name__)

TOP_ROWS = 100  # the header is among this many rows that are not empty
MOST_FOOTNOTES = 10

Row = Sequence[str | None]

_is_figure = re.compile(r"\W*\d[\d\W]*").fullmatch
_is_total = re.compile(r"(?i)(grand |sub)?(totals?|totale?|sum|summe|gesamt|totaal)( ?\(.*\))?:?").fullmatch
_is_unit = re.compile(r"\(\D*\)|\[\D*\]|\W+").fullmatch
_is_unnamed = re.compile(r"|Unnamed: \d+|__index_level_\d+__").fullmatch


@dataclass(frozen=True)
class Table:
    cells: pl.DataFrame
    rows: pl.Series  # each row's number as the user sees it in the file


class Header(NamedTuple):
    matches: int  # of the expected names
    position: int
    names: Row


def find_header(top: Sequence[Row], expected: Collection[str]) -> Header:
    """The row with the most expected names; failing that, the first row of words that spans the table."""
    wanted = {fold_name(name) for name in expected}
    filled = [[cell for cell in row if cell] for row in top]
    matches = [len(wanted.intersection(map(fold_name, cells))) for cells in filled]
    usual_span = median_high(map(span, top))
    usual_filled = median_high(map(len, filled))
    wide = [at for at, cells in enumerate(filled) if 2 * len(cells) > usual_filled]
    first_full = next((at for at in wide if span(top[at]) >= usual_span), wide[0])

    def rank(at: int) -> tuple[int, bool, bool]:
        return -matches[at], any(map(_is_figure, filled[at])), at != first_full

    best = min((at for at in range(len(top)) if matches[at] or (at in wide and at <= first_full)), key=rank)
    return Header(matches[best], best, top[best])


def span(row: Row) -> int:
    """How many cells the row has, up to its last value."""
    return max((at for at, cell in enumerate(row, 1) if cell), default=0)


def cut_out(grid: pl.DataFrame, rows: pl.Series, found: Header) -> tuple[pl.DataFrame, pl.Series]:
    """The claims under the header and their row numbers, from a grid with no empty row under it."""
    at, header = found.position, found.names[: grid.width]
    names = [name for name in header if name]
    if not found.matches and all(map(_is_figure, names)):
        raise InputError(f"row {rows[at]} holds values, not column names; add a header row")
    if at:
        log.info("Rows above the header in row %d are left out.", rows[at])
    grid, rows = grid[at + 1 :], rows[at + 1 :]

    if grid.height and all(_is_unit(cell) for cell in grid.row(0) if cell):
        log.warning("Row %d holds units, and is left out.", rows[0])
        grid, rows = grid[1:], rows[1:]

    # Exports that were joined end to end repeat their header.
    repeats = grid.select(pl.all_horizontal(pl.nth(i).eq_missing(name) for i, name in enumerate(header))).to_series()
    if len(names) > 1 and repeats.any():
        grid, rows = grid.filter(~repeats), rows.filter(~repeats)
    if notes := _footnotes(grid, len(names)):
        log.warning("From row %d on there are only notes, which are left out.", rows[-notes])
        grid, rows = grid[:-notes], rows[:-notes]
    if _ends_in_total(grid):
        log.warning("Row %d is a total, and is left out.", rows[-1])
        grid, rows = grid[:-1], rows[:-1]
    return grid, rows


def name_columns(header: Row, body: pl.DataFrame, rows: pl.Series, expected: Collection[str]) -> pl.DataFrame:
    """The body under its names, in their expected spelling, without empty unnamed columns or a row index."""
    named, expected = [], dict.fromkeys(expected)
    for position, (name, cells) in enumerate(zip(header, body, strict=True), 1):
        name = (name or "").strip()
        if is_pattern(name):
            raise InputError(f"column {position} cannot be named {name!r}; rename it")
        if name in expected or not _is_unnamed(name):
            named.append((name, cells))
        elif cells.count() and not name.startswith("__") and (named or not _is_index(cells)):
            first = cells.is_not_null().arg_true()[0]
            raise InputError(f"row {rows[first]} has {quote(cells[first])} in column {position}, which has no name")

    written = [name for name, _ in named]
    spelling = {fold_name(name): name for name in expected if name not in written}
    names = [name if name in expected else spelling.get(fold_name(name), name) for name in written]
    for name, count in Counter(names).items():
        if count > 1:
            twins = " and ".join(repr(old) for old, new in zip(written, names, strict=True) if new == name)
            raise InputError(f"the header has the same name more than once ({twins}); rename or remove one")
    return pl.DataFrame([cells.alias(name) for name, (_, cells) in zip(names, named, strict=True)])


def _is_index(cells: pl.Series) -> bool:
    return cells.cast(pl.Int64, strict=False).null_count() == 0


def _footnotes(body: pl.DataFrame, columns: int) -> int:
    """How many rows at the end are a lone phrase, such as "(25 rows affected)", in a column that has no other."""
    ends = body.tail(MOST_FOOTNOTES).rows()[::-1] if columns > 2 else []
    notes = list(takewhile(lambda row: sum(map(bool, row)) == 1 and " " in (row[span(row) - 1] or ""), ends))
    above = body.head(body.height - len(notes)).head(TOP_ROWS)
    has_phrases = any(above.to_series(span(row) - 1).str.contains(" ").any() for row in notes)
    return 0 if has_phrases or above.is_empty() else len(notes)


def _ends_in_total(body: pl.DataFrame) -> bool:
    """A claim may begin with "Total" too, as in a total loss; but then it has other words, or fills every column."""
    if body.height < 2:
        return False
    last = body.row(-1)
    (at, label), *others = [(at, cell) for at, cell in enumerate(last) if cell]
    if not _is_total(label) or not all(_is_figure(cell) or parse_number(cell, False) for _, cell in others):
        return False
    above = body[:-1]
    leaves_gap = any(cell is None and not cells.has_nulls() for cell, cells in zip(last, above, strict=True))
    labels = above.to_series(at)
    return label not in labels and (leaves_gap or labels.n_unique() == len(labels))
