"""A challenger against the live version, on claims that neither trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.training.evaluation import Judged, Worth, measure

CONVINCING = 0.9  # the chance of a gain that promotes; at 0.8 one lucky audit would do
TAIL = 0.05  # of the interval
PARTS, STRETCHES = 3, 6
DRAWS = 20_000
LEAST_OF_EACH = 10

Outcome = Literal["gain", "no_gain", "too_little_evidence"]


@dataclass(frozen=True)
class Challenge:
    champion_version: int
    outcome: Outcome
    summary: str  # the outcome in words
    labelled: int = 0  # held-out claims with a known outcome; the figures below weigh them up to all claims
    gain: float | None = None  # the challenger's savings less the champion's, and less `unverified`
    gain_interval: tuple[float, float] | None = None
    chance_of_gain: float | None = None
    challenger: Worth | None = None
    champion: Worth | None = None
    unverified: float = 0.0  # the cost of differing from the champion where no outcome can tell who is right


def hold_out(unseen: Flags, outcomes: Floats) -> Flags:
    """The latest half of the outcomes that the champion did not learn from, and more where frauds are few."""
    later, frauds = (np.cumsum(counted[::-1])[::-1] for counted in (unseen, unseen & (outcomes == 1)))
    return unseen & ((later <= unseen.sum() / 2) | (frauds <= 3 * LEAST_OF_EACH))


def deal(held: Flags) -> Indexes:
    """Each claim's part. A challenger is fitted without each in turn, so the same few audits can teach and prove.

    Parts take turns by stretches of time, since single claims would let a challenger learn a burst from itself.
    """
    return (np.cumsum(held) - held) * STRETCHES // held.sum() % PARTS


def too_few(champion_version: int, outcomes: Floats) -> Challenge | None:
    frauds = int(outcomes.sum())
    if min(frauds, len(outcomes) - frauds) >= LEAST_OF_EACH:
        return None
    cause = (
        f"the latest outcomes that it has not learned from hold {frauds:,} frauds and "
        f"{len(outcomes) - frauds:,} legitimate claims, and {LEAST_OF_EACH} of each are needed"
    )
    return undecided(champion_version, cause, len(outcomes))


def undecided(champion_version: int, cause: str, labelled: int) -> Challenge:
    summary = f"Too little evidence to compare with version {champion_version}: {cause}."
    return Challenge(champion_version, "too_little_evidence", summary, labelled)


def judge(champion_version: int, champion: Judged, challenger: Judged) -> Challenge:
    """Both have the same claims. One whose `fraud` is NaN has no outcome, and none that stands for it.

    There the champion is taken to be right, so a challenger gains nothing by alerts that nobody could check.
    """
    known = ~np.isnan(champion.fraud)
    switched = (challenger.investigated.astype(int) - champion.investigated) * champion.weights
    if_fraud, if_legitimate = switched * (champion.stakes - champion.investigation), -switched * champion.investigation
    fraud = np.where(known, champion.fraud, champion.probability)
    gains = fraud * if_fraud + (1 - fraud) * if_legitimate
    gain, unverified = float(gains.sum()), float(0 - gains[~known].sum())
    possible = [part[known] for part in (if_fraud, if_legitimate)]
    wary = _wary_draws(gains[known], possible) - unverified
    hopeful = -_wary_draws(-gains[known], [-part for part in possible]) - unverified
    low, high, chance = float(np.quantile(wary, TAIL)), float(np.quantile(hopeful, 1 - TAIL)), float(np.mean(wary > 0))
    outcome: Outcome = "gain" if chance >= CONVINCING and gain > 0 else "no_gain"
    ours, theirs = measure(challenger.take(known)), measure(champion.take(known))
    summary = (
        f"{'A gain' if outcome == 'gain' else 'No gain is shown'} over version {champion_version}: on {known.sum():,} "
        f"held-out outcomes, which stand for {ours.claims:,} claims, the challenger saves {abs(gain):,.0f} "
        f"{'more' if gain >= 0 else 'less'} (90% interval {low:+z,.0f} to {high:+z,.0f}). The chance that it is "
        f"better is {min(int(100 * chance), 99)}%, and {CONVINCING:.0%} is needed."
    )
    figures = int(known.sum()), gain, (low, high), chance
    return Challenge(champion_version, outcome, summary, *figures, ours, theirs, unverified)


def _wary_draws(gains: Floats, possible: Sequence[Floats]) -> Floats:
    """What a sum may truly be that rests on a few large terms, where a normal distribution would mislead.

    Wins and losses are each a weighted count of rare events, so each gets a gamma distribution. The losses get one
    event more, of the worse `possible` kind, as a short run without one does not show that there are none.
    """
    unseen = max((-part[part < 0].mean() for part in possible if (part < 0).any()), default=0.0)
    random, totals = np.random.default_rng(0), []
    for terms in (gains[gains > 0], np.append(-gains[gains < 0], unseen)):
        scale = terms @ terms / terms.sum() if terms.any() else 0.0
        totals.append(random.gamma(terms.sum() / (scale or 1), scale, DRAWS))
    return totals[0] - totals[1]
