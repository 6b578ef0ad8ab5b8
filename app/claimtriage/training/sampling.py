"""Fewer rows that teach as much: all of the rarer class, where there is room, and a random part of the other."""

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.claims.values import DAY

FULL_WEIGHT = 10
RECENT, HALF_LIFE = 540 * DAY, 180 * DAY
ENOUGH_FRAUDS = 1_000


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


def faded(times: Floats, outcomes: Floats, seed: int) -> Flags:
    """Old claims to leave out, the more the older, or years of honest claims would drown a new scheme among their like.

    `times` are in order, in seconds. Nothing fades until there are enough later frauds to learn from, and a claim
    with no time never does, since it may have come today.
    """
    dated = np.isfinite(times)
    frauds = times[(outcomes == 1) & dated]
    if len(frauds) < ENOUGH_FRAUDS:
        return np.full(len(times), False)
    start = min(frauds[-ENOUGH_FRAUDS], frauds[-ENOUGH_FRAUDS // 100] - RECENT)  # the very latest may be mistyped
    return dated & (start - times > -HALF_LIFE * np.log2(1 - np.random.default_rng(seed).random(len(times))))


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
