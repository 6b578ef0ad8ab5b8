"""Categories as fraud rates, and unknowns filled in, for the learners that take plain numbers."""

import numpy as np

from claimtriage.arrays import Floats, Indexes
from claimtriage.model.coding import Coding, single
from claimtriage.model.learners.examples import LARGEST, Examples

PRIOR_FRAUDS = 2.0  # a level's rate is pulled to the overall one by as many claims as hold this many frauds
FEW_LEVELS = 8  # with no more than these, one claim's label does not show in a rate
FEW_BLANKS = 20
TAIL = 0.005


def code(examples: Examples, seed: int, *, for_trees: bool = True) -> tuple[Coding, Floats]:
    """The coding to serve, and the rows to learn from.

    In those, a claim's rate comes from the claims before it in a random order (CatBoost's ordered target statistics),
    so that its own label is never among its inputs.
    """
    rows, counts = examples.rows.clip(-LARGEST, LARGEST), examples.counts
    outcomes = examples.outcomes * counts
    prior = outcomes.sum() / counts.sum()
    strength = PRIOR_FRAUDS / max(min(prior, 1 - prior), 1e-3)
    order = np.random.default_rng(seed).permutation(len(outcomes))
    bounds, rates, ordered = [], [np.zeros(0)], {}
    for column, (values, levels) in enumerate(zip(rows.T, examples.levels, strict=True)):
        bounds.append((prior, 0.0, 1.0) if levels else _bounds(values, for_trees))
        if levels:
            codes = np.nan_to_num(values, nan=levels).astype(np.intp)
            frauds, claims = (np.bincount(codes, weights, levels + 1)[:-1] for weights in (outcomes, counts))
            rates.append((frauds + strength * prior) / (claims + strength))
            if levels > FEW_LEVELS:
                earlier = _earlier_sums(codes, counts, order)
                ordered[column] = (_earlier_sums(codes, outcomes, order) + strength * prior) / (earlier + strength)
    unknown, low, high = np.array(bounds).T
    coding = Coding(unknown, low, high, examples.levels, np.concatenate(rates))
    coded = coding(rows)
    for column, values in ordered.items():
        coded[:, column] = single(values)
    return coding, coded


def _earlier_sums(codes: Indexes, amounts: Floats, order: Indexes) -> Floats:
    """For each row, the sum over the rows of its level that come before it in `order`."""
    by_level = order[np.argsort(codes[order], kind="stable")]
    totals, sums = np.bincount(codes, amounts), np.empty(len(codes))
    sums[by_level] = np.cumsum(amounts[by_level]) - amounts[by_level] - (np.cumsum(totals) - totals)[codes[by_level]]
    return sums


def _bounds(values: Floats, for_trees: bool) -> tuple[float, float, float]:
    """A quantity's stand-in for unknown, and its least and greatest value."""
    known = values[~np.isnan(values)]
    if not len(known):
        return 0.0, 0.0, 0.0
    low, median, high = np.quantile(known, [0, 0.5, 1] if for_trees else [TAIL, 0.5, 1 - TAIL])
    if for_trees and len(values) - len(known) >= FEW_BLANKS:  # common blanks get a side of their own
        return low - max(known.std(), abs(low) / 100, 1e-6), low, high
    return median, low, high
