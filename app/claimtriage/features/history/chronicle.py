"""A table's claims as history for each other, on top of any stored events."""

from collections.abc import Callable, Collection, Sequence

import numpy as np

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.claim_table import CHUNK, ClaimTable
from claimtriage.claims.schema import Claim
from claimtriage.features.history.duplicates import Lookup
from claimtriage.features.history.events import SEQUENCE, Events, Filed, Seen, Stream, Timeline
from claimtriage.features.history.memory import Memory, Past
from claimtriage.features.inputs import Claims, Input

# From keys to their events, frauds included, and the sequence number that replaces each.
Stored = Callable[[Indexes], tuple[Events, Floats]]


class Chronicle:
    def __init__(
        self,
        history: ClaimTable,
        sequences: Indexes,
        fraud_known: Floats,
        stored: Stored | None = None,
        stored_claims: Lookup = lambda _: {},
    ) -> None:
        self._history, self._sequences, self._fraud_known = history, sequences, fraud_known
        self._stored, self._stored_claims = stored, stored_claims
        self._by_sequence = np.argsort(sequences)
        self._streams: dict[Stream, tuple[Filed, Timeline]] = {}

    def past(self, memory: Memory, inputs: Sequence[Input], rows: Indexes, claims: Claims) -> Past:
        """`claims` are those in `rows` of the history."""
        needs = memory.needs(inputs)
        filed = {stream: self._of(stream)[0].take(rows) for stream, _ in needs}
        seen = {(stream, frauds): self.recall(stream, rows, frauds=frauds)[1] for stream, frauds in needs}
        return memory.consider(inputs, claims, filed, seen, self.lookup)

    def recall(self, stream: Stream, rows: Indexes, *, frauds: bool = False) -> tuple[Filed, Seen]:
        everything, timeline = self._of(stream)
        filed = everything.take(rows)
        return filed, timeline.recall(filed.of_frauds() if frauds else filed)

    def lookup(self, sequences: Collection[int]) -> dict[int, tuple[str, Claim]]:
        wanted = np.fromiter(sequences, np.intp)
        at = np.searchsorted(self._sequences, wanted, sorter=self._by_sequence)
        rows = self._by_sequence[at.clip(max=len(self._sequences) - 1)]
        own = self._sequences[rows] == wanted
        table = self._history.take(rows[own])
        found = dict(zip(wanted[own].tolist(), zip(table.ids, table.claims(), strict=True), strict=True))
        return found | dict(self._stored_claims(wanted[~own].tolist()))

    def _of(self, stream: Stream) -> tuple[Filed, Timeline]:
        if stream not in self._streams:
            parts = [self._file(stream, slice(start, start + CHUNK)) for start in range(0, len(self._history), CHUNK)]
            filed = Filed(np.concatenate([part.keys for part in parts]), np.vstack([part.facts for part in parts]))
            events = filed.events(self._fraud_known)
            replaced_at = np.full(len(events.keys), np.inf)
            if self._stored:
                stored, until = self._stored(np.unique(filed.keys[filed.keys > 0]))
                stands = until > stored.facts[:, SEQUENCE]
                events = Events.joined([events, stored.take(stands)])
                replaced_at = np.concatenate([replaced_at, until[stands]])
            self._streams[stream] = filed, Timeline(events, replaced_at)
        return self._streams[stream]

    def _file(self, stream: Stream, rows: slice) -> Filed:
        values, sequences = self._history.values[rows], self._sequences[rows].tolist()
        blanks = [None] * len(sequences)
        return stream.file_columns(lambda name: values[name].to_list() if name in values else blanks, sequences)
