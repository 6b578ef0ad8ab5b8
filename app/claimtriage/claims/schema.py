"""The claim schema: the training table's columns and what they held. It reads every later claim."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import contains
from typing import Any

from claimtriage.claims.spec import Spec
from claimtriage.claims.values import Column, Kind, Value, as_text, fold, fold_name, quote, show
from claimtriage.errors import InputError, TooLargeError

MAX_KEYS = 1_000
MAX_NESTING = 8
MAX_ID_LENGTH = 200
OFTEN_BLANK = 0.1
MANY_CATEGORIES = 100  # more than there are makes of car; among so many names, a new one is no news
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_folded = lru_cache(MAX_KEYS)(fold_name)  # stored claims repeat the same few keys

Payload = dict[str, Any]  # a claim as it is stored: JSON, with any extra keys
Claim = dict[str, Value]  # a claim as it is scored: the table's columns, read


@dataclass(frozen=True)
class Profile:
    """What one column held in training."""

    blank_share: float
    typical: Value
    categories: tuple[str, ...] = ()  # most common first; none where nearly every claim has its own
    rare: bool = False  # so few claims have the typical category that it could point to a person


@dataclass(frozen=True)
class Schema:
    spec: Spec
    columns: tuple[Column, ...]
    profiles: dict[str, Profile]  # of the columns that a model could depend on

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def by_any_name(self) -> dict[str, Column]:
        """The stored columns, by their own names and their aliases."""
        aliases = self.spec.aliases.items()
        return {other: self.by_name[name] for other, name in aliases if name in self.by_name} | self.by_name

    @cached_property
    def _stored_as(self) -> dict[str, str | None]:
        """From a folded key to its column, or to None for what is never stored."""
        roles = self.spec.columns
        unread = (roles.label, *roles.ignore)
        never = dict.fromkeys(
            map(fold_name, (*unread, *(a for a, name in self.spec.aliases.items() if name in unread)))
        )
        return never | {fold_name(name): column.name for name, column in self.by_any_name.items()}

    @cached_property
    def _seen(self) -> dict[str, frozenset[str]]:
        """Each column's categories, as training spelled them and folded."""
        seen = {name: frozenset((*p.categories, *map(fold, p.categories))) for name, p in self.profiles.items()}
        return {name: categories for name, categories in seen.items() if categories}

    @cached_property
    def _readers(self) -> list[tuple[str, frozenset[str], Callable[[object], Value]]]:
        return [(column.name, self._seen.get(column.name, frozenset()), column.read) for column in self.columns]

    def payload(self, sent: object) -> Payload:
        """What to store of a sent claim: keys in the table's spelling, without the label and ignored columns."""
        if not isinstance(sent, dict):
            raise InputError("a claim must be a JSON object with the table's column names as keys")
        if len(sent) > MAX_KEYS:
            raise TooLargeError(f"a claim may have at most {MAX_KEYS:,} keys")
        if sent.keys() <= self.by_name.keys():
            return sent
        payload: Payload = {}
        for key, value in sent.items():
            name = key if key in self.by_name else self._stored_as.get(fold_name(key), key)
            if name in payload:
                payload[name] = _agreed(self.by_name[name], key, payload[name], value)
            elif name is not None:
                payload[name] = value
                if name not in self.by_name:
                    _check_extra(name, value, depth=1)
        return payload

    def restated(self, stored: Payload) -> Payload:
        """The table's columns of a payload that another version stored, perhaps under other names. Never refuses."""
        if stored.keys() <= self.by_name.keys():
            return stored
        payload = {key: value for key, value in stored.items() if key in self.by_name}
        for key, value in stored.items():
            if key not in self.by_name and (name := self._stored_as.get(_folded(key))) and payload.get(name) is None:
                payload[name] = value
        return payload

    def claim_id(self, payload: Payload) -> str | None:
        """The id that a claim carries, or None where the spec leaves ids to us."""
        names = self.spec.columns.id
        try:
            return join_id([as_text(payload.get(name)) for name in names]) if names else None
        except ValueError as error:
            raise InputError.of({", ".join(names): str(error)}) from None

    def read(self, payload: Payload, required: Iterable[str] = ()) -> Claim:
        claim: Claim = {}
        faults = {name: "is missing; send null if it is unknown" for name in required if name not in payload}
        for name, seen, read in self._readers:
            raw = payload.get(name)
            if type(raw) is str and raw in seen:
                claim[name] = raw
            elif name in payload:
                try:
                    claim[name] = read(raw)
                except ValueError as error:
                    faults[name] = str(error)
        if faults:
            raise InputError.of(faults)
        return claim

    def read_stored(self, payload: Payload) -> Claim:
        """A claim that another version may have accepted: what this one cannot read is unknown."""
        payload = self.restated(payload)
        try:
            return self.read(payload)
        except InputError as error:
            return self.read({name: value for name, value in payload.items() if name not in error.fields})

    def example(self, used: Collection[str]) -> Payload:
        """A made-up claim that anyone may see: typical values of the used fields, the time and the amount."""
        roles = self.spec.columns
        typical = {
            name: None if profile.rare else show(self.by_name[name].kind, profile.typical)
            for name, profile in self.profiles.items()
            if name in (*used, roles.time, roles.amount)
        }
        ids = [self.by_name[name] for name in roles.id]
        return {c.name: "EXAMPLE-1" if c.kind is Kind.CATEGORY else show(c.kind, 0.0) for c in ids} | typical

    def same_values(self, one: Payload, other: Payload) -> bool:
        """Whether two claims agree in the table's columns, even where this schema cannot read them."""
        one, other = self.restated(one), self.restated(other)
        return all(_comparable(c, one.get(c.name)) == _comparable(c, other.get(c.name)) for c in self.columns)

    def unknowns(self, claim: Mapping[str, Value], used: Collection[str]) -> dict[str, str]:
        """The fields that are scored as unknown, each with its cause; an unused one only if that is unusual."""
        unknown = {name: "is missing" for name in used if name not in claim}
        if None in claim.values():
            unknown |= {
                name: "is blank"
                for name, profile in self.profiles.items()
                if claim.get(name, "") is None
                and (profile.blank_share < OFTEN_BLANK or name in used or name == self.spec.columns.amount)
            }
        if all(map(contains, self._seen.values(), map(claim.get, self._seen))):  # the usual case, without a loop
            return unknown
        for name, seen in self._seen.items():
            if (
                (value := claim.get(name)) not in seen
                and isinstance(value, str)
                and fold(value) not in seen
                and (name in used or len(self.profiles[name].categories) <= MANY_CATEGORIES)
            ):
                unknown[name] = f"is {quote(value)}, which training never saw"
        return unknown


