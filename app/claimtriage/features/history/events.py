"""Claims as events under a key, and which events a claim may see."""

import hashlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic_core import to_json

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.claims.values import Column, Value, fold
from claimtriage.features.inputs import Claims

RECENT = 100  # the events that a claim sees under one key
OLDEST = -1e15  # the time of a claim that has none, and of what has always been known
NEVER = 1e15
TIME, SEQUENCE, AMOUNT, TAG = FACTS = range(4)


def digest(values: Iterable[Value]) -> int:
    """An even number of 62 bits, the same for values that match."""
    text = "\0".join([fold(value) if isinstance(value, str) else repr(value) for value in values])
    return int.from_bytes(hashlib.blake2s(text.encode(errors="replace")).digest()[:8]) >> 3 << 1


def tag(claim: Mapping[str, Value], columns: tuple[str, ...]) -> float:
    return _tag(map(claim.get, columns)) if columns else 0.0


def _tag(values: Iterable[Value]) -> float:
    """A digest short enough for a float."""
    return float(digest(values) >> 10)


def frauds_known(labels: Floats, known_at: Floats) -> Floats:
    """From when each of a file's claims is known as a fraud."""
    return np.where(labels == 1, known_at.clip(OLDEST), NEVER)


@dataclass(frozen=True)
class Stream:
    """One way of filing claims. A party's confirmed frauds are filed again, under its key plus one."""

    party: tuple[str, ...]  # a claim that leaves one of these blank is not filed
    within: tuple[str, ...]  # further parts of the key
    tagged: tuple[str, ...]  # an event tells whether it agrees with a claim in these
    time: str | None
    amount: str | None
    reading: tuple[Column, ...]  # how those columns are read; a version that reads them otherwise files them anew

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.reading)

    @cached_property
    def id(self) -> int:
        return digest([to_json(astuple(self)).hex()])

    def file(self, claims: Claims, sequences: Sequence[int]) -> "Filed":
        return self.file_columns(lambda name: [claim.get(name) for claim in claims], sequences)

    def file_columns(self, column: Callable[[str], list[Any]], sequences: Sequence[int]) -> "Filed":
        """`column` gives the claims' values under a name, and blanks under one that they lack."""
        party, salt = len(self.party), self.id
        rows = zip(*map(column, (*self.party, *self.within)), strict=True)
        keys = [0 if None in values[:party] else digest(values) ^ salt for values in rows]
        facts = np.zeros((len(sequences), len(FACTS)))
        facts[:, SEQUENCE] = sequences
        for place, name in ((TIME, self.time or ""), (AMOUNT, self.amount or "")):
            facts[:, place] = column(name)
        facts[:, TIME] = np.minimum(np.fmax(facts[:, TIME], OLDEST), NEVER / 2)
        if self.tagged:
            facts[:, TAG] = list(map(_tag, zip(*map(column, self.tagged), strict=True)))
        return Filed(np.array(keys, np.intp), facts)


@dataclass(frozen=True)
class Filed:
    """Claims in one stream."""

    keys: Indexes  # 0 where a claim is not filed
    facts: Floats

    def take(self, rows: Indexes | slice) -> Self:
        return type(self)(self.keys[rows], self.facts[rows])

    def of_frauds(self) -> Self:
        return type(self)(self.keys + (self.keys > 0), self.facts)

    def events(self, fraud_known: Floats) -> "Events":
        """`fraud_known` is from when each claim has been known as a fraud, or NEVER."""
        filed = np.flatnonzero(self.keys)
        frauds = filed[fraud_known[filed] < NEVER]
        keys = np.concatenate([self.keys[filed], self.keys[frauds] + 1])
        known = np.concatenate([np.full(len(filed), OLDEST), fraud_known[frauds]])
        return Events(keys, self.facts[np.concatenate([filed, frauds])], known)


@dataclass(frozen=True)
class Events:
    keys: Indexes
    facts: Floats
    known: Floats

    def take(self, rows: Indexes | Flags) -> Self:
        return type(self)(self.keys[rows], self.facts[rows], self.known[rows])

    @classmethod
    def joined(cls, parts: Iterable["Events"]) -> Self:
        return cls(*map(np.concatenate, zip(*((part.keys, part.facts, part.known) for part in parts), strict=True)))


