"""How far claims have moved from those that the model learned from, by effect size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.schema import Schema
from claimtriage.claims.values import DAY, Column, Kind
from claimtriage.monitoring.sheets import Sheet
from claimtriage.training import bins

LEAST = 200  # claims on each side
MODERATE, LARGE = 0.1, 0.25  # the customary steps of the population stability index
TENTHS = tuple(tenth / 10 for tenth in range(1, 10))
LATEST = 200  # claims in which a field that stopped is looked for
STOPPED = 0.1  # of the values that training would lead one to expect

Level = Literal["large", "moderate", "steady", "follows_time", "too_few"]
LEVELS: tuple[Level, ...] = "large", "moderate", "steady", "follows_time", "too_few"


@dataclass(frozen=True)
class Shift:
    """The values whose share of the claims changed most."""

    values: str
    before: float
    now: float


@dataclass(frozen=True)
class Moved:
    field: str
    level: Level
    index: float | None = None
    shift: Shift | None = None
    used: bool = True  # by the model


@dataclass(frozen=True)
class Stopped:
    field: str
    filled_before: float
    filled_now: float
    used: bool


def of_fields(
    schema: Schema, used: Sequence[str], sheet: Sheet, before: Mapping[str, Floats], now: Mapping[str, Floats]
) -> list[Moved]:
    """`before` is in time order. Ids, parties and the time are always new, so they are not compared."""
    roles, found = schema.spec.columns, []
    pooled = {name: np.concatenate([before[name], now[name]]) for name in before}
    for column in sheet.columns:
        if column.name not in (*roles.id, *roles.entities, roles.time):
            size = len(before[column.name])
            binned = _binned(schema, sheet, column, pooled)
            found.append(_compare(column.name, binned, size, len(now[column.name]), column.name in used))
    return sorted(found, key=lambda moved: (LEVELS.index(moved.level), -(moved.index or 0)))


def of_score(before: Floats, now: Floats) -> Moved:
    def name(ends: list[float]) -> list[str]:
        return [f"{100 * end:.3g}%" for end in ends]

    binned = bins.ordered(np.concatenate([before, now]).round(6), name, cuts=(0.2, 0.4, 0.6, 0.8, 0.9, 0.95))
    return _compare("fraud_probability", binned, len(before), len(now), used=True, in_time_order=False)


def stopped(
    schema: Schema, used: Sequence[str], before: Mapping[str, Floats], latest: Mapping[str, Floats]
) -> list[Stopped]:
    """The fields that training had, and that the latest claims all but lack."""
    found = []
    for name, values in latest.items():
        if name in schema.profiles:
            usual = 1 - schema.profiles[name].blank_share
        else:
            usual = float(np.isfinite(before[name]).mean()) if len(before[name]) else 0.0
        expected, filled = usual * len(values), int(np.isfinite(values).sum())
        if expected >= bins.LEAST and filled <= STOPPED * expected:
            found.append(Stopped(name, usual, filled / len(values), name in used))
    return found


def _binned(schema: Schema, sheet: Sheet, column: Column, pooled: Mapping[str, Floats]) -> list[bins.Bin]:
    time = schema.by_name.get(schema.spec.columns.time or "")
    if column.kind is not Kind.DATE or not time or time.kind is not Kind.DATE:
        return sheet.binned(column.kind, pooled[column.name], TENTHS)
    # Dates move on with the calendar. Their distance from the claim's own time should not.
    days = (pooled[time.name] - pooled[column.name]) // DAY
    return [
        found if found.label in (bins.OTHER, bins.UNKNOWN) else bins.Bin(f"{found.label} days before", found.rows)
        for found in sheet.binned(Kind.NUMBER, days, TENTHS)
    ]


def _compare(
    field: str, binned: Sequence[bins.Bin], size_before: int, size_now: int, used: bool, in_time_order: bool = True
) -> Moved:
    if min(size_before, size_now) < LEAST:
        return Moved(field, "too_few", used=used)
    places = np.argmax([found.rows for found in binned], axis=0)
    before, now = (np.bincount(part, minlength=len(binned)) for part in np.split(places, [size_before]))
    index = _stability_index(before, now)
    if index < MODERATE:
        return Moved(field, "steady", index, used=used)
    most = int(np.argmax(np.abs(now / size_now - before / size_before)))
    shift = Shift(binned[most].label, float(before[most] / size_before), float(now[most] / size_now))
    if in_time_order and _follows_time(places[:size_before], before, index):
        return Moved(field, "follows_time", index, shift, used)
    return Moved(field, "large" if index >= LARGE else "moderate", index, shift, used)


def _stability_index(one: Indexes, other: Indexes) -> float:
    """The population stability index of two samples' counts, less what chance alone adds at their sizes."""
    filled = one + other > 0
    first, second = ((counts[filled] + 0.5) / (counts[filled] + 0.5).sum() for counts in (one, other))
    chance = (filled.sum() - 1) * (1 / one.sum() + 1 / other.sum())
    return max(0.0, float((first - second) @ np.log(first / second) - chance))


def _follows_time(places: Indexes, counts: Indexes, index: float) -> bool:
    """Whether stretches of the training claims already differ from the rest, as a serial number's or a month's do."""
    stretches = np.array_split(places, max(len(places) // LEAST, 4))
    within = [np.bincount(stretch, minlength=len(counts)) for stretch in stretches]
    return float(np.median([_stability_index(own, counts - own) for own in within])) >= min(max(index / 2, MODERATE), 1)
