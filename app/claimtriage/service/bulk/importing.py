"""Store a table's claims and labels as history."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.arrays import Floats
from claimtriage.claims.claim_table import ClaimTable, read_later_table
from claimtriage.claims.labels import Outcomes, read_labels
from claimtriage.claims.schema import Schema
from claimtriage.features.history.events import digest
from claimtriage.model.model import Model
from claimtriage.service.accountability.erased import erased_among, without_erased
from claimtriage.service.deployment import Deployment
from claimtriage.service.indexing import catch_up
from claimtriage.store import claims, labels, versions
from claimtriage.store.database import Database

CHUNK = 1_000  # small, so that live scoring gets the write lock in between


@dataclass(frozen=True)
class Imported:
    claims: int  # in the file
    new_claims: int
    revised_claims: int
    new_labels: int
    erased: int
    unlisted_labels: dict[str, int]
    unreadable: dict[str, int]


def import_file(
    deployment: Deployment,
    path: Path,
    author: str,
    progress: Callable[[str], None],
    formats: Mapping[str, str] | None = None,
) -> Imported:
    """Add a file to the history, as the live version reads it. Nothing is scored or trained."""
    database, model = deployment.database, deployment.live().model
    progress(f"Reading {path.name}")
    roles = model.schema.spec.columns
    required = [name for name in (roles.time, *roles.entities, *model.required) if name]
    in_file = read_later_table(path, model.schema, required, model.used, formats).history()
    table = with_stored_ids(database, without_erased(database, in_file))
    unknown = np.full(len(table), np.nan)
    found, known_at, unlisted = (unknown, unknown, {}) if table.label_cells is None else read_labels(table)
    progress(f"Storing {len(table):,} claims")
    counts = _store(database, table, found, known_at, author, model)
    erased = len(in_file) - len(table) + counts["erased"]
    return Imported(
        len(in_file), counts["new"], counts["revised"], counts["labels"], erased, unlisted, table.unreadable
    )


def import_claims(
    database: Database, table: ClaimTable, outcomes: Outcomes, author: str, live: Model | None = None
) -> int:
    """Returns how many revisions were new."""
    counts = _store(database, table, outcomes.labels, outcomes.known_at, author, live)
    return counts["new"] + counts["revised"]


class _Row(NamedTuple):
    claim_id: str
    payload: str
    time: float | None
    finding: str | None
    known_at: float | None


def _store(
    database: Database, table: ClaimTable, found: Floats, known_at: Floats, author: str, live: Model | None
) -> Counter[str]:
    """Values and labels that are already stored are not stored again."""
    schema, counts = Schema(table.spec, table.columns, {}), Counter[str]()
    for number, chunk in enumerate(table.chunks(CHUNK)):
        part = slice(number * CHUNK, (number + 1) * CHUNK)
        findings = _findings(chunk, found[part])
        ids, payloads = chunk.ids.to_list(), chunk.payloads()
        rows = list(map(_Row, ids, payloads, _finite(chunk.times), findings, _finite(known_at[part])))
        with database.read() as connection:  # comparing values is slow, and so is done before the lock is taken
            same = _already_stored(schema, rows, _payloads(connection, ids))
        with database.write() as connection:
            counts += _store_rows(connection, schema, rows, same, author)
        if live:  # or a live batch would have the whole import to index
            catch_up(database, live)
    return counts


def _store_rows(connection: Connection, schema: Schema, rows: list[_Row], same: set[str], author: str) -> Counter[str]:
    pulse, now = versions.pulse(connection), datetime.now(UTC)
    erased = erased_among(connection, [row.claim_id for row in rows]) if pulse.last_erasure else set()
    rows = [row for row in rows if row.claim_id not in erased]
    doubtful = [row for row in rows if row.claim_id not in same]
    stored = _payloads(connection, [row.claim_id for row in doubtful])
    same = same | _already_stored(schema, doubtful, stored)
    new = [
        claims.NewRevision(sequence, claim_id, len(stored.get(claim_id, ())) + 1, time, now, "import", payload)
        for sequence, (claim_id, payload, time, *_) in enumerate(
            (row for row in doubtful if row.claim_id not in same), pulse.last_sequence + 1
        )
    ]
    before = {c: label.verdict for c, label in labels.latest(connection, "import", same | stored.keys()).items()}
    changed = [
        labels.NewLabel(row.claim_id, "import", row.finding, row.known_at, now, author)
        for row in rows
        if row.finding and row.finding != before.get(row.claim_id)
    ]
    claims.add(connection, new)
    labels.add(connection, changed)
    revised = sum(revision.revision > 1 for revision in new)
    return Counter(new=len(new) - revised, revised=revised, labels=len(changed), erased=len(erased))


def _payloads(connection: Connection, claim_ids: list[str]) -> dict[str, list[str]]:
    stored: dict[str, list[str]] = {}
    for _, claim_id, payload in claims.all_of(connection, claim_ids) if claim_ids else ():
        stored.setdefault(claim_id, []).append(payload)
    return stored


def _already_stored(schema: Schema, rows: list[_Row], stored: dict[str, list[str]]) -> set[str]:
    return {
        claim_id
        for claim_id, payload, *_ in rows
        if (earlier := stored.get(claim_id))
        and (payload in earlier or any(schema.same_values(from_json(payload), from_json(p)) for p in earlier))
    }


def _findings(table: ClaimTable, found: Floats) -> list[str | None]:
    """A label in neither of the spec's lists is inconclusive, so that retraining does not take it for a blank."""
    cells = [None] * len(table) if table.label_cells is None else table.label_cells.to_list()
    words = {1: "fraud", 0: "legitimate"}
    return [words.get(label, cell and "inconclusive") for label, cell in zip(found.tolist(), cells, strict=True)]


def _finite(times: Floats) -> list[float | None]:
    return [at if math.isfinite(at) else None for at in times.tolist()]


def with_stored_ids(database: Database, table: ClaimTable) -> ClaimTable:
    """Give back their ids to the claims of a table with no id column that an earlier file has stored.

    An assigned id follows from the stored columns, and those change when the spec or the table does. So rows are
    matched to stored claims by the columns that both have.
    """
    if table.spec.columns.id:
        return table
    schema = Schema(table.spec, table.columns, {})
    stored: dict[tuple[str, ...], dict[int, deque[str]]] = defaultdict(lambda: defaultdict(deque))
    with database.read() as connection:
        for claim_id, payload in claims.first_imports(connection):
            known = schema.restated(sent := from_json(payload))
            claim, shared = schema.read_stored(known), tuple(name for name in schema.by_name if name in known)
            if 2 * len(shared) > len(sent):
                stored[shared][digest(map(claim.get, shared))].append(claim_id)
        erased = erased_among(connection, ids := table.ids.to_list())
    for row, claim in enumerate(claim for chunk in table.chunks() for claim in chunk.claims()) if stored else ():
        if ids[row] in erased:  # or it would come back in the place of a stored twin
            continue
        if alike := next(filter(None, (found.get(digest(map(claim.get, on))) for on, found in stored.items())), None):
            ids[row] = alike.popleft()
    return replace(table, ids=pl.Series(ids))
