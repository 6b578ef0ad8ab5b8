"""The index of earlier claims. It follows from the revisions and labels, and can be rebuilt from them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from claimtriage.arrays import Floats, Indexes
from claimtriage.features.history.events import FACTS, OLDEST, RECENT, SEQUENCE, TIME, Events, Filed, Seen
from claimtriage.store.direct import in_parts, insert_rows, marks, run
from claimtriage.store.tables.history import events, streams

STORED = np.dtype("<f8")
WIDTH = 2 * STORED.itemsize * len(FACTS)  # an event's facts, in hexadecimal

# The database joins a key's events into one text, since a row apiece would cost more than the whole decision.
_RECALL = """
    WITH asked (place, key, time, sequence) AS (VALUES {values})
    SELECT (
        SELECT {joined}(facts, '') FROM (
            SELECT facts FROM events
            WHERE key = asked.key AND time <= asked.time AND sequence < asked.sequence AND known <= asked.time
            ORDER BY time DESC, sequence DESC LIMIT {most}
        ) AS recent
    ), place FROM asked
"""
# An event is out of every claim's reach once enough later ones are in sight of them all.
_WITHIN_REACH = f"""
    WITH asked (key) AS (VALUES {{values}})
    SELECT key, coalesce((
        SELECT {{joined}}(facts, '') FROM events WHERE key = asked.key AND time >= coalesce((
            SELECT time FROM events WHERE key = asked.key AND time <= ? AND sequence < ?
            ORDER BY time DESC LIMIT 1 OFFSET {{most}}
        ), {OLDEST})
    ), '') FROM asked
"""


class Event(NamedTuple):
    key: int
    time: float
    sequence: int
    known: float
    facts: str


class Mark(NamedTuple):
    """How far a stream has been indexed."""

    id: int
    sequence: int = 0
    label: int = 0
    seeded: int = 0


def add(connection: sa.Connection, new: Events) -> None:
    packed, times, sequences = new.facts.astype(STORED).tobytes().hex(), new.facts[:, TIME], new.facts[:, SEQUENCE]
    facts = [packed[start : start + WIDTH] for start in range(0, len(packed), WIDTH)]
    rows = map(Event, new.keys.tolist(), times.tolist(), sequences.astype(np.intp).tolist(), new.known.tolist(), facts)
    insert_rows(connection, events, list(rows), "ON CONFLICT DO NOTHING")


def forget(connection: sa.Connection, old: Events) -> None:
    for key, (time, sequence) in zip(old.keys.tolist(), old.facts[:, [TIME, SEQUENCE]].tolist(), strict=True):
        run(connection, "DELETE FROM events WHERE key = ? AND time = ? AND sequence = ?", (key, time, int(sequence)))


def recall(connection: sa.Connection, claims: Filed, most: int = RECENT) -> Seen:
    """What each claim sees, by the rule of `Timeline`."""
    asked = list(zip(range(len(claims.keys)), claims.keys.tolist(), *claims.facts[:, :2].T.tolist(), strict=True))
    texts = [""] * len(asked)
    for part in in_parts(asked):
        values = [value for place, key, time, sequence in part for value in (place, key, time, int(sequence))]
        sql = _RECALL.format(values=",".join([marks(4)] * len(part)), joined=_joined(connection), most=most)
        for text, place in run(connection, sql, values).fetchall():
            texts[place] = text or ""
    seen = Seen(np.array([len(text) // WIDTH for text in texts], np.intp), _facts(texts))
    # SQL does not promise that an aggregate keeps its input's order.
    time, sequence = np.diff(seen.facts[:, TIME]), np.diff(seen.facts[:, SEQUENCE])
    if ((np.diff(seen.owners) == 0) & (np.where(time == 0, sequence, time) > 0)).any():
        return Seen(seen.counts, seen.facts[np.lexsort((-seen.facts[:, SEQUENCE], -seen.facts[:, TIME], seen.owners))])
    return seen


def of_keys(connection: sa.Connection, keys: Indexes, time: float, sequence: int, most: int) -> Events:
    """The keys' frauds, and what claims from this time and sequence on could see by looking at the latest `most`."""
    found = [Events(np.zeros(0, np.intp), _facts([]), np.zeros(0))]
    for part in in_parts(keys.tolist()):
        sql = _WITHIN_REACH.format(values=",".join([marks(1)] * len(part)), joined=_joined(connection), most=most)
        own, texts = zip(*run(connection, sql, [*part, time, sequence]).fetchall(), strict=True)
        counts = [len(text) // WIDTH for text in texts]
        found.append(Events(np.repeat(own, counts), _facts(texts), np.full(sum(counts), OLDEST)))
    for start in range(0, len(keys), 1_000):  # frauds are few, and each has its own time of becoming known
        part = (keys[start : start + 1_000] + 1).tolist()
        sql = f"SELECT key, facts, known FROM events WHERE key IN {marks(len(part))}"
        if rows := run(connection, sql, part).fetchall():
            own, texts, known = zip(*rows, strict=True)
            found.append(Events(np.array(own, np.intp), _facts(texts), np.array(known, np.float64)))
    return Events.joined(found)


def marks_of(connection: sa.Connection, stream_ids: Sequence[int]) -> dict[int, Mark]:
    """Of the streams that have been started."""
    sql = f"SELECT id, sequence, label, seeded FROM streams WHERE id IN {marks(len(stream_ids))}"
    return {row[0]: Mark(*row) for row in run(connection, sql, stream_ids).fetchall()}


def set_marks(connection: sa.Connection, new: Sequence[Mark]) -> None:
    """`seeded` is kept as it was first set."""
    update = "ON CONFLICT (id) DO UPDATE SET sequence = excluded.sequence, label = excluded.label"
    insert_rows(connection, streams, new, update)


def _joined(connection: sa.Connection) -> str:
    return "group_concat" if connection.dialect.name == "sqlite" else "string_agg"


def _facts(texts: Sequence[str]) -> Floats:
    return np.frombuffer(bytes.fromhex("".join(texts)), STORED).reshape(-1, len(FACTS))
