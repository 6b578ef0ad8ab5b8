"""Fewer rows that teach as much: all of the rarer class, where there is room, and a random part of the other."""

import numpy as np

from claimtriage.arrays import Floats, Indexes

FULL_WEIGHT = 10


def thin(outcomes: Floats, most: int, seed: int) -> tuple[Indexes, Floats]:
    """At most `most` rows in their order, and how many rows each stands for."""
    random, weights = np.random.default_rng(seed), np.zeros(len(outcomes))
    for rows, room in _rooms(outcomes, most):
        kept = random.permutation(rows)[:room]
        weights[kept] = len(rows) / max(len(kept), 1)
    return np.flatnonzero(weights), weights[weights > 0]


def thin_weighted(outcomes: Floats, weights: Floats | None, most: int, seed: int) -> tuple[Indexes, Floats]:
    """`thin` for rows that stand for several already. Priority sampling keeps the heavy ones, which are scarce."""
    if weights is None:
        return thin(outcomes, most, seed)
    priorities, stands_for = weights / (1 - np.random.default_rng(seed).random(len(weights))), np.zeros(len(weights))
    for rows, room in _rooms(outcomes, most):
        ranked = rows[np.argsort(-priorities[rows], kind="stable")]
        stands_for[ranked[:room]] = np.maximum(weights[ranked[:room]], priorities[ranked[room:]].max(initial=0))
    return np.flatnonzero(stands_for), stands_for[stands_for > 0]


def _rooms(outcomes: Floats, most: int) -> tuple[tuple[Indexes, int], ...]:
    rare, common = sorted((np.flatnonzero(outcomes == outcome) for outcome in (1, 0)), key=len)
    return (rare, most // 2), (common, most - min(len(rare), most // 2))


def within_class(outcomes: Floats, weights: Floats) -> Floats:
    """Weights without the factor that thinning gave a whole class."""
    return weights / np.where(outcomes == 1, weights[outcomes == 1].min(), weights[outcomes == 0].min())


def tempered(weights: Floats) -> Floats:
    """For a fit. An audit that stands for 100 claims is still one observation, so it counts as 32."""
    return np.minimum(weights, np.sqrt(FULL_WEIGHT * weights))


def log_odds_shift(outcomes: Floats, weights: Floats) -> float:
    """What turns log-odds among the thinned rows into log-odds among all."""
    return float(np.log(weights[outcomes == 1].mean() / weights[outcomes == 0].mean()))
