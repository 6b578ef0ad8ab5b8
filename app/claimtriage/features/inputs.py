"""The kinds of model input. Each turns claims into numbers, with NaN for unknown, and says in words what it saw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from claimtriage.claims.expressions import Expression
from claimtriage.claims.values import DAY, Kind, fold, show
from claimtriage.features.clusters import Kinds

Claims = Sequence[dict[str, Any]]
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
ONE = {"days": "1 day", "times": "about the same as"}  # by the unit that follows the number


@dataclass(frozen=True)
class Base:
    field: str  # the user's name, under which the input's SHAP value is reported

    @property
    def name(self) -> str:
        return self.field

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.field,)

    @property
    def levels(self) -> int:
        """How many unordered codes the input takes; 0 if it is a quantity."""
        return 0

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        """What a reason shows as the field's value."""
        raw = claim.get(self.field)
        return raw if isinstance(raw, str) else show(Kind.NUMBER, raw)


@dataclass(frozen=True)
class Number(Base):
    typical: float
    kind: Literal["number"] = "number"

    def encode(self, claims: Claims) -> list[Any]:
        return [claim.get(self.field) for claim in claims]

    def words(self, encoded: float) -> str:
        return f"{self.field} is {spell(encoded)} (typically {spell(self.typical)})"


@dataclass(frozen=True)
class Category(Base):
    """Code 0 is a blank. Numbers that are really codes are categories too."""

    categories: tuple[str | float, ...]
    kind: Literal["category"] = "category"

    @property
    def levels(self) -> int:
        return len(self.categories) + 1

    @cached_property
    def _codes(self) -> dict[str | float | None, int]:
        codes: dict[str | float | None, int] = {None: 0}
        for code, category in enumerate(self.categories, start=1):
            codes[category] = codes[fold(category) if isinstance(category, str) else category] = code
        return codes

    def code(self, value: Any) -> int | None:
        return self._codes.get(fold(value) if isinstance(value, str) and value not in self._codes else value)

    def encode(self, claims: Claims) -> list[Any]:
        exact, field = self._codes.get, self.field
        return [exact(value := claim.get(field)) or self.code(value) for claim in claims]

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        category = self.categories[int(encoded) - 1] if encoded >= 1 else None
        return category if isinstance(category, str) else super().value(claim, encoded)

    def words(self, encoded: float) -> str:
        if not encoded:
            return f"{self.field} is blank"
        category = self.categories[int(encoded) - 1]
        return f'{self.field} is "{category if isinstance(category, str) else show(Kind.NUMBER, category)}"'


@dataclass(frozen=True)
class Range(Category):
    """Categories that have an order, such as "3 to 4", as a quantity."""

    kind: Literal["range"] = "range"  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return f"order of {self.field}"

    @property
    def levels(self) -> int:
        return 0

    def encode(self, claims: Claims) -> list[Any]:
        return [code or None for code in super().encode(claims)]


@dataclass(frozen=True)
class Prefix(Category):
    """The start of a code with many values, such as a postcode's area."""

    length: int = 1
    kind: Literal["prefix"] = "prefix"  # type: ignore[assignment]

    @property
    def name(self) -> str:
        return f"first {self.length} of {self.field}"

    def encode(self, claims: Claims) -> list[Any]:
        return [self.code((text := claim.get(self.field)) and fold(text)[: self.length]) for claim in claims]

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        return claim.get(self.field)

    def words(self, encoded: float) -> str:
        return super().words(encoded).replace(' is "', ' starts with "', 1)


@dataclass(frozen=True)
class FromDate(Base):
    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        return show(Kind.DATE, claim.get(self.field))


