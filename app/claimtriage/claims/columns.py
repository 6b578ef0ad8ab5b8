"""A whole column: its kind and spelling, and its values. `Column.read` defines them; Polars only takes shortcuts."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache

import polars as pl

from claimtriage.claims import notation
from claimtriage.claims.formats import Formats
from claimtriage.claims.spelling import FEW, Clues, evidence, spelling, spelling_of, stated
from claimtriage.claims.values import MISSING_MARKERS, NO, YES, Column, Kind, Value, fold
from claimtriage.errors import InputError

NO_CLUES = Clues()
_SAMPLE = 500
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # what str.strip removes
_NO_EVIDENCE = [*MISSING_MARKERS, "nan", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity"]
_CODE = r"^(?:0[0-9]+(?:\.[0-9]+)?|-?[0-9]{16,})$"  # a float would lose its zeros or its last digits
_FLAG_SPELLINGS = 30
_ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?Z?)?$"


def describe(
    cells: pl.Series, formats: Formats, kind: Kind | None = None, trained: Column | None = None, clues: Clues = NO_CLUES
) -> Column:
    """The column's kind, unless `kind` or `trained` fixes it, and the spelling that this table uses."""
    cells = _tidy(cells)
    kind = kind or (trained.kind if trained else infer_kind(cells))
    flag = trained.flag if trained else None
    if kind is Kind.NUMBER:
        return Column(cells.name, kind, decimal_comma=bool(spelling(cells, kind, formats, trained, clues)), flag=flag)
    if kind is Kind.DATE:
        return Column(cells.name, kind, day_first=spelling(cells, kind, formats, trained, clues))
    return Column(cells.name, kind, flag=flag)


def clues_in(table: pl.DataFrame, trained: Mapping[str, Column] | None = None, told: Formats | None = None) -> Clues:
    """A file's spelling: as the user `told` it, or as its columns agree on it, unless it is just that of training."""

    @cache
    def of_file(kind: Kind) -> bool | None:
        if told and (said := stated(told, kind)) is not None:
            return said
        shown, is_news = set(), False
        for cells in (_tidy(cells) for cells in table if cells.dtype == pl.String):
            before = trained.get(cells.name) if trained else None
            fits = before and before.kind is kind if trained else infer_kind(cells) is kind
            known = spelling_of(before) if before else None
            if fits and (found := evidence(cells, kind)).shows is not None and not found.may_be_a_slip(known):
                shown.add(found.shows)
                is_news |= found.shows != known
        return shown.pop() if len(shown) == 1 and is_news else None

    return Clues(of_file)


def with_flag(column: Column, cells: pl.Series) -> Column:
    """A column of nothing but yes and no reads every spelling of them as its own most common one."""
    if cells.n_unique() > _FLAG_SPELLINGS:
        return column
    counts = read_text(cells).drop_nulls().alias("text").value_counts()
    texts = counts.sort("count", "text", descending=True)["text"].to_list()
    no, yes = (next((text for text in texts if fold(text) in words), None) for words in (NO, YES))
    if not (no or yes) or set(map(fold, texts)) - YES - NO - MISSING_MARKERS:
        return column
    return replace(column, flag=(0.0, 1.0) if column.kind is Kind.NUMBER else (no, yes))


def commonest(cells: pl.Series) -> pl.DataFrame:
    """Each `value` with its `count`, the commonest first. Polars leaves the order of equal counts to chance."""
    return cells.drop_nulls().alias("value").value_counts().sort("count", "value", descending=[True, False])


def read_text(cells: pl.Series) -> pl.Series:
    return read_cells(Column(cells.name, Kind.CATEGORY), cells)[0]


def count_zero_dates(cells: pl.Series) -> int:
    cells = _tidy(cells)
    return int(cells.str.contains(notation.ZERO_DATE).sum()) if cells.dtype == pl.String else 0


def are_nan(cells: pl.Series) -> pl.Series:
    """NaN is how NumPy, MATLAB and Julia write a blank."""
    return _tidy(cells).cast(pl.String).str.contains("(?i)^nan$").fill_null(False)


