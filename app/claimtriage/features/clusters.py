"""Kinds of claim, found by Song and Kasabov's evolving clustering method (ECM)."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.values import Value, fold

THRESHOLD = 0.4  # claims that differ in every column are 1 apart, before the stretch below
APART = 4  # stretches the first category, so that no cluster holds two of its values and each can get its own SVM
DIMENSIONS = 32  # of a category, whose values are all but orthogonal
REMEMBERED = 10_000


class Clusters:
    """One pass over the points. No cluster's radius outgrows the threshold."""

    def __init__(self, centres: Floats, radii: Floats) -> None:
        self.centres, self.radii = centres, radii

    def nearest(self, point: Floats) -> int | None:
        """The cluster that a point would join, or None if it would start one."""
        if not len(self.radii):
            return None
        distances = np.linalg.norm(self.centres - point, axis=1)
        if (inside := distances <= self.radii + 1e-9).any():
            return int(np.where(inside, distances, np.inf).argmin())
        best = int((distances + self.radii).argmin())
        return best if distances[best] + self.radii[best] <= 2 * THRESHOLD else None

    def add(self, point: Floats) -> bool:
        """Returns whether the point started a cluster."""
        best = self.nearest(point)
        if best is None:
            self.centres = np.vstack([self.centres.reshape(-1, len(point)), point])
            self.radii = np.append(self.radii, 0.0)
        elif (distance := np.linalg.norm(self.centres[best] - point)) > self.radii[best] + 1e-9:
            # It grows, and moves along the line to the point until that lies on its edge.
            self.radii[best] = (distance + self.radii[best]) / 2
            self.centres[best] = point + (self.centres[best] - point) * self.radii[best] / distance
        return best is None


@dataclass(frozen=True)
class Axis:
    """One of the columns that say what kind a claim is: a category with its values, or a quantity with its range."""

    column: str
    values: tuple[str | float, ...] = ()
    low: float = 0.0
    span: float = 1.0

    @cached_property
    def _seen(self) -> frozenset[Value]:
        return frozenset((None, *map(_folded, self.values)))

    def is_new(self, value: Value) -> bool:
        return bool(self.values) and _folded(value) not in self._seen

    def coordinates(self, value: Any) -> Floats:
        if not self.values:
            return np.array([0.5 if value is None else np.clip((value - self.low) / self.span, -10, 10)])
        bits = hashlib.sha256(repr(_folded(value)).encode(errors="replace")).digest()[: DIMENSIONS // 8]
        return (np.unpackbits(np.frombuffer(bits, np.uint8)) - 0.5) * np.sqrt(2 / DIMENSIONS)


@dataclass(frozen=True)
class Kinds:
    """A version's frozen clusters.

    A value that training never saw is far from all of them. So such claims form a family for each new value, and are
    clustered within it by their quantities alone.
    """

    axes: tuple[Axis, ...]
    centres: Floats
    radii: Floats

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(axis.column for axis in self.axes)

    def cluster(self, claim: Mapping[str, Value]) -> int | None:
        """The frozen cluster that a claim belongs to, if any."""
        return self._frozen(tuple(map(claim.get, self.columns)))

    def family(self, values: tuple[Value, ...]) -> list[Value]:
        """The values that training never saw, each after its column's name."""
        return [
            part for a, value in zip(self.axes, values, strict=True) if a.is_new(value) for part in (a.column, value)
        ]

    def point(self, values: tuple[Value, ...]) -> Floats:
        new = bool(self.family(values))
        parts = [np.zeros(1) if new and a.values else a.coordinates(v) for a, v in zip(self.axes, values, strict=True)]
        if (first := next((at for at, axis in enumerate(self.axes) if axis.values), None)) is not None:
            parts[first] *= APART
        return np.concatenate(parts) / np.sqrt(len(parts))

    @cached_property
    def _frozen(self) -> Any:
        clusters = Clusters(self.centres, self.radii)
        return lru_cache(REMEMBERED)(
            lambda values: None if self.family(values) else clusters.nearest(self.point(values))
        )


def _folded(value: Value) -> Value:
    return fold(value) if isinstance(value, str) else value
