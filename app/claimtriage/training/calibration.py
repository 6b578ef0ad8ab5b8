"""Weights and an intercept that turn members' out-of-fold scores into log-odds at the real fraud rate."""

import numpy as np
from scipy.optimize import brentq, minimize

from claimtriage.arrays import Floats, sigmoid

EVEN = 10.0  # the pull of the weights towards each other: with few frauds, an average is safer than a best fit


def losses(outcomes: Floats, log_odds: Floats) -> Floats:
    return np.logaddexp(0, log_odds) - outcomes * log_odds


def blend(scores: Floats, outcomes: Floats, counts: Floats | None = None) -> tuple[float, Floats]:
    """An intercept, and a weight that is never negative for each column of `scores`."""
    counts = np.ones(len(outcomes)) if counts is None else counts
    centred = scores - scores.mean(axis=0)
    spread = centred.std(axis=0).clip(1e-6)
    # Members score on scales of their own, so each is first brought to log-odds alone.
    slopes = np.array([_fit(column[:, None], outcomes, counts)[1] for column in (centred / spread).T]) / spread
    fitted = _fit(centred * slopes, outcomes, counts)
    weights = fitted[1:] * slopes
    return float(fitted[0] - scores.mean(axis=0) @ weights), weights


def shift_to_rate(log_odds: Floats, outcomes: Floats, weights: Floats) -> float:
    """What to add to the log-odds, so that they foretell as much fraud as there is among the claims stood for."""
    return float(brentq(lambda shift: weights @ (sigmoid(log_odds + shift) - outcomes), -50, 50))


def _fit(scores: Floats, outcomes: Floats, counts: Floats) -> Floats:
    def objective(terms: Floats) -> tuple[float, Floats]:
        weights, log_odds = terms[1:], terms[0] + scores @ terms[1:]
        errors, uneven = counts * (sigmoid(log_odds) - outcomes), weights - weights.mean()
        # The slight ridge keeps a member that separates the classes from running off to infinity.
        penalty = EVEN * uneven @ uneven + 0.05 * weights @ weights
        gradient = np.append(errors.sum(), scores.T @ errors + 2 * EVEN * uneven + 0.1 * weights)
        return (counts * losses(outcomes, log_odds)).sum() + penalty, gradient

    members, rate = scores.shape[1], outcomes.mean()
    start = np.append(np.log(rate / (1 - rate)), np.full(members, 1 / members))
    return minimize(objective, start, jac=True, bounds=[(None, None)] + [(1e-6, None)] * members).x