@dataclass(frozen=True)
class Seen:
    """For each of some claims, the latest RECENT events that it may see: end to end, and the newest first."""

    counts: Indexes
    facts: Floats

    @cached_property
    def owners(self) -> Indexes:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def starts(self) -> Indexes:
        return np.cumsum(self.counts) - self.counts

    def split(self, parts: int) -> list[Self]:
        """Into parts with as many claims each."""
        counts = self.counts.reshape(parts, -1)
        ends = counts.sum(axis=1).cumsum().tolist()
        return [
            type(self)(own, self.facts[start:end]) for own, start, end in zip(counts, [0, *ends], ends, strict=False)
        ]

    def including(self, other: "Seen") -> "Seen":
        """What the same claims see in two streams, with each event once and in no particular order."""
        owners, facts = np.append(self.owners, other.owners), np.vstack([self.facts, other.facts])
        once = np.unique(owners << 48 | facts[:, SEQUENCE].astype(np.intp), return_index=True)[1]
        return Seen(np.bincount(owners[once], minlength=len(self.counts)), facts.take(once, axis=0))

    @classmethod
    def joined(cls, parts: Sequence["Seen"]) -> "Seen":
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.counts for part in parts]), np.concatenate([part.facts for part in parts]))


class Timeline:
    """Events in memory. `store.events.recall` applies the same rule to those in the database.

    A claim sees an event that has a lower sequence number and no later time, is known by that time, and has not been
    replaced by a revision with a sequence number up to the claim's own.
    """

    def __init__(self, events: Events, replaced_at: Floats) -> None:
        order = np.lexsort((events.facts[:, SEQUENCE], events.facts[:, TIME], events.keys))
        self._keys, self._facts = events.keys[order], events.facts.take(order, axis=0)
        self._known, self._replaced_at = events.known[order], replaced_at[order]

    def recall(self, claims: Filed) -> Seen:
        time, sequence = claims.facts[:, TIME], claims.facts[:, SEQUENCE]
        first = np.searchsorted(self._keys, claims.keys)
        end = self._end(first, np.searchsorted(self._keys, claims.keys, "right"), time, sequence)
        wanted, found_by, found = np.full(len(time), RECENT), [np.zeros(0, np.intp)], [np.zeros(0, np.intp)]
        reach = wanted
        while (sizes := np.minimum(end - first, reach * (wanted > 0))).any():  # again, where some were hidden
            owners = np.repeat(np.arange(len(time)), sizes)
            at = np.repeat(end - 1 + np.cumsum(sizes) - sizes, sizes) - np.arange(len(owners))
            own, counts = sequence.repeat(sizes), sizes
            visible = self._facts[:, SEQUENCE][at] < own
            visible &= (own < self._replaced_at[at]) & (self._known[at] <= time.repeat(sizes))
            if not visible.all():
                owners, at = owners[visible], at[visible]
                counts = np.bincount(owners, minlength=len(time))
            if (counts > wanted.clip(0)).any():
                within = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners] < wanted[owners]
                owners, at = owners[within], at[within]
            found_by.append(owners)
            found.append(at)
            wanted, end, reach = wanted - counts, end - sizes, np.minimum(2 * reach, 8 * RECENT)
        at = np.concatenate(found)[np.argsort(np.concatenate(found_by), kind="stable")]
        return Seen(RECENT - wanted.clip(0), self._facts.take(at, axis=0))

    def _end(self, low: Indexes, high: Indexes, time: Floats, sequence: Floats) -> Indexes:
        """A binary search within each claim's own key, for the first event that is not before it."""
        while (open_ := low < high).any():
            middle = (low + high) // 2
            event = self._facts.take(middle, axis=0, mode="clip")
            before = (event[:, TIME] < time) | ((event[:, TIME] == time) & (event[:, SEQUENCE] < sequence))
            low, high = np.where(open_ & before, middle + 1, low), np.where(open_ & ~before, middle, high)
        return low
