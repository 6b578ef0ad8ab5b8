"""What investigations cost and brought, and how right the scores behind them were."""

from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.monitoring.casebook import ALERTS, SOURCES, Casebook, Tally
from claimtriage.training.rates import LEAST, Rate, rate

BAND_EDGES = 0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0


@dataclass(frozen=True)
class Savings:
    """A case costs one investigation once it has a verdict. Until then it counts only in `expected`."""

    cases: int
    open: int
    frauds: int
    legitimate: int
    inconclusive: int
    hit_rate: Rate | None  # frauds among the verdicts of fraud or legitimate
    found: float  # the stakes of the cases confirmed as fraud
    cost: float
    estimated: float  # found, less the cost
    recovered: float  # as investigators recorded it
    recovered_net: float
    expected: float  # of the cases that have no verdict yet


@dataclass(frozen=True)
class Precision:
    """Of the alerts, allowing for those never worked."""

    verdicts: int
    observed: Rate | None
    predicted: float | None  # the model's mean probability for the same alerts


@dataclass(frozen=True)
class CalibrationBand:
    low: float
    high: float
    verdicts: int
    predicted: float
    observed: Rate | None


@dataclass(frozen=True)
class Pilot:
    """Decisions in observe mode. They opened no case, so this money is what they would have spent and saved."""

    claims: int
    alerts: int
    expected_saving: float
    alerts_with_verdict: int
    frauds_flagged: int
    frauds_accepted: int
    saving_on_verdicts: float  # had the alerts that have a verdict been investigated


def savings(book: Casebook) -> Savings:
    labelled, frauds = int(book.labelled.sum()), int(book.fraud.sum())
    found, cost = float(book.stake[book.cased & book.fraud].sum()), float(book.cost[book.cased & book.worked].sum())
    recovered = float(book.recovered.sum())
    return Savings(
        cases=int(book.cased.sum()),
        open=int(book.waiting.sum()),
        frauds=frauds,
        legitimate=labelled - frauds,
        inconclusive=int(book.worked.sum()) - labelled,
        hit_rate=rate(book.fraud[book.labelled & book.cased], np.ones((book.labelled & book.cased).sum())),
        found=found,
        cost=cost,
        estimated=found - cost,
        recovered=recovered,
        recovered_net=recovered - cost,
        expected=float(book.expected_saving[(book.waiting == 1) & ~book.worked].sum()),
    )


def by_source(book: Casebook) -> dict[str, Savings]:
    return {SOURCES[int(code)]: savings(book.take(book.source == code)) for code in np.unique(book.source)}


def precision(book: Casebook, weights: Floats) -> Precision:
    rows = book.came_from(*ALERTS) & (weights > 0)
    predicted = float(np.average(book.probability[rows], weights=weights[rows])) if rows.sum() >= LEAST else None
    return Precision(int(rows.sum()), rate(book.fraud[rows], weights[rows]), predicted)


def calibration(book: Casebook, weights: Floats) -> list[CalibrationBand]:
    """Fixed bands: by quantiles, nearly every alert would share the top one."""
    bands, found = np.digitize(book.probability, BAND_EDGES[1:-1]), []
    for band in np.unique(bands[weights > 0]).tolist():
        rows = (bands == band) & (weights > 0)
        predicted = float(np.average(book.probability[rows], weights=weights[rows]))
        low, high = BAND_EDGES[band : band + 2]
        found.append(CalibrationBand(low, high, int(rows.sum()), predicted, rate(book.fraud[rows], weights[rows])))
    return found


def pilot(book: Casebook, tally: Tally) -> Pilot | None:
    if not tally.observed:
        return None
    judged = (book.observed == 1) & book.worked
    flagged, accepted = judged & (book.accepted == 0), judged & (book.accepted == 1)
    return Pilot(
        claims=round(tally.observed),
        alerts=round(tally.observed_alerts),
        expected_saving=tally.observed_saving,
        alerts_with_verdict=int(flagged.sum()),
        frauds_flagged=int(book.fraud[flagged].sum()),
        frauds_accepted=int(book.fraud[accepted].sum()),
        saving_on_verdicts=float((book.fraud * book.stake - book.cost)[flagged].sum()),
    )
