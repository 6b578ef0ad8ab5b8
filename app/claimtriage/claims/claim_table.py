"""A file of claims, read as the spec says: ids, typed values and label cells."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.aliases import read_renamed
from claimtriage.claims.columns import (
    NO_CLUES,
    are_nan,
    clues_in,
    commonest,
    count_zero_dates,
    describe,
    read_cells,
    read_text,
    with_flag,
)
from claimtriage.claims.formats import FormatOptions, Formats
from claimtriage.claims.layout import Table
from claimtriage.claims.schema import MAX_KEYS, Claim, Profile, Schema, join_id
from claimtriage.claims.spec import Spec
from claimtriage.claims.spelling import Clues
from claimtriage.claims.values import Column, Kind, fold, whatever_its_kind
from claimtriage.errors import InputError, did_you_mean

CHUNK = 10_000
MAX_CATEGORIES = 50_000
FEW_CLAIMS = 20


@dataclass(frozen=True)
class ClaimTable:
    spec: Spec
    columns: tuple[Column, ...]
    values: pl.DataFrame  # numbers and dates as floats, categories as text
    ids: pl.Series
    rows: pl.Series  # where each claim stands in the user's file
    label_cells: pl.Series | None
    unreadable: dict[str, int]

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def dated(self) -> bool:
        """Whether `time` is a date, rather than a period number or absent."""
        return any(c.name == self.spec.columns.time and c.kind is Kind.DATE for c in self.columns)

    @cached_property
    def times(self) -> Floats:
        """Seconds or period numbers. A claim with no time counts as the oldest."""
        return np.nan_to_num(self._numbers(self.spec.columns.time), nan=-np.inf)

    @cached_property
    def amounts(self) -> Floats:
        return self._numbers(self.spec.columns.amount)

    def _numbers(self, name: str | None) -> Floats:
        return self.values[name].to_numpy() if name and name in self.values else np.full(len(self), np.nan)

    def take(self, indexes: Indexes) -> Self:
        cells = None if self.label_cells is None else self.label_cells[indexes]
        return replace(
            self, values=self.values[indexes], ids=self.ids[indexes], rows=self.rows[indexes], label_cells=cells
        )

    def followed_by(self, later: "ClaimTable") -> Self:
        values = pl.concat([self.values, later.values], how="diagonal")
        ids, rows = pl.concat([self.ids, later.ids]), pl.concat([self.rows, later.rows.cast(self.rows.dtype)])
        return replace(self, values=values, ids=ids, rows=rows, label_cells=None)

    def history(self) -> Self:
        """Each claim once, by time and then by row."""
        first = np.flatnonzero(self.ids.is_first_distinct().to_numpy())
        return self.take(first[np.argsort(self.times[first], kind="stable")])

    def chunks(self, size: int = CHUNK) -> Iterator[Self]:
        for start in range(0, len(self), size):
            yield self.take(np.arange(start, min(start + size, len(self))))

    def claims(self) -> list[Claim]:
        return self.values.to_dicts()

    def payloads(self) -> list[str]:
        """Each claim as the JSON that a claims system would have sent."""
        shown = pl.DataFrame([_shown(column, self.values[column.name]) for column in self.columns])
        return shown.to_struct().struct.json_encode().to_list()

    def schema(self) -> Schema:
        candidates = [column for column in self.columns if self.spec.may_be_input(column.name)]
        profiles = {column.name: _profile(self.values[column.name]) for column in candidates}
        for name in (*self.spec.columns.entities, *self.spec.duplicates.key):  # a new party is no unknown value
            profiles.setdefault(name, Profile(self.values[name].null_count() / len(self), None))
        return Schema(self.spec, self.columns, profiles)


def read_training_table(path: Path, spec: Spec) -> ClaimTable:
    roles = spec.columns
    table = read_renamed(path, spec.formats, [name for name, _ in spec.named()], spec.aliases, roles.ignore)
    spec.require_columns(table.cells.columns)
    if table.cells.width > MAX_KEYS:
        raise InputError(f"{path} has {table.cells.width:,} columns; a claim may have at most {MAX_KEYS:,}")
    kinds = dict.fromkeys((*roles.id, *roles.entities, *roles.categories), Kind.CATEGORY)
    if roles.amount:
        kinds[roles.amount] = Kind.NUMBER
    stored = [name for name in table.cells.columns if name not in (roles.label, *roles.ignore)]
    clues = clues_in(table.cells.select(stored))
    columns = [
        time_column(cells, spec.formats, clues)
        if cells.name == roles.time
        else describe(cells, spec.formats, kinds.get(cells.name), clues=clues)
        for cells in map(table.cells.get_column, stored)
    ]
    exact = (*roles.id, *roles.entities, roles.time, roles.amount)
    return _read_claims(table, spec, [c if c.name in exact else with_flag(c, table.cells[c.name]) for c in columns])


def read_later_table(
    path: Path,
    schema: Schema,
    required: Sequence[str],
    used: Collection[str] = (),
    options: Mapping[str, str] | None = None,
) -> ClaimTable:
    """A file to score. Its columns have the kinds that they had in training, whatever their spelling.

    `options` are a command's own formats, which overrule the spec's.
    """
    spec, roles = schema.spec, schema.spec.columns
    formats = spec.formats if options is None else FormatOptions.over(spec.formats, options)
    table = read_renamed(path, formats, [*schema.by_name, roles.label], spec.aliases, roles.ignore)
    spare = [name for name in table.cells.columns if name not in (*schema.by_name, roles.label, *roles.ignore)]
    # The amount sets the threshold, even where the model does not read it.
    if missing := [name for name in (*roles.id, roles.amount, *required) if name and name not in table.cells]:
        raise InputError.of({name: f"{path} has no such column{did_you_mean(name, spare)}" for name in missing})
    columns, of_file = [], clues_in(table.cells, schema.by_name, Formats.model_validate(options or {})).file
    for trained in (column for column in schema.columns if column.name in table.cells):
        profile = schema.profiles.get(trained.name) if trained.name == roles.amount else None
        clues = Clues(of_file, profile.typical if profile and isinstance(profile.typical, float) else None)
        try:
            columns.append(describe(table.cells[trained.name], formats, trained=trained, clues=clues))
        except InputError:
            if trained.name in (roles.time, roles.amount, *used):
                raise
            columns.append(trained)
    if not columns:
        raise InputError(f"{path} has none of the columns that the model was trained on")
    return _read_claims(table, spec, columns, used)


def time_column(cells: pl.Series, formats: Formats, clues: Clues = NO_CLUES) -> Column:
    """Dates, also where they are written as numbers; numbers that are no dates are periods."""
    inferred = describe(cells, formats, clues=clues)
    if inferred.kind is not Kind.NUMBER:
        return describe(cells, formats, Kind.DATE, clues=clues)
    as_dates = replace(inferred, kind=Kind.DATE)
    return as_dates if read_cells(as_dates, cells)[1].sum() <= len(cells) // 100 else inferred


def _read_claims(table: Table, spec: Spec, columns: list[Column], used: Collection[str] = ()) -> ClaimTable:
    """Many unreadable cells are refused only where they matter: in the time, the amount or a `used` column."""
    if not columns:
        raise InputError("the table has no columns to learn from besides the label and the ignored ones")
    series, unreadable, measures = [], {}, (spec.columns.time, spec.columns.amount)
    for column in columns:
        values, bad = read_cells(column, table.cells[column.name])
        series.append(values.alias(column.name))
        count = int(bad.sum())
        if unknown := count + (count_zero_dates(table.cells[column.name]) if column.kind is Kind.DATE else 0):
            unreadable[column.name] = unknown
        if count:
            count = int((bad := bad & ~are_nan(table.cells[column.name])).sum())
        if column.name in (*measures, *used) and count > max(3, len(bad) // 10):
            first = int(bad.arg_true()[0])
            may_be_codes = column.kind is Kind.NUMBER and column.name not in measures
            raise InputError(
                f"{column.name}: {count:,} cells cannot be read as a {column.kind}, "
                f"such as {table.cells[column.name][first]!r} in row {table.rows[first]}"
                + ("; if it holds codes, list it under categories in the spec and train again" if may_be_codes else "")
            )
    frame = pl.DataFrame(series)
    labels = read_text(table.cells[spec.columns.label]) if spec.columns.label in table.cells else None
    ids = _given_ids(table, spec) if spec.columns.id else None
    claims = ClaimTable(spec, tuple(columns), frame, table.rows if ids is None else ids, table.rows, labels, unreadable)
    if ids is None:
        return replace(claims, ids=_assigned_ids(claims))
    _refuse_conflicts(claims)
    return claims


def _given_ids(table: Table, spec: Spec) -> pl.Series:
    ids: list[str] = []
    try:
        for parts in zip(*(read_text(table.cells[name]).to_list() for name in spec.columns.id), strict=True):
            ids.append(join_id(list(parts)))
    except ValueError as error:
        raise InputError(f"row {table.rows[len(ids)]}, {', '.join(spec.columns.id)}: {error}") from None
    return pl.Series("claim_id", ids, pl.String)


def _assigned_ids(claims: ClaimTable) -> pl.Series:
    """Ids that follow from the values alone, so that a claim keeps its id in a longer or reordered file.

    Nor does listing a column under categories or entities change any id.
    """
    seen: Counter[str] = Counter()
    ids = []
    for chunk in claims.chunks():
        for row in chunk.values.select(pl.nth(np.argsort(chunk.values.columns).tolist())).iter_rows():
            digest = hashlib.sha256(repr(list(map(whatever_its_kind, row))).encode()).hexdigest()[:20]
            seen[digest] += 1
            ids.append(f"{digest}-{seen[digest]}")
    return pl.Series("claim_id", ids, pl.String)


def _refuse_conflicts(claims: ClaimTable) -> None:
    shared = claims.take(np.flatnonzero(claims.ids.is_duplicated().to_numpy()))
    labels = [None] * len(shared) if shared.label_cells is None else shared.label_cells
    first: dict[str, tuple[int, list[object]]] = {}
    for claim_id, row, label, values in zip(shared.ids, shared.rows, labels, shared.values.iter_rows(), strict=True):
        content = [fold(value) if isinstance(value, str) else value for value in (label, *values)]
        first_row, first_content = first.setdefault(claim_id, (row, content))
        if content != first_content:
            raise InputError(
                f"rows {first_row} and {row} share the id {claim_id!r} but differ; keep one of them, "
                "or list the columns that tell claims apart as id under [columns]"
            )


def _shown(column: Column, values: pl.Series) -> pl.Series:
    if column.kind is Kind.DATE:
        moments = (values * 1e6).round().cast(pl.Int64).cast(pl.Datetime("us"))
        return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.f").str.strip_suffix("T00:00:00")
    if column.kind is Kind.NUMBER and ((values == values.round()) & (values.abs() < 2**53)).all():
        return values.cast(pl.Int64)
    return values


def _profile(values: pl.Series) -> Profile:
    blank_share, filled = values.null_count() / len(values), values.drop_nulls()
    if filled.is_empty():
        return Profile(blank_share, None)
    if values.dtype != pl.String:
        return Profile(blank_share, filled.sort()[len(filled) // 2])
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, count in commonest(filled).iter_rows():
        counts[spelling.setdefault(fold(text), text)] += count
    if len(counts) > min(MAX_CATEGORIES, max(20, len(filled) / 2)):
        return Profile(blank_share, None)
    categories = tuple(sorted(counts, key=lambda text: (-counts[text], fold(text))))
    return Profile(blank_share, categories[0], categories, rare=counts[categories[0]] < FEW_CLAIMS)
