"""Stored claims as a table to train on, under the live version's spec or a changed one."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from pydantic_core import from_json

from claimtriage.claims.claim_table import CHUNK, ClaimTable, time_column
from claimtriage.claims.columns import describe, with_flag
from claimtriage.claims.schema import MAX_KEYS, Payload, Schema
from claimtriage.claims.spec import Spec
from claimtriage.claims.values import Column, Kind, as_text, fold_name, is_pattern
from claimtriage.store import claims
from claimtriage.store.database import Database

SAMPLE = 5_000  # claims across all time, and as many of the latest
COMMON = 0.01  # the share of them that an extra key needs to become a column


def read_stored_table(database: Database, schema: Schema, stored: pl.DataFrame) -> ClaimTable:
    """`stored` has each claim's `sequence`, which becomes its row, and `refiled`: a later file's revision or null.

    Claims come in the order of `stored`, less those that have been erased meanwhile.
    """
    kinds = {c.name: pl.String if c.kind is Kind.CATEGORY else pl.Float64 for c in schema.columns}
    parts, sequences = [pl.DataFrame(schema=kinds)], list[int]()
    for some in stored.iter_slices(CHUNK):
        payloads = dict(_payloads(database, some))
        parts.append(pl.from_dicts(map(schema.read_stored, payloads.values()), kinds))
        sequences += payloads
    rows = pl.Series(sequences, dtype=pl.Int64)
    ids = stored.filter(stored["sequence"].is_in(rows.implode()))["claim_id"]
    return ClaimTable(schema.spec, schema.columns, pl.concat(parts, rechunk=True), ids, rows, None, {})


def _payloads(database: Database, stored: pl.DataFrame) -> Iterator[tuple[int, Payload]]:
    """A later file may add columns to a claim, but changes none: it may show what an investigation found."""
    with database.read() as connection:
        wanted = [*stored["sequence"], *stored["refiled"].drop_nulls()]
        texts = {sequence: text for sequence, _, text in claims.payloads_at(connection, wanted)}
    for sequence, refiled in stored["sequence", "refiled"].iter_rows():
        if sequence in texts:
            payload = from_json(texts[sequence])
            yield sequence, from_json(texts[refiled]) | payload if refiled in texts else payload


def schema_under(spec: Spec, database: Database, live: Schema, stored: pl.DataFrame) -> Schema:
    """The live version's columns as a changed spec names them, and the extra keys that claims have come with."""
    spec = _with_earlier_aliases(spec, live)
    roles, own = spec.columns, {fold_name(other): name for other, name in spec.aliases.items()}
    spelled = {fold_name(name): name for name, _ in spec.named()} | {fold_name(n): n for n in own.values()} | own
    renamed = [replace(c, name=spelled.get(fold_name(c.name), c.name)) for c in live.columns]
    before = {column.name: column for column in renamed if column.name not in (roles.label, *roles.ignore)}

    spread = np.linspace(0, len(stored) - 1, SAMPLE).astype(np.intp)
    rows = np.union1d(spread, np.arange(len(stored))[-SAMPLE:])
    sample = [payload for _, payload in _payloads(database, stored[rows])]
    taken = set(map(fold_name, ("", *before, roles.label, *roles.ignore, *spec.derived)))
    extras: dict[str, str] = {}
    for key, count in Counter(key for payload in sample for key in payload if _is_cell(payload[key])).most_common():
        name = spelled.get(fold_name(key), key)
        wanted = count >= COMMON * len(sample) or fold_name(key) in spelled
        if wanted and fold_name(name) not in taken and not is_pattern(name):
            extras.setdefault(fold_name(name), name)
    names = [*before, *extras.values()][:MAX_KEYS]
    spec.require_columns([*names, roles.label, *roles.ignore])

    as_sent = Schema(spec, tuple(Column(name, Kind.CATEGORY) for name in names), {})
    sample = list(map(as_sent.restated, sample))
    earlier = {new.name: _role(live.spec, old.name) for old, new in zip(live.columns, renamed, strict=True)}
    columns = (
        before[name] if name in before and earlier[name] == _role(spec, name) else _describe(spec, name, sample)
        for name in names
    )
    return Schema(spec, tuple(columns), {})


def _with_earlier_aliases(spec: Spec, live: Schema) -> Spec:
    """Stored claims keep the names that they came with, whether or not the new spec still lists them."""
    used = {fold_name(name) for name in (*spec.aliases, *spec.aliases.values(), *dict(spec.named()), *spec.derived)}
    earlier = {
        other: spec.aliases.get(name, name)
        for other, name in live.spec.aliases.items()
        if name in live.by_name and fold_name(other) not in used
    }
    return spec.model_copy(update={"aliases": earlier | spec.aliases})


def _role(spec: Spec, name: str) -> Kind | None:
    """The kind that the spec gives a column. A time may also turn out to be a period number."""
    roles = spec.columns
    if name in (roles.time, roles.amount):
        return Kind.DATE if name == roles.time else Kind.NUMBER
    return Kind.CATEGORY if name in (*roles.id, *roles.entities, *roles.categories) else None


def _describe(spec: Spec, name: str, sample: Sequence[Payload]) -> Column:
    cells = pl.Series(name, [as_text(p[name]) if _is_cell(p.get(name)) else None for p in sample], pl.String)
    if (kind := _role(spec, name)) is Kind.DATE:
        return time_column(cells, spec.formats)
    column = describe(cells, spec.formats, kind)
    return column if kind else with_flag(column, cells)


def _is_cell(value: object) -> bool:
    return isinstance(value, str | float) or (isinstance(value, int) and value.bit_length() <= 1024)