@dataclass(frozen=True)
class Weekday(FromDate):
    kind: Literal["weekday"] = "weekday"

    @property
    def name(self) -> str:
        return f"weekday of {self.field}"

    @property
    def levels(self) -> int:
        return 7

    def encode(self, claims: Claims) -> list[Any]:
        # 1 January 1970 was a Thursday.
        return [None if (at := claim.get(self.field)) is None else (at // DAY + 3) % 7 for claim in claims]

    def words(self, encoded: float) -> str:
        return f"{self.field} is a {WEEKDAYS[int(encoded)]}"


@dataclass(frozen=True)
class Hour(FromDate):
    kind: Literal["hour"] = "hour"

    @property
    def name(self) -> str:
        return f"hour of {self.field}"

    def encode(self, claims: Claims) -> list[Any]:
        return [None if (at := claim.get(self.field)) is None else at % DAY // 3600 for claim in claims]

    def words(self, encoded: float) -> str:
        return f"{self.field} is in the hour from {encoded:02.0f}:00"


@dataclass(frozen=True)
class Gap(FromDate):
    since: str
    kind: Literal["gap"] = "gap"

    @property
    def name(self) -> str:
        return f"days from {self.since} to {self.field}"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.field, self.since)

    def encode(self, claims: Claims) -> list[Any]:
        return [
            None if (end := c.get(self.field)) is None or (start := c.get(self.since)) is None else (end - start) / DAY
            for c in claims
        ]

    def words(self, encoded: float) -> str:
        if not encoded:
            return f"{self.field} is the same as {self.since}"
        days = f"{spell(abs(encoded))} {'day' if abs(encoded) == 1 else 'days'}"
        return f"{self.field} is {days} {'before' if encoded < 0 else 'after'} {self.since}"


@dataclass(frozen=True)
class Filled(Base):
    kind: Literal["filled"] = "filled"

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        return "filled in" if encoded else None

    @property
    def name(self) -> str:
        return f"whether {self.field} is filled in"

    def encode(self, claims: Claims) -> list[Any]:
        return [claim.get(self.field) is not None for claim in claims]

    def words(self, encoded: float) -> str:
        return f"{self.field} is {'filled in' if encoded else 'blank'}"


@dataclass(frozen=True)
class Derived(Base):
    """A field that the spec declares as an expression."""

    expression: Expression
    kind: Literal["derived"] = "derived"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.expression.columns

    def encode(self, claims: Claims) -> list[Any]:
        return self.expression.evaluate(claims)

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        return None if math.isnan(encoded) else show(Kind.NUMBER, encoded)

    def words(self, encoded: float) -> str:
        return f"{self.field} is {spell(encoded)}"


@dataclass(frozen=True)
class Remembered(Base):
    """A measure of earlier claims. Its values come from `Memory.consider`."""

    measure: str
    stream: int
    window: float
    reads: tuple[str, ...]
    before: str  # the words around the value
    after: str
    without: str  # the words for when there is none
    percent: bool = False
    at_zero: str = ""  # the words for 0, where the usual ones would read badly
    kind: Literal["remembered"] = "remembered"

    @cached_property
    def name(self) -> str:
        return f"{self.before}…{self.after}"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.reads

    def words(self, encoded: float) -> str:
        if math.isnan(encoded):
            return self.without
        if self.percent:
            return f"{self.before}{'under 1%' if 0 < encoded < 0.01 else f'{encoded:.0%}'}{self.after}"
        number = f"{encoded:,.0f}" if encoded >= 10 else "under 0.01" if 0 < encoded < 0.01 else f"{encoded:.2g}"
        return self._at_one if number == "1" else f"{self.before}{number}{self.after}"

    @cached_property
    def _at_one(self) -> str:
        unit, space, rest = self.after.removeprefix(" ").partition(" ")
        return self.before + (ONE[unit] + space + rest if unit in ONE else f"1{self.after}")


@dataclass(frozen=True)
class Cluster(Base):
    """The kind of claim, among a version's frozen clusters."""

    kinds: Kinds
    kind: Literal["cluster"] = "cluster"

    @property
    def name(self) -> str:
        return f"cluster by {' and '.join(self.columns)}"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.kinds.columns

    @property
    def levels(self) -> int:
        return len(self.kinds.radii)

    def encode(self, claims: Claims) -> list[Any]:
        return [self.kinds.cluster(claim) for claim in claims]

    def words(self, encoded: float) -> str:
        return f"By {' and '.join(self.columns)} it is a claim of kind {encoded + 1:.0f}"


@dataclass(frozen=True)
class FraudScore(Base):
    """The first model's log-odds, as the false-positive model reads them."""

    def value(self, claim: dict[str, Any], encoded: float) -> Any:
        return round(0.5 + math.tanh(encoded / 2) / 2, 6)

    def words(self, encoded: float) -> str:
        return f"The fraud probability is {self.value({}, encoded):.1%}"


Input = Number | Category | Range | Prefix | Weekday | Hour | Gap | Filled | Derived | Remembered | Cluster


def words(source: Input | FraudScore, encoded: float) -> str:
    if isinstance(source, Remembered):
        return (encoded == 0 and source.at_zero) or source.words(encoded)
    return f"{source.name} is unknown" if math.isnan(encoded) else source.words(encoded)


def spell(number: float) -> str:
    if 1 <= abs(number) < 1e15:
        return format(number, ",.2f" if abs(number) >= 10_000 else ".2f").removesuffix(".00")
    return f"{number:.3g}"
