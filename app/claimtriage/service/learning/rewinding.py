"""The past that decided claims had when they were decided.

The index holds only the latest revisions and verdicts, so what has changed since is put back as it was.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial

import numpy as np
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.schema import Claim
from claimtriage.features.history.events import RECENT, SEQUENCE, TIME, Filed, Seen
from claimtriage.features.history.memory import Past
from claimtriage.model.model import Model
from claimtriage.service.indexing import fraud_known, stored_claims
from claimtriage.store import claims, events, labels, traffic


def changed_since(connection: Connection, sequence: int, moment: datetime, last_label: int) -> set[str]:
    """The claims whose events may no longer be what a decision saw."""
    relabelled = labels.frauds_between(connection, traffic.last_label_before(connection, moment), last_label)
    return traffic.revised_after(connection, sequence) | relabelled


class Rewound:
    """The connection has to hold still, and the model's streams to be indexed up to the claims that are asked about."""

    def __init__(self, connection: Connection, model: Model, changed: Collection[str]) -> None:
        self._connection, self._model = connection, model
        rows = sorted(claims.all_of(connection, changed)) if changed else []
        self._ids, self._sequences = [row[1] for row in rows], [row[0] for row in rows]
        self._replaced_at, following = np.zeros(len(rows)), dict[str, float]()
        for at, (sequence, claim_id, _) in reversed(list(enumerate(rows))):
            self._replaced_at[at], following[claim_id] = following.get(claim_id, np.inf), sequence
        read = [model.schema.read_stored(from_json(payload)) for *_, payload in rows]
        self._filed = {stream: stream.file(read, self._sequences) for stream in model.streams}
        self._labels = defaultdict[str, list[tuple[datetime, labels.Label]]](list)
        for claim_id, *label, recorded_at in traffic.labels_of(connection, changed) if changed else ():
            self._labels[claim_id].append((recorded_at, labels.Label(*label)))

    def past(self, read: Sequence[Claim], sequences: Sequence[int], moments: Sequence[datetime]) -> Past:
        model = self._model
        if model.memory is None:
            return Past()
        filed = {stream: stream.file(read, sequences) for stream in model.streams}
        seen = {need: self._seen(filed[need[0]], self._filed[need[0]], need[1], moments) for need in model.needs}
        lookup = partial(stored_claims, self._connection, model.schema)
        return model.memory.consider(model.inputs, read, filed, seen, lookup)

    def _seen(self, own: Filed, changed: Filed, frauds: bool, moments: Sequence[datetime]) -> Seen:
        asked = own.of_frauds() if frauds else own
        owners, at = np.nonzero((own.keys[:, None] == changed.keys) & (changed.keys > 0))
        if not len(owners):
            return events.recall(self._connection, asked)
        now = events.recall(self._connection, asked, RECENT + int(np.bincount(owners).max()))
        kept = ~np.isin(now.facts[:, SEQUENCE], self._sequences)

        time, sequence, facts = own.facts[owners, TIME], own.facts[owners, SEQUENCE], changed.facts[at]
        visible = (facts[:, SEQUENCE] < sequence) & (sequence < self._replaced_at[at]) & (facts[:, TIME] <= time)
        if frauds:
            pairs = zip(owners.tolist(), at.tolist(), strict=True)
            known = [self._fraud_known(self._ids[one], moments[owner]) for owner, one in pairs]
            visible &= np.array(known) <= time
        owners, facts = np.append(now.owners[kept], owners[visible]), np.vstack([now.facts[kept], facts[visible]])
        return _latest(owners, facts, len(own.keys))

    def _fraud_known(self, claim_id: str, moment: datetime) -> float:
        """By the label that stood at that moment; see `labels.standing`."""
        latest = {label.source: label for at, label in reversed(self._labels[claim_id]) if at < moment}
        verdict = latest.get("verdict")
        return fraud_known(verdict if verdict and verdict.verdict != "inconclusive" else latest.get("import"))


def _latest(owners: Indexes, facts: Floats, claim_count: int) -> Seen:
    order = np.lexsort((-facts[:, SEQUENCE], -facts[:, TIME], owners))
    order = order[np.arange(len(order)) - np.searchsorted(owners[order], owners[order]) < RECENT]
    return Seen(np.bincount(owners[order], minlength=claim_count), facts[order])
