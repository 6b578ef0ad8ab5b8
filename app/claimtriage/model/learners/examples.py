"""What a learner learns from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes

LARGEST = 1e30  # larger values are capped, so that they fit single precision and their squares fit double


@dataclass(frozen=True)
class Examples:
    rows: Floats
    outcomes: Floats  # 1 or 0
    levels: Indexes  # of each column; 0 for a quantity
    weights: Floats | None = None  # how much each counts in a fit, where they do not all count alike

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def counts(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Indexes | Flags) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(self.rows[rows], self.outcomes[rows], self.levels, weights)

    def only(self, columns: Indexes) -> Self:
        return replace(self, rows=self.rows[:, columns], levels=self.levels[columns])

    def beside(self, more: "Examples") -> Self:
        return replace(self, rows=np.hstack([self.rows, more.rows]), levels=np.append(self.levels, more.levels))

    @property
    def log_odds(self) -> float:
        positives = self.outcomes @ self.counts
        return float(np.log((positives + 0.5) / (self.counts.sum() - positives + 0.5)))
