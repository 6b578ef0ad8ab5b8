"""Keeping the index of earlier claims up with the stored revisions and labels.

Whoever reads a stream first indexes what is new, so imports and verdicts need know nothing of any model's streams.
"""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim, Schema
from claimtriage.features.history.events import NEVER, OLDEST, SEQUENCE, Events, Stream
from claimtriage.model.model import Model
from claimtriage.service.chunks import parts
from claimtriage.store import claims, erasures, events, labels, versions
from claimtriage.store.database import Database

CHUNK = 1_000  # revisions or labels under one hold of the write lock
SEEDS = 20_000  # and events in key order, which cost far less
SEEDED_AT_ONCE = 1_000_000

Rows = Sequence[tuple[int, str, str]]  # sequence numbers, ids and payloads


def catch_up(database: Database, model: Model) -> None:
    """Index a large backlog a chunk at a time, so that live scoring gets the write lock in between."""
    behind = bool(model.streams)
    if behind:
        _seed(database, model)
    while behind:
        with database.write() as connection:
            # Revisions, labels and a last look share one hold, or steady traffic would never let this end.
            pulse = versions.pulse(connection)
            behind = all(index_chunk(connection, model, pulse) for _ in range(3))


def index_chunk(connection: Connection, model: Model, pulse: versions.Pulse) -> bool:
    """Index the next revisions or labels for the streams that are furthest behind. False if there were none."""
    started = events.marks_of(connection, [stream.id for stream in model.streams])
    marks = {stream: started.get(stream.id, events.Mark(stream.id)) for stream in model.streams}
    sequence, label = min((mark.sequence, mark.label) for mark in marks.values())
    if (sequence, label) == (pulse.last_sequence, pulse.last_label):
        return False
    behind = {stream: mark for stream, mark in marks.items() if (mark.sequence, mark.label) == (sequence, label)}
    if sequence < pulse.last_sequence:
        after, sequence = sequence, min(sequence + CHUNK, pulse.last_sequence)
        changed = claims.ids_between(connection, after, sequence, min(mark.seeded for mark in behind.values()))
    else:
        after, label = label, min(label + CHUNK, pulse.last_label)
        changed = labels.frauds_between(connection, after, label)
    if changed:
        rows = sorted(claims.all_of(connection, changed))
        forget(connection, model.schema, behind, rows)
        current, standing = list({row[1]: row for row in rows}.values()), labels.standing(connection, changed)
        known = np.array([fraud_known(standing.get(claim_id)) for _, claim_id, _ in current])
        events.add(connection, _events(model.schema, behind, current, known))
    events.set_marks(connection, [events.Mark(stream.id, sequence, label) for stream in behind])
    return True


def forget(connection: Connection, schema: Schema, streams: Iterable[Stream], rows: Rows) -> None:
    """Remove whatever events these revisions may have."""
    events.forget(connection, _events(schema, streams, rows, np.full(len(rows), OLDEST)))


def _seed(database: Database, model: Model) -> None:
    """Start each new stream with the first revisions, in key order. `index_chunk` then adds revisions and frauds.

    First revisions never change, so what an interrupted run has left is simply written again.
    """
    with database.read() as connection:
        started = events.marks_of(connection, [stream.id for stream in model.streams])
        last, erased = versions.pulse(connection).last_sequence, erasures.count_claims(connection)
    if not (new := [stream for stream in model.streams if stream.id not in started]):
        return
    ids = [stream.id for stream in new]
    for first in range(0, last, SEEDED_AT_ONCE):
        found = []
        for after in range(first, min(first + SEEDED_AT_ONCE, last), SEEDS):
            with database.read() as connection:
                rows = claims.firsts_between(connection, after, min(after + SEEDS, last))
            found.append(_events(model.schema, new, rows, np.full(len(rows), NEVER)))
        seeds = Events.joined(found)
        for some in np.array_split(np.argsort(seeds.keys, kind="stable"), len(seeds.keys) // SEEDS + 1):
            with database.write() as connection:
                if events.marks_of(connection, ids):  # another process has got there first
                    return
                part = seeds.take(some)
                if erasures.count_claims(connection) != erased:
                    part = part.take(~np.isin(part.facts[:, SEQUENCE], list(erasures.sequences(connection))))
                events.add(connection, part)
    with database.write() as connection:
        if not events.marks_of(connection, ids):
            events.set_marks(connection, [events.Mark(stream_id, seeded=last) for stream_id in ids])


def _events(schema: Schema, streams: Iterable[Stream], rows: Rows, known: Floats) -> Events:
    read, sequences = [schema.read_stored(from_json(payload)) for *_, payload in rows], [row[0] for row in rows]
    return Events.joined(stream.file(read, sequences).events(known) for stream in streams)


def fraud_known(label: labels.Label | None) -> float:
    """From which claim time on a claim counts as a fraud. A stored verdict is known to whatever is scored next."""
    if label is None or label.verdict != "fraud":
        return NEVER
    return OLDEST if label.source == "verdict" or label.known_at is None else label.known_at


def stored_claims(connection: Connection, schema: Schema, sequences: Collection[int]) -> dict[int, tuple[str, Claim]]:
    # A file's chunk may want more than one statement can name.
    rows = (row for part in parts(list(sequences), CHUNK) for row in claims.payloads_at(connection, list(part)))
    return {sequence: (claim_id, schema.read_stored(from_json(payload))) for sequence, claim_id, payload in rows}
