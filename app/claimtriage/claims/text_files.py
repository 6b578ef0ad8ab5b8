"""A table from a CSV file, whatever its separator."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import polars as pl

from claimtriage.claims import layout
from claimtriage.claims.columns import blank_to_null
from claimtriage.claims.expansion import MAX_COLUMNS, check_width
from claimtriage.claims.formats import Formats
from claimtriage.claims.layout import Table
from claimtriage.claims.spelling import FEW
from claimtriage.errors import InputError

SEPARATORS = "\t;|,"  # the comma loses a tie, since it is also found inside values
SEP_LINE = re.compile(r'(?i)"?sep=(.)"?[,;\s]*$')
MAX_LINE = 1_000_000  # characters
_CHUNK_CELLS, _CHUNK_CHARACTERS = 1_000_000, 16_000_000
_has_value = re.compile(r"[^\0\s]").search


def read_text_file(path: Path, formats: Formats, expected: Collection[str]) -> Table:
    encoding, fix = formats.encoding, f"save it as UTF-8, or {formats.how_to_set('encoding')}"
    try:
        with path.open(encoding=encoding) as file:
            text = _lines(file, fix)
            top = [next(text, "").removeprefix("\ufeff"), *islice(text, 2 * layout.TOP_ROWS)]
            if declared := SEP_LINE.match(top[0]):
                separator, top[0] = declared[1], "\n"
            else:
                separator = max(SEPARATORS, key=lambda separator: _fit(top, separator, expected))
            header, lines = _grid(_records(chain(top, text), separator), separator, expected)
    except UnicodeError as error:
        raise InputError(f"the file is not {encoding.removesuffix('-sig')} text; {fix}") from error
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding; {fix}") from error

    body, rows = layout.cut_out(lines.drop("row", "width"), lines["row"], header)
    _refuse_slides(body, lines.select("row", "width").filter(pl.col("row").is_in(rows.implode())), separator)
    return Table(layout.name_columns(header.names[: body.width], body, rows, expected), rows)


def _refuse_slides(body: pl.DataFrame, widths: pl.DataFrame, separator: str) -> None:
    """The values in a row of another length may have slid into the wrong columns."""
    for row, found in widths.filter(_short(body.width)).head(1).rows():
        raise _ragged(row, found, body.width, "is it cut short?")
    # A separator too many pushes nothing but a blank past the header, where the last column may be blank.
    longer = widths.filter(pl.col("width") > pl.col("width").median())
    if body.to_series(-1).has_nulls() and 0 < longer.height <= max(1, FEW * body.height):
        raise _too_long(longer["row"][0], longer["width"][0], body.width, separator)


def _lines(file: TextIO, fix: str) -> Iterator[str]:
    for row, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
        if len(line) > MAX_LINE:
            raise InputError(f"row {row} has over {MAX_LINE:,} characters")
        if "\0" in line:  # it would pass for the end of a cell
            raise InputError(f"row {row} has a NUL character; remove it, {fix}")
        yield line


def _grid(
    records: Iterator[tuple[int, str]], separator: str, expected: Collection[str]
) -> tuple[layout.Header, pl.DataFrame]:
    """The header, and every record cut to its width, so that empty trailing columns cost no memory."""
    top = list(islice(records, layout.TOP_ROWS))
    if not top:
        raise InputError("the file is empty")
    header = layout.find_header([_cells(record) for _, record in top], expected)
    check_width(width := layout.span(header.names))
    chunks, short = [], 0
    records = chain(top, records)
    # Only a few rows may be short, so there is no need to read past many, to refuse the first.
    while short < 2 * layout.TOP_ROWS and (chunk := _take(records, _CHUNK_CELLS // width)):
        chunks.append(lines := _split(chunk, width))
        for row, found in lines.filter("beyond", pl.col("row") > top[header.position][0]).select("row", "width").rows():
            raise _too_long(row, found, width, separator)
        short += lines.select(_short(width).sum()).item()
    return header, pl.concat(chunks).drop("beyond")


def _cells(record: str) -> list[str | None]:
    return [cell.strip() or None for cell in record.rstrip("\0\n ").split("\0", MAX_COLUMNS)]


def _take(records: Iterator[tuple[int, str]], most: int) -> list[tuple[int, str]]:
    taken, size = [], 0
    for record in islice(records, most):
        taken.append(record)
        if (size := size + len(record[1])) > _CHUNK_CHARACTERS:
            break
    return taken


def _short(width: int) -> pl.Expr:
    return pl.col("width") < width


def _ragged(row: int, found: int, width: int, cause: str) -> InputError:
    return InputError(f"row {row} has {found} cell(s), but the header names {width} columns; {cause}")


def _too_long(row: int, found: int, width: int, separator: str) -> InputError:
    return _ragged(row, found, width, f"a value that holds {separator!r} needs quotes around it")


def _fit(top: list[str], separator: str, expected: Collection[str]) -> tuple[int, int, int]:
    """The right separator reveals the expected names, and cuts the most lines to one width."""
    records = []
    with suppress(csv.Error):  # the rows before it must do
        for row in csv.reader(top, delimiter=separator, skipinitialspace=True):
            records.append(row[:MAX_COLUMNS])
    widths = Counter(len(row) for row in records if len(row) > 1)
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 0))
    filled = [row for row in records if any(row)]
    return layout.find_header(filled, expected).matches if filled else 0, count, width


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, str]]:
    """The line on which each record starts, and its cells joined by NUL: one string crosses to Polars far faster."""
    rest, row = iter(lines), 1
    try:
        for line in rest:
            if '"' in line or separator == " ":
                reader = csv.reader(chain([line], rest), delimiter=separator, skipinitialspace=True, strict=True)
                record, height = "\0".join(next(reader)), reader.line_num
            else:  # most lines, at a fraction of the cost; cells are stripped later
                record, height = line.replace(separator, "\0"), 1
            if _has_value(record):
                yield row, record
            row += height
    except csv.Error as error:
        too_long = f", or a quoted value of over {csv.field_size_limit():,} characters" * ("limit" in str(error))
        cause = too_long or ", or text after a closing quote"
        raise InputError(f"row {row} has a quote that is not closed{cause}") from None


def _split(records: list[tuple[int, str]], width: int) -> pl.DataFrame:
    rows, texts = zip(*records, strict=True)
    text = pl.Series(texts)
    *cells, rest = text.str.splitn("\0", width + 1).struct.unnest()
    grid = pl.DataFrame(cells).select(blank_to_null(pl.all()))
    widths, beyond = text.str.count_matches("\0", literal=True) + 1, rest.str.contains(r"[^\x00\s]").fill_null(False)
    return grid.with_columns(row=pl.Series(rows), width=widths, beyond=beyond)
