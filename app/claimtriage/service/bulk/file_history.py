"""The past of a file's claims: what they would see if they were posted now, in time order. Nothing is recorded."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.claim_table import CHUNK, ClaimTable
from claimtriage.claims.labels import read_labels
from claimtriage.claims.schema import Claim
from claimtriage.features.history.births import Births
from claimtriage.features.history.chronicle import Chronicle
from claimtriage.features.history.events import OLDEST, RECENT, SEQUENCE, Events, frauds_known
from claimtriage.features.history.memory import Memory, Past
from claimtriage.service.deployment import Live
from claimtriage.service.indexing import fraud_known, stored_claims
from claimtriage.store import claims, clusters, events, labels, versions


class FileHistory:
    def __init__(self, connection: Connection, live: Live, memory: Memory, table: ClaimTable, hindsight: bool) -> None:
        self._connection, self._model, self._memory = connection, live.model, memory
        self._hindsight, history = hindsight, table.history()
        self._rows = table.ids.replace_strict(history.ids, pl.int_range(len(history), eager=True)).to_numpy()
        self._last = versions.pulse(connection).last_sequence
        self._sequences = self._last + 1 + np.arange(len(history))
        self._replaced_at: dict[int, float] = {}
        self._novel = np.full(len(history), False)

        outcomes = np.full(len(history), np.nan), history.times
        if history.label_cells is not None:
            outcomes = read_labels(history)[:2]
        self._labelled, self._known = ~np.isnan(outcomes[0]), frauds_known(*outcomes)
        stored = partial(clusters.load, connection, live.model_version)
        births = Births(memory.kinds, stored) if memory.kinds else None
        for start, chunk in zip(range(0, len(history), CHUNK), history.chunks(), strict=True):
            self._meet_stored(start, chunk)
            if births:
                self._novel[[start + at for at in births.novel(chunk.claims())]] = True
        self._first = max(float(history.times[0]), OLDEST), int(self._sequences.min())
        lookup = partial(stored_claims, connection, live.model.schema)
        self._chronicle = Chronicle(history, self._sequences, self._known, self._stored_events, lookup)

    def past(self, start: int, chunk: Sequence[Claim]) -> Past:
        """Of the table's claims from `start` on."""
        rows = self._rows[start : start + len(chunk)]
        past = self._chronicle.past(self._memory, self._model.inputs, rows, chunk)
        past.signal("novel", np.flatnonzero(self._novel[rows]).tolist())
        return past

    def _meet_stored(self, start: int, chunk: ClaimTable) -> None:
        """A stored claim keeps its place if it is unchanged, and is revised if not."""
        row_of = {claim_id: row for row, claim_id in enumerate(chunk.ids.to_list())}
        if not (stored := claims.stored_among(self._connection, list(row_of))):
            return
        records = claims.current(self._connection, stored)
        payloads = chunk.payloads()
        for record in records:
            row = row_of[record.claim_id]
            if record.payload == payloads[row] or self._model.schema.same_values(
                *map(from_json, (record.payload, payloads[row]))
            ):
                self._sequences[start + row] = record.sequence
            self._replaced_at[record.sequence] = float(self._sequences[start + row])
        for claim_id, label in labels.standing(self._connection, [record.claim_id for record in records]).items():
            if (self._hindsight and label.source == "verdict") or not self._labelled[start + row_of[claim_id]]:
                self._known[start + row_of[claim_id]] = fraud_known(label)

    def _stored_events(self, keys: Indexes) -> tuple[Events, Floats]:
        # A stored claim that the file replaces may be hidden, and then one more comes into sight.
        stored = events.of_keys(self._connection, keys, *self._first, RECENT + len(self._replaced_at))
        # What live scoring has added since this began is left out, as its sequence numbers are taken here.
        sequences = pl.Series(stored.facts[:, SEQUENCE].astype(np.intp))
        until = sequences.replace_strict(self._replaced_at, default=np.inf, return_dtype=pl.Float64)
        return stored, np.where(sequences <= self._last, until, 0)
