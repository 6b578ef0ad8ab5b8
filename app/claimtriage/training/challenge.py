"""A challenger against the live version, on claims that neither trained on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.training.evaluation import Judged, Worth, measure

Z = 1.645  # a 90% interval: luck alone promotes at most one challenger in twenty
LEAST_OF_EACH = 10


@dataclass(frozen=True)
class Challenge:
    champion_version: int
    outcome: Literal["gain", "no_gain", "too_little_evidence"]
    summary: str  # the outcome in words
    labelled: int = 0  # held-out claims with a known outcome; the figures below weigh them up to all claims
    gain: float | None = None  # the challenger's savings less the champion's, and less `unverified`
    gain_interval: tuple[float, float] | None = None
    challenger: Worth | None = None
    champion: Worth | None = None
    unverified: float = 0.0  # the cost of differing from the champion where no outcome can tell who is right


def hold_out(unseen: Flags) -> Flags:
    """The later half of the claims that the champion did not learn from. The challenger needs the earlier half."""
    return unseen & (2 * np.cumsum(unseen) > unseen.sum())


def too_few(champion_version: int, outcomes: Floats) -> Challenge | None:
    frauds = int(outcomes.sum())
    if min(frauds, len(outcomes) - frauds) >= LEAST_OF_EACH:
        return None
    cause = (
        f"the later half of the outcomes that it has not learned from holds {frauds:,} frauds and "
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
    known, odds = ~np.isnan(champion.fraud), champion.probability
    switched = (challenger.investigated.astype(int) - champion.investigated) * champion.weights
    gains = switched * (np.where(known, champion.fraud, odds) * champion.stakes - champion.investigation)
    # A few legitimate claims in a row look certain, so the spread is at least what the champion's odds foretell.
    foretold = (switched * champion.stakes) ** 2 * odds * (1 - odds)
    gain, margin = float(gains.sum()), Z * float(max((gains**2)[known].sum(), foretold[known].sum())) ** 0.5
    ours, theirs = measure(challenger.take(known)), measure(champion.take(known))
    figures = (
        f"on {known.sum():,} held-out outcomes, which stand for {ours.claims:,} claims, the challenger saves "
        f"{abs(gain):,.0f} {'more' if gain >= 0 else 'less'} "
        f"(90% interval {gain - margin:+,.0f} to {gain + margin:+,.0f})"
    )
    return Challenge(
        champion_version,
        "gain" if gain > margin else "no_gain",
        f"{'A gain' if gain > margin else 'No gain is shown'} over version {champion_version}: {figures}.",
        int(known.sum()),
        gain,
        (gain - margin, gain + margin),
        ours,
        theirs,
        float(0 - gains[~known].sum()),
    )
