"""Logistic regression on one curve an input, each shrunk as far as its own evidence warrants.

One penalty for all inputs either lets many noise fields in or flattens the few that matter. Here each input in turn
is fitted to what the others leave, as the posterior mean over a grid of priors, of which "no effect" is one.
"""

import numpy as np
from scipy.special import ndtri, softmax

from claimtriage.arrays import Floats, Indexes, sigmoid
from claimtriage.model.additive import Additive, Curve
from claimtriage.model.learners.examples import LARGEST, Examples

SPREADS = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 1.6]) ** 2  # prior variances of an effect, in log-odds
SHARES = np.array([1.0, 0.1])  # of a category's levels that have an effect at all
NO_EFFECT = 0.3
QUANTILES = sigmoid(2 * np.linspace(-1, 1, 40) ** 3 + np.linspace(-3, 3, 40))  # closer in the tails
WAVES = 12
SWEEPS, SETTLED = 25, 0.003


class Levels:
    """An effect for each level of a category."""

    def __init__(self, codes: Indexes, count: int) -> None:
        self.bins, self.effects = codes, np.zeros(count + 1)  # the last bin is for rows that it says nothing of

    def posterior(self, pull: Floats, weight: Floats) -> Floats:
        variance = SPREADS[:, None] / (1 + weight * SPREADS[:, None])
        evidence = (np.log(variance / SPREADS[:, None]) + pull**2 * variance) / 2
        share = SHARES[:, None, None]
        with np.errstate(divide="ignore"):
            mixed = np.logaddexp(np.log(share) + evidence, np.log(1 - share))
        means = np.exp(np.log(share) + evidence - mixed) * pull * variance
        return _average(mixed.sum(axis=2).ravel(), means.reshape(-1, len(pull)))


class Shape:
    """A quantity's effect over its quantile bins: straight, gently curved or rough."""

    def __init__(self, values: Floats) -> None:
        unknown = np.isnan(values)
        knots = np.unique(values[~unknown].clip(-LARGEST, LARGEST)) if not unknown.all() else np.zeros(1)
        if len(knots) > len(QUANTILES):
            knots = np.unique(np.quantile(values[~unknown].clip(knots[0], knots[-1]), QUANTILES))
        self.knots, self.effects = knots, np.zeros(len(knots) + 1)
        self.bins = np.where(unknown, len(knots), np.searchsorted((knots[:-1] + knots[1:]) / 2, values))

        share = np.bincount(self.bins, minlength=len(self.effects))[:-1] + 1e-3
        share /= share.sum()
        rank, order = np.cumsum(share) - share / 2, np.arange(1, WAVES)
        waves, score = np.cos(np.pi * rank[:, None] * order), ndtri(rank)
        shapes = (knots, 0 * waves), (score, 0 * waves), (score / 2, waves / order**2), (score / 4, waves / order)
        bases = np.array([np.column_stack(parts) for parts in shapes])
        bases -= (share @ bases)[:, None, :]
        self.bases = bases / np.sqrt((share @ bases**2).sum(axis=1)).clip(1e-12)[:, None, None]

    def posterior(self, pull: Floats, weight: Floats) -> Floats:
        across = self.bases.transpose(0, 2, 1)
        strengths, turns = np.linalg.eigh(across * weight @ self.bases)
        shapes = self.bases @ turns
        pulls = (pull @ shapes)[:, None, :]
        variance = SPREADS[:, None] / (1 + strengths.clip(0)[:, None, :] * SPREADS[:, None])
        evidence = (np.log(variance / SPREADS[:, None]) + pulls**2 * variance).sum(axis=2) / 2
        return _average(evidence.ravel(), ((pulls * variance) @ shapes.transpose(0, 2, 1)).reshape(-1, len(pull)))


def _average(evidence: Floats, effects: Floats) -> Floats:
    prior = np.log((1 - NO_EFFECT) / len(evidence))
    return softmax(np.append(evidence + prior, np.log(NO_EFFECT)))[:-1] @ effects


def fit(examples: Examples, seed: int) -> Additive:
    terms: list[Levels | Shape] = []
    blanks: dict[int, Levels] = {}
    for column, (values, levels) in enumerate(zip(examples.rows.T, examples.levels, strict=True)):
        terms.append(Levels(np.nan_to_num(values, nan=levels).astype(np.intp), levels) if levels else Shape(values))
        if not levels and np.isnan(values).any():
            blanks[column] = Levels((~np.isnan(values)).astype(np.intp), 1)
    intercept = _backfit([*terms, *blanks.values()], examples)
    curves = []
    for column, term in enumerate(terms):
        knots = term.knots if isinstance(term, Shape) else np.arange(len(term.effects) - 1.0)
        curves.append(Curve(knots, term.effects[:-1], float(blanks[column].effects[0]) if column in blanks else 0.0))
    return Additive.centred(intercept, curves, examples.rows)


def _backfit(terms: list[Levels | Shape], examples: Examples) -> float:
    intercept, counts = examples.log_odds, examples.counts
    odds = np.full(len(examples), np.exp(intercept))
    for sweep in range(SWEEPS):
        moved = []
        for term in terms:
            chance = odds / (1 + odds)
            count = len(term.effects)
            residual = np.bincount(term.bins, counts * (examples.outcomes - chance), count).astype(np.float64)
            weight = np.bincount(term.bins, counts * chance * (1 - chance), count).astype(np.float64) + 1e-9
            target = np.append(term.posterior((residual + weight * term.effects)[:-1], weight[:-1]), 0)
            # Short first steps, so that the inputs that come first do not take what belongs to later ones.
            step = min(0.8, 0.2 * (sweep + 1)) * (target - term.effects).clip(-1.5, 1.5)
            shift = (residual.sum() - weight @ step) / weight.sum()
            term.effects += step
            intercept += shift
            odds *= np.exp(step + shift)[term.bins]
            moved.append(np.sqrt(weight @ step**2 / weight.sum()))
        if sweep > 3 and max(moved) < SETTLED:
            break
    return float(intercept)
