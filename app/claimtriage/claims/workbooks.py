"""A table from a workbook: its sheet, and the numbers in it."""

import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

import fastexcel
import polars as pl

from claimtriage.claims import layout, notation
from claimtriage.claims.columns import blank_to_null, infer_kind
from claimtriage.claims.expansion import check_workbook
from claimtriage.claims.layout import Table
from claimtriage.claims.values import Kind
from claimtriage.errors import InputError

# zipfile raises RuntimeError for a password or an unknown compression.
_DAMAGE = fastexcel.FastExcelError, pl.exceptions.PanicException, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError


def read_workbook(path: Path, expected: Collection[str]) -> Table:
    try:
        check_workbook(path)
        book = fastexcel.read_excel(path.read_bytes())
        name, grid, header = _claims_sheet(book, expected)
        text, rows = layout.cut_out(grid.drop("row"), grid["row"], header)
        # As text, a number loses digits. Only a cell that is not text can be loaded as a Boolean.
        numbers, flags = (_load(book, name, dtype).to_polars()[rows - 1] for dtype in ("float", "boolean"))
    except _DAMAGE as error:
        raise InputError("the file is damaged, has a password, or is not a workbook") from error
    body = pl.DataFrame([_with_numbers(*column) for column in zip(text, numbers, flags, strict=True)])
    return Table(layout.name_columns(header.names, body, rows, expected), rows)


def _claims_sheet(book: fastexcel.ExcelReader, expected: Collection[str]) -> tuple[str, pl.DataFrame, layout.Header]:
    """The sheet with the most expected names; among equals, the largest that is not hidden."""
    grids, headers, ranks = {}, {}, {}
    for name in book.sheet_names:
        sheet = _load(book, name, "string")
        if (grid := _sheet_text(sheet)).height:
            grids[name] = grid
            headers[name] = layout.find_header(grid.drop("row").head(layout.TOP_ROWS).rows(), expected)
            ranks[name] = headers[name].matches, sheet.visible == "visible", grid.height * grid.width
    if not grids:
        raise InputError("the workbook is empty")
    best = max(ranks, key=ranks.__getitem__)
    for name, header in headers.items():
        has_claims = grids[name].height > header.position + 1
        if name != best and has_claims and (header.names, ranks[name][:2]) == (headers[best].names, ranks[best][:2]):
            raise InputError(f"sheets {best!r} and {name!r} have the same columns; join them, or hide or remove one")
    return best, grids[best], headers[best]


def _load(book: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)


def _sheet_text(sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """The rows that are not empty, with their numbers."""
    if not sheet.width:
        return pl.DataFrame()
    # Excel gives every date a time, and every time a date.
    text = blank_to_null(pl.all()).str.replace(r"^1899-12-3[01] ([0-9:.]+)$|^([0-9-]{10}) 00:00:00$", "${1}${2}")
    grid = sheet.to_polars().select(text).with_columns(row=pl.int_range(1, pl.len() + 1))
    return grid.filter(pl.any_horizontal(pl.exclude("row").is_not_null()))


def _with_numbers(text: pl.Series, numbers: pl.Series, flags: pl.Series) -> pl.Series:
    """A column of number cells as numbers, and any other as text."""
    is_number = flags.is_not_null() & ~text.is_in(["true", "false"])
    if not is_number.any():
        return text
    if is_number.sum() == text.count():
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.cast(pl.Float64).equals(numbers) else numbers
    exact = numbers.cast(pl.String).str.strip_suffix(".0")
    if infer_kind(text) is Kind.NUMBER:  # a fourth decimal keeps 1.234 from being taken for a thousand
        exact = exact.str.replace(f"^{notation.POINT_OR_THOUSANDS}$", "${0}0")
    return exact.zip_with(is_number.fill_null(False), text)
