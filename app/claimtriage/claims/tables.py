"""A claim table from a CSV, Parquet or Excel file, as people save them."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from claimtriage.claims import layout
from claimtriage.claims.expansion import BYTES, PARQUET_CELLS, check_width
from claimtriage.claims.formats import Formats
from claimtriage.claims.layout import Table
from claimtriage.claims.text_files import read_text_file
from claimtriage.claims.workbooks import read_workbook
from claimtriage.errors import InputError

_TEXT = (".csv", ".tsv", ".tab", ".txt", "")
_PARQUET = (".parquet", ".pq")
_WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(path: Path, formats: Formats = Formats(), expected: Collection[str] = ()) -> Table:  # noqa: B008
    """`expected` names help to find the sheet and the header, and give their spelling to the columns that match."""
    suffix = path.suffix.lower()
    try:
        if path.is_file() and not path.stat().st_size:
            raise InputError("the file is empty")
        if suffix in _TEXT:
            table = read_text_file(path, formats, expected)
        elif suffix in _PARQUET:
            table = _read_parquet(path, expected)
        elif suffix in _WORKBOOK:
            table = read_workbook(path, expected)
        else:
            raise InputError(f"{suffix} files are not read; save the table as .csv, .parquet or .xlsx")
        if table.cells.is_empty():
            raise InputError("there are no rows under the header")
    except (OSError, InputError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return table


def _read_parquet(path: Path, expected: Collection[str]) -> Table:
    with path.open("rb") as file:
        try:
            check_width(width := len(pl.read_parquet_schema(file)))
            PARQUET_CELLS.check(path, width * pl.scan_parquet(file).select(pl.len()).collect().item())
            body = pl.read_parquet(file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError("the file is damaged, or is not Parquet") from error
    # A text that repeats is held once until it is read.
    texts = (cells.cast(pl.String) for cells in body if cells.dtype in (pl.String, pl.Categorical, pl.Enum))
    BYTES.check(path, sum(int(cells.str.len_bytes().cast(pl.Int64).sum()) for cells in texts))
    # By way of text, so that a 32-bit 0.1 is the 0.1 that a CSV or a request would hold.
    body = body.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
    rows = pl.int_range(1, body.height + 1, eager=True).alias("row")
    return Table(layout.name_columns(body.columns, body, rows, expected), rows)