def join_id(parts: list[str | None]) -> str:
    texts = [part for part in parts if part is not None]
    if len(texts) < len(parts):
        raise ValueError("the claim's id is missing or blank")
    joined = texts[0] if len(texts) == 1 else "|".join(t.replace("\\", "\\\\").replace("|", "\\|") for t in texts)
    if not is_id(joined):
        raise ValueError(f"an id has at most {MAX_ID_LENGTH} characters, and no control characters")
    return joined


def is_id(text: str) -> bool:
    return len(text) <= MAX_ID_LENGTH and not _CONTROL.search(text)


def _comparable(column: Column, raw: object) -> object:
    with suppress(ValueError):
        value = column.read(raw)
        return fold(value) if isinstance(value, str) else value
    return repr(raw)


def _agreed(column: Column, key: str, first: object, second: object) -> object:
    """The value of a column that a claim gives under two names."""
    one, other = _comparable(column, first), _comparable(column, second)
    if one != other and one is not None and other is not None:
        raise InputError.of({key: f"{column.name!r} is given twice, as {quote(first)} and as {quote(second)}"})
    return second if one is None else first


def _check_extra(key: str, value: object, depth: int) -> None:
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError.of({key: "NaN and infinity are not accepted"})
    if isinstance(value, dict | list):
        if depth >= MAX_NESTING:
            raise InputError.of({key: f"a claim may be nested at most {MAX_NESTING} levels deep"})
        for item in value.values() if isinstance(value, dict) else value:
            _check_extra(key, item, depth + 1)
