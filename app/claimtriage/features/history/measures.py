"""What a party's earlier claims say about its new one: counts, amounts, pace and confirmed fraud."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.values import DAY
from claimtriage.features.history.events import AMOUNT, OLDEST, RECENT, TAG, TIME, Filed, Seen

OUTLIER = 10
ALWAYS = 1e9  # days; a window that holds every event seen


@dataclass(frozen=True)
class Norms:
    """The usual amount for each kind of claim in training, by the kind's tag."""

    tags: Floats
    amounts: Floats  # with the overall one last

    def __call__(self, tags: Floats) -> Floats:
        at = np.searchsorted(self.tags, tags)
        return self.amounts[np.where(np.append(self.tags, -1)[at] == tags, at, -1)]


class Window:
    """Sums over the events that each claim sees, by their age in days (or periods)."""

    def __init__(self, claims: Filed, seen: Seen, unit: float) -> None:
        self.seen = seen
        self.ages = np.minimum((claims.facts[:, TIME].repeat(seen.counts) - seen.facts[:, TIME]) / unit, ALWAYS / 2)
        self._some = np.flatnonzero(seen.counts)
        self._starts = seen.starts[self._some]
        self._counts: dict[float, Floats] = {}

    def reduce(self, operation: np.ufunc, values: Floats | Flags, empty: float = 0.0) -> Floats:
        reduced = operation.reduceat(values, self._starts, dtype=np.float64)
        if len(reduced) == len(self.seen.counts):
            return reduced
        result = np.full(len(self.seen.counts), empty)
        result[self._some] = reduced
        return result

    def sum(self, values: Floats | Flags) -> Floats:
        return self.reduce(np.add, values)

    @cached_property
    def _span(self) -> Floats:
        """How far back the events reach, where there are more than were read."""
        return np.where(self.seen.counts == RECENT, np.maximum(self.reduce(np.maximum, self.ages), 1), np.inf)

    def age(self, which: np.ufunc) -> Floats:
        """Of the youngest or the oldest event that has a time."""
        return self.reduce(which, np.where(self.ages < ALWAYS / 2, self.ages, np.nan), np.nan)

    def count(self, days: float) -> Floats:
        if days not in self._counts:
            self._counts[days] = self.total(days)
        return self._counts[days]

    def total(self, days: float, values: Floats | None = None) -> Floats:
        """The sum within a window. Beyond the events that were read, their pace is taken to hold."""
        total = self.sum(self.ages < days if values is None else values * (self.ages < days))
        return total if days >= ALWAYS else total * np.maximum(days / self._span, 1)


class Record:
    """One stream's view of some claims. Each method gives a number a claim, and NaN where there is none."""

    def __init__(self, claims: Filed, recall: Callable[[bool], Seen], dated: bool, delay: float, norms: Norms) -> None:
        self._claims, self._recall, self._delay, self._norms = claims, recall, delay, norms
        self._unit = DAY if dated else 1
        self._amount = claims.facts[:, AMOUNT]
        self.unknown = (claims.keys == 0) | (dated & (claims.facts[:, TIME] == OLDEST))

    @cached_property
    def _all(self) -> Window:
        return Window(self._claims, self._recall(False), self._unit)

    @cached_property
    def _frauds(self) -> Window:
        return Window(self._claims, self._recall(True), self._unit)

    @cached_property
    def _priced(self) -> Flags:
        return self._all.seen.facts[:, AMOUNT] > 0

    @cached_property
    def _amounts(self) -> Floats:
        return np.where(self._priced, self._all.seen.facts[:, AMOUNT], 0)

    @cached_property
    def _capped(self) -> Floats:
        """For averages, so that one huge claim does not make the next look ordinary."""
        typical = np.exp(self._mean(np.log(np.where(self._priced, self._amounts, 1))))
        return np.fmin(self._amounts, OUTLIER * typical.repeat(self._all.seen.counts))

    def _mean(self, values: Floats, among: Flags | bool = True) -> Floats:
        return self._all.sum(values * among) / self._all.sum(self._priced & among)

    @cached_property
    def _usual(self) -> Floats:
        return self._mean(self._capped)

    def count(self, days: float) -> Floats:
        return self._all.count(days)

    def total(self, days: float) -> Floats:
        return self._all.total(days, self._amounts)

    def since_last(self, _: float) -> Floats:
        return self._all.age(np.fmin)

    def against_usual(self, days: float) -> Floats:
        return self._amount / (self._usual if days >= ALWAYS else self._mean(self._capped, self._all.ages < days))

    def against_earlier(self, days: float) -> Floats:
        return self._amount / self._mean(self._capped, self._all.ages >= days)

    def against_same_kind(self, _: float) -> Floats:
        seen = self._all.seen
        return self._amount / self._mean(self._capped, seen.facts[:, TAG] == self._claims.facts[seen.owners, TAG])

    def against_peers(self, _: float) -> Floats:
        return self._amount / self._norms(self._claims.facts[:, TAG])

    def habit_against_peers(self, days: float) -> Floats:
        return self._mean(self._capped / self._norms(self._all.seen.facts[:, TAG]), self._all.ages < days)

    def drift(self, days: float) -> Floats:
        recent = self._all.ages < days
        return self._mean(self._capped, recent) / self._mean(self._capped, ~recent)

    def peak(self, days: float) -> Floats:
        return self._all.reduce(np.maximum, self._amounts * (self._all.ages < days)) / self._usual

    def frauds(self, days: float) -> Floats:
        return self._frauds.count(self._delay + days)

    def fraud_rate(self, days: float) -> Floats:
        """Claims too young for a label count only once confirmed, since live ones get no label unless flagged."""
        old_enough = self.count(self._delay + days) - self.count(self._delay)
        frauds = self.frauds(days)
        return frauds / np.maximum(old_enough + self._frauds.count(self._delay), frauds)

    def since_fraud(self, _: float) -> Floats:
        return self._frauds.age(np.fmin)

    def since_first_fraud(self, _: float) -> Floats:
        return self._frauds.age(np.fmax)

    def clear_since_fraud(self, _: float) -> Floats:
        since, ages = self._frauds.reduce(np.minimum, self._frauds.ages, np.nan), self._all.ages
        return self._all.sum((ages >= self._delay) & (ages < since[self._all.seen.owners])) + 0 * since


