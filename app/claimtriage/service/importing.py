"""Store a table's claims and labels as history."""

import math
from collections import defaultdict, deque
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
from pydantic_core import from_json

from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.labels import Outcomes
from claimtriage.claims.schema import Schema
from claimtriage.features.history.events import digest
from claimtriage.model.model import Model
from claimtriage.service.indexing import catch_up
from claimtriage.store import claims, labels, versions
from claimtriage.store.database import Database

CHUNK = 2_000  # small, so that live scoring gets the write lock in between


def import_claims(
    database: Database, table: ClaimTable, outcomes: Outcomes, author: str, live: Model | None = None
) -> int:
    """Returns how many revisions were new. Values and labels that are already stored are not stored again."""
    schema, added = Schema(table.spec, table.columns, {}), 0
    for number, chunk in enumerate(table.chunks(CHUNK)):
        part = slice(number * CHUNK, (number + 1) * CHUNK)
        ids, payloads, now = chunk.ids.to_list(), chunk.payloads(), datetime.now(UTC)
        times, known_at = (
            [at if math.isfinite(at) else None for at in array.tolist()]
            for array in (chunk.times, outcomes.known_at[part])
        )
        findings = [{1: "fraud", 0: "legitimate"}.get(label) for label in outcomes.labels[part].tolist()]
        with database.write() as connection:
            stored: dict[str, list[str]] = {}
            for _, claim_id, payload in claims.all_of(connection, ids):
                stored.setdefault(claim_id, []).append(payload)
            sequence = versions.pulse(connection).last_sequence
            new: list[claims.NewRevision] = []
            for claim_id, payload, time in zip(ids, payloads, times, strict=True):
                earlier = stored.get(claim_id, ())
                if not earlier or not (
                    payload in earlier or any(schema.same_values(from_json(payload), from_json(p)) for p in earlier)
                ):
                    sequence += 1
                    new.append(claims.NewRevision(sequence, claim_id, len(earlier) + 1, time, now, "import", payload))
            before = {c: label.verdict for c, label in labels.latest(connection, "import", stored.keys()).items()}
            changed = [
                labels.NewLabel(claim_id, "import", finding, at, now, author)
                for claim_id, finding, at in zip(ids, findings, known_at, strict=True)
                if finding and finding != before.get(claim_id)
            ]
            claims.add(connection, new)
            labels.add(connection, changed)
        added += len(new)
        if live:  # or a live batch would have the whole import to index
            catch_up(database, live)
    return added


def with_stored_ids(database: Database, table: ClaimTable) -> ClaimTable:
    """Give back their ids to the claims of a table with no id column that an earlier import has stored.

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
    ids = table.ids.to_list()
    for row, claim in enumerate(claim for chunk in table.chunks() for claim in chunk.claims()) if stored else ():
        if alike := next(filter(None, (found.get(digest(map(claim.get, on))) for on, found in stored.items())), None):
            ids[row] = alike.popleft()
    return replace(table, ids=pl.Series(ids))