def read_cells(column: Column, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The values, null where blank or unreadable, and a mask of the unreadable cells."""
    cells = _tidy(cells)
    values = _shortcut(column, cells)
    rest = cells.is_not_null() & values.is_null()
    if not rest.any():
        return values, rest
    if column.kind is not Kind.CATEGORY and cells.dtype.is_temporal():
        cells = cells.dt.to_string()  # Python's datetime cannot hold every year that a file can
    distinct = cells.filter(rest).unique()
    read: list[Value] = []
    refused = []
    for raw in distinct.to_list():
        try:
            read.append(column.read(raw))
            refused.append(False)
        except ValueError:
            read.append(None)
            refused.append(True)
    readings = pl.DataFrame({"cell": distinct, "value": pl.Series(read, dtype=values.dtype), "refused": refused})
    found = cells.to_frame("cell").join(readings, on="cell", how="left", maintain_order="left")
    return values.fill_null(found["value"]), found["refused"].fill_null(False).alias(cells.name)


def infer_kind(cells: pl.Series) -> Kind:
    """From the values alone, so that a table has the same kinds in every file format."""
    cells = cells.drop_nulls()
    if cells.dtype == pl.String:
        cells = cells.filter(~cells.str.to_lowercase().is_in(_NO_EVIDENCE))
    if cells.is_empty():
        return Kind.CATEGORY
    if cells.dtype in (pl.Date, pl.Datetime):
        return Kind.DATE
    if cells.dtype.is_float():
        return Kind.NUMBER
    if cells.dtype.is_numeric() or (cells.dtype == pl.String and _mostly(Kind.NUMBER, cells)):
        return Kind.CATEGORY if _are_codes(cells.cast(pl.String)) else Kind.NUMBER
    return Kind.DATE if cells.dtype == pl.String and _mostly(Kind.DATE, cells) else Kind.CATEGORY


def blank_to_null(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars(_SPACES).replace("", None)


def _tidy(cells: pl.Series) -> pl.Series:
    """Text of any dtype as stripped String, and null for every blank."""
    if cells.dtype.is_float():
        return cells.fill_nan(None)
    if cells.dtype.is_numeric() or cells.dtype.is_temporal() or cells.dtype == pl.Boolean:
        return cells
    if not cells.dtype.is_nested():
        with suppress(pl.exceptions.PolarsError):
            text = cells.cast(pl.String)
            tidy = pl.select(blank_to_null(pl.lit(text))).to_series()
            return text if tidy.equals(text) else tidy  # a copy of every column would double a table's memory
    raise InputError(
        f"column {cells.name!r} holds {cells.dtype.base_type()} values, not numbers, dates or text; "
        "flatten it, or list it under `ignore`"
    )


def _shortcut(column: Column, cells: pl.Series) -> pl.Series:
    """What Polars reads exactly as `Column.read` does, and null for the rest."""
    cell, dtype = pl.first(), cells.dtype
    if column.kind is Kind.CATEGORY:
        as_written = not column.flag and (dtype == pl.String or dtype.is_integer())
        value = cell.cast(pl.String) if as_written else pl.lit(None, pl.String)
    elif column.kind is Kind.NUMBER and (dtype == pl.String or dtype.is_numeric()):
        number = (cell.cast(pl.String) if dtype.is_decimal() else cell).cast(pl.Float64, strict=False)
        value = pl.when(number.is_finite()).then(number)
        if column.decimal_comma and dtype == pl.String:
            value = pl.when(~cell.str.contains(f"^{notation.POINT_OR_THOUSANDS}(?:$|[eE])")).then(value)
    elif column.kind is Kind.DATE and dtype in (pl.String, pl.Date, pl.Datetime):
        if dtype == pl.String:
            text = pl.when(cell.str.contains(_ISO)).then(cell).str.strip_suffix("Z").str.replace(" ", "T")
            text = pl.when(text.str.len_bytes() == 10).then(text + "T00:00:00").otherwise(text)
            cell = text.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
        micros = cells.to_frame().lazy().select(cell.dt.epoch("us")).collect().to_series()
        # Polars divides by multiplying, which can differ in the last bit; and past 2**53 a float is not exact.
        seconds = pl.Series(cells.name, micros.to_numpy() / 1e6, nan_to_null=True)
        return seconds.set(seconds.abs() >= 2**53 / 1e6, None)
    else:
        value = pl.lit(None, pl.Float64)
    return cells.to_frame().lazy().with_columns(value.alias(cells.name)).collect().to_series()


def _mostly(kind: Kind, cells: pl.Series) -> bool:
    """Whether all but a few cells are of this kind, in either spelling."""
    if len(cells) > _SAMPLE:  # a sample settles a clear case, and spares parsing a million ids
        share = len(_strays(kind, cells.sample(_SAMPLE, seed=0))) / _SAMPLE
        if share == 0 or share > 0.7:
            return share == 0
    strays = _strays(kind, cells)
    if len(strays) <= max(1, FEW * len(cells)):
        return 3 * len(strays) <= len(cells)
    # One placeholder, such as 1/0/1900, may fill many cells.
    return 2 * len(strays) < len(cells) and strays.n_unique() <= FEW * cells.n_unique()


def _strays(kind: Kind, cells: pl.Series) -> pl.Series:
    for other in (False, True):
        cells = cells.filter(read_cells(Column(cells.name, kind, other, other), cells)[1])
    return cells


def _are_codes(cells: pl.Series) -> bool:
    codes = cells.str.contains(_CODE).sum()
    # One "07" among amounts is a slip, but one "01234" among five-digit values makes them postcodes.
    return codes > 0.01 * len(cells) or (codes > 0 and cells.str.len_bytes().n_unique() == 1)