class Measure(NamedTuple):
    windows: tuple[float, ...]
    says: str  # with {} for the value
    without: str  # when there is none
    needs: str  # of: claims, frauds, amount, kind, dates


NO_PAST = "This {party} has no earlier claim{window}"
NO_FRAUD = "This {party} has no confirmed fraud"
MEASURES = {
    "count": Measure((1, 7, 30, 365, ALWAYS), "This {party}'s earlier claims{window} number {}", NO_PAST, "claims"),
    "total": Measure((1, 7, 30), "This {party}'s earlier claims{window} come to {}", NO_PAST, "claims amount dates"),
    "since_last": Measure((ALWAYS,), "This {party}'s last claim was {} days earlier", NO_PAST, "claims dates"),
    "against_usual": Measure(
        (30, ALWAYS), "{amount} is {} times this {party}'s usual amount{window}", NO_PAST, "claims amount"
    ),
    "against_earlier": Measure(
        (14,),
        "{amount} is {} times this {party}'s usual amount until {days} days ago",
        "This {party} has no claim over {days} days old",
        "claims amount dates",
    ),
    "against_same_kind": Measure(
        (ALWAYS,),
        "{amount} is {} times this {party}'s usual amount for this {kind}",
        "This {party} has no earlier claim for this {kind}",
        "claims amount kind",
    ),
    "against_peers": Measure(
        (ALWAYS,), "{amount} is {} times the usual amount for this {kind}", "{amount} is unknown", "amount kind"
    ),
    "habit_against_peers": Measure(
        (30, ALWAYS),
        "This {party}'s amounts{window} are {} times the usual for their {kind}",
        NO_PAST,
        "claims amount kind",
    ),
    "drift": Measure(
        (7, 30),
        "This {party}'s amounts{window} are {} times its earlier ones",
        "This {party} has too few claims to show a trend",
        "claims amount dates",
    ),
    "peak": Measure(
        (7, 30), "This {party}'s largest amount{window} is {} times its usual one", NO_PAST, "claims amount dates"
    ),
    "frauds": Measure(
        (7, 30, ALWAYS), "This {party}'s confirmed frauds among its claims{window} number {}", NO_FRAUD, "frauds"
    ),
    "fraud_rate": Measure(
        (1, 7, 30, ALWAYS),
        "This {party}'s rate of confirmed fraud{window} is {percent}",
        "This {party} has no claim with a known outcome{window}",
        "claims frauds",
    ),
    "since_fraud": Measure((ALWAYS,), "This {party}'s last confirmed fraud is {} days old", NO_FRAUD, "frauds dates"),
    "since_first_fraud": Measure(
        (ALWAYS,), "This {party}'s first confirmed fraud is {} days old", NO_FRAUD, "frauds dates"
    ),
    "clear_since_fraud": Measure(
        (ALWAYS,), "Since its last confirmed fraud, this {party}'s clear claims number {}", NO_FRAUD, "claims frauds"
    ),
}
AT_ZERO = {  # where a sentence would read badly with a 0 in it
    "count": NO_PAST,
    "since_last": "This {party}'s last claim was on the same day",
    "frauds": "This {party} has no confirmed fraud among its claims{window}",
    "since_fraud": "This {party}'s last confirmed fraud is of the same day",
    "since_first_fraud": "This {party}'s first confirmed fraud is of the same day",
    "clear_since_fraud": "This {party} has had no clear claim since its last confirmed fraud",
    "likeness": "It is like no earlier claim of this {party}",
    "repeats": "It is like no earlier claim of this {party}",
    "repeat_days": "This {party} has a claim like it on the same day",
    "repeat_shift": "It has the same dates as an earlier claim like it",
    "repeat_changes": "It matches an earlier claim in every field compared",
}
FOR_PAIRS = "count", "since_last", "frauds"
