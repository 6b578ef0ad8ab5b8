"""Earlier claims of the same party that a claim repeats, exactly or with small changes."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim
from claimtriage.claims.values import DAY, Column, Kind, fold, show
from claimtriage.features.history.events import AMOUNT, OLDEST, SEQUENCE, TAG, TIME, Filed, Seen, Stream, tag
from claimtriage.features.inputs import Claims

COMPARED = 4  # candidates a claim, field by field
ALIKE = 0.6
OTHER_VALUE = 0.5  # the likeness of two values that have nothing in common
NAME_LENGTH = 100

Lookup = Callable[[Collection[int]], Mapping[int, tuple[str, Claim]]]  # sequence numbers to ids and claims


class Difference(TypedDict):
    field: str
    value: str | float | None
    earlier: str | float | None


class SimilarClaim(TypedDict):
    claim_id: str
    likeness: Annotated[float, Field(description="From 0.6 to 1, which is an exact copy.")]
    differences: list[Difference]


@dataclass(frozen=True)
class Repeats:
    similar: list[list[SimilarClaim]]  # the most alike first
    values: dict[str, Floats]  # model inputs, by the names in SENTENCES


NO_REPEAT = "It repeats no earlier claim"
SENTENCES = {
    "likeness": ("It is {percent} alike to an earlier claim of this {party}", ""),
    "repeats": ("Of this {party}'s closest earlier claims, those much like it number {}", ""),
    "repeat_days": ("The most alike claim of this {party} is {} days older", f"{NO_REPEAT} of known age"),
    "repeat_shift": (
        "Its own dates are {} days from those of an earlier claim like it",
        f"{NO_REPEAT} with such dates",
    ),
    "repeat_amount": ("{amount} is {} times that of the most alike earlier claim", f"{NO_REPEAT}'s amount"),
    "repeat_changes": ("The fields in which it differs from an earlier claim number {}", NO_REPEAT),
}


@dataclass(frozen=True)
class Duplicates:
    stream: Stream  # keyed by the party and the coded fields, so that candidates come from an index
    columns: tuple[Column, ...]  # what makes two claims the same
    protected: tuple[str, ...]  # they tell a copy from a look-alike, but never move a model input
    kind: tuple[str, ...]
    routine: tuple[tuple[float, float], ...]  # a kind's tag, and the amount up to which its honest copies are common
    by_price: Stream | None = None  # also keyed by the amount, to reach past the latest claims of a busy party
    arrival: str | None = None  # the time column, unless the spec has said what makes two claims the same

    @cached_property
    def _dated(self) -> bool:
        return any(column.name == self.stream.time and column.kind is Kind.DATE for column in self.columns)

    @cached_property
    def _has_untagged(self) -> bool:
        """Whether claims whose events agree in everything can still differ in a field that the model reads."""
        return any(column.name not in (*self.stream.columns, *self.protected) for column in self.columns)

    @cached_property
    def _ceilings(self) -> dict[float, float]:
        return dict(self.routine)

    def is_suspect_copy(self, claim: Claim, similar: list[SimilarClaim]) -> bool:
        excused = self.arrival if self._has_own_date(claim) else None
        if all(any(change["field"] != excused for change in other["differences"]) for other in similar):
            return False
        return self.size(claim) > self._ceilings.get(tag(claim, self.kind), -1)

    def _has_own_date(self, claim: Mapping[str, Any]) -> bool:
        """With a recent date on it, such as the treatment's, a bill is the same bill whenever it arrives."""
        arrived = claim.get(self.arrival or "")
        dates = (claim.get(c.name) for c in self.columns if c.kind is Kind.DATE and c.name != self.arrival)
        return arrived is not None and any(at is not None and 0 <= arrived - at < 365 * DAY for at in dates)

    def size(self, claim: Mapping[str, Any]) -> float:
        return abs(claim.get(self.stream.amount or "") or 0.0)

    def find(self, claims: Claims, filed: Filed, seen: Seen, lookup: Lookup) -> Repeats:
        owners, facts = self._candidates(filed, seen)
        sequences = facts[:, SEQUENCE].astype(np.intp).tolist()
        earlier = lookup(set(sequences)) if sequences else {}
        similar: list[list[SimilarClaim]] = [[] for _ in claims]
        values = np.full((len(claims), len(SENTENCES)), np.nan)
        values[:, :2] = 0
        with np.errstate(all="ignore"):
            days = np.where(facts[:, TIME] > OLDEST, (filed.facts[owners, TIME] - facts[:, TIME]) / DAY, np.nan)
            ratios = filed.facts[owners, AMOUNT] / facts[:, AMOUNT]
        for owner, sequence, gap, ratio in zip(owners.tolist(), sequences, days, ratios, strict=True):
            if sequence not in earlier:  # erased a moment ago
                continue
            claim_id, other = earlier[sequence]
            likeness, differences = self._compare(claims[owner], other)
            if likeness >= ALIKE:
                changes = sum(difference["field"] not in self.protected for difference in differences)
                if likeness > values[owner, 0]:
                    values[owner] = likeness, values[owner, 1], gap, self._shift(claims[owner], other), ratio, changes
                values[owner, 1] += 1
                shown = min(round(likeness, 3), 0.999) if differences else 1.0
                similar[owner].append({"claim_id": claim_id, "likeness": shown, "differences": differences})
                similar[owner] = sorted(similar[owner], key=lambda other: -other["likeness"])[:COMPARED]
        return Repeats(similar, dict(zip(SENTENCES, values.T, strict=True)))

    def _candidates(self, filed: Filed, seen: Seen) -> tuple[np.ndarray, Floats]:
        """The few events a claim that are nearest to it in time and amount, with those that share its tag first.

        Ties in date and amount are all kept, since a day's bills may hold a whole course or many patients at one price.
        """
        own, facts = filed.facts.repeat(seen.counts, axis=0), seen.facts
        bound = np.ones(len(facts))
        if any(column.name == self.stream.amount for column in self.columns):
            with np.errstate(all="ignore"):
                bound = np.nan_to_num(_amount_likeness(own[:, AMOUNT], facts[:, AMOUNT]), nan=1.0)
            bound[np.isnan(own[:, AMOUNT]) != np.isnan(facts[:, AMOUNT])] = OTHER_VALUE
        if self._dated:
            bound *= _date_likeness(own[:, TIME] - facts[:, TIME])
        near = np.flatnonzero(bound >= ALIKE)
        differs = own[:, TAG] != facts[:, TAG]
        near = near[np.lexsort((-bound[near], differs[near], seen.owners[near]))]
        owners = seen.owners[near]
        best = np.arange(len(near)) - np.searchsorted(owners, owners) < COMPARED
        best |= (bound[near] == 1) & np.where(differs[near], self._dated, self._has_untagged)
        return owners[best], facts[near[best]]

    def _compare(self, claim: Mapping[str, Any], other: Mapping[str, Any]) -> tuple[float, list[Difference]]:
        """Likeness is the product over the fields, so it does not grow with their number."""
        likeness, changed = 1.0, []
        for column in self.columns:
            new, old = claim.get(column.name), other.get(column.name)
            if new == old or (isinstance(new, str) and isinstance(old, str) and fold(new) == fold(old)):
                continue
            if column.name not in self.protected:
                likeness *= OTHER_VALUE if new is None or old is None else self._value_likeness(column, new, old)
            if likeness < ALIKE:
                return likeness, []
            changed.append((column, new, old))
        return likeness, [
            {"field": column.name, "value": show(column.kind, new), "earlier": show(column.kind, old)}
            for column, new, old in changed
        ]

    def _shift(self, claim: Mapping[str, Any], other: Mapping[str, Any]) -> float:
        """The days by which the dates on the claim have moved, apart from its time of arrival."""
        names = [
            c.name for c in self.columns if c.kind is Kind.DATE and c.name not in (self.stream.time, *self.protected)
        ]
        pairs = [(claim.get(name), other.get(name)) for name in names]
        return max((abs(a - b) / DAY for a, b in pairs if a is not None and b is not None), default=math.nan)

    def _value_likeness(self, column: Column, new: Any, old: Any) -> float:
        if column.kind is Kind.DATE:
            return float(_date_likeness(abs(new - old)))
        if column.name == self.stream.amount:
            return float(_amount_likeness(new, old))
        if column.kind is Kind.NUMBER:  # such as an age or a delay, which moves along with a changed date
            return 0.97 - 0.2 * min(abs(new - old) / max(abs(new), abs(old)), 1) if math.isfinite(new - old) else 0
        ratio = SequenceMatcher(None, fold(new[:NAME_LENGTH]), fold(old[:NAME_LENGTH])).ratio()
        return min(ratio, 0.97) if ratio >= 0.75 else OTHER_VALUE


def _amount_likeness(new: Any, old: Any) -> Any:
    return np.maximum(1 - 2 * abs(new - old) / np.maximum(abs(new), abs(old)), 0)


def _date_likeness(seconds: Any) -> Any:
    return 1 - 0.02 * (seconds > 0) - 0.2 * seconds / (seconds + 30 * DAY)
