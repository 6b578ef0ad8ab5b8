"""The monitoring report, and its figures over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.values import DAY
from claimtriage.monitoring.casebook import Casebook, Tally
from claimtriage.monitoring.drift import Moved, Stopped
from claimtriage.monitoring.groups import GroupRates
from claimtriage.monitoring.missed import Missed
from claimtriage.monitoring.periods import Period, Step
from claimtriage.monitoring.savings import CalibrationBand, Pilot, Precision, Savings, precision, savings


@dataclass(frozen=True)
class Backlog:
    """The open cases as they are now, whenever they opened."""

    open: int
    overdue: int
    expected_saving: float
    mean_age_days: float | None
    oldest_days: float | None


@dataclass(frozen=True)
class Stretch:
    """One step of the period. Its verdicts are those on its own cases, whenever they were given."""

    since: date
    until: date
    claims: int
    mean_probability: float | None
    savings: Savings
    precision: Precision
    week_precision: Precision | None  # for a day, which may have few verdicts: with the period's six days before it
    backlog: int  # at its end
    median_age_days: float | None


@dataclass(frozen=True)
class Drift:
    sample: int  # of the period's claims
    reference: int  # of the live version's training claims
    score: Moved
    score_reference: Literal["training", "first_decisions"]
    fields: list[Moved]
    stopped: list[Stopped]


@dataclass(frozen=True)
class MonitoringReport:
    since: date
    until: date
    as_of: datetime
    model_version: str
    claims: int  # first decided in the period, but for those in observe mode
    counts_sampled: bool  # the counts of claims with no case come from a sample
    savings: Savings
    sources: dict[str, Savings]
    precision: Precision
    calibration: list[CalibrationBand]
    missed: Missed
    backlog: Backlog
    step: Step
    over_time: list[Stretch]
    observed: Pilot | None
    drift: Drift
    groups: dict[str, list[GroupRates]]


def over_time(
    period: Period, tallies: Sequence[Tally], book: Casebook, weights: Floats, spans: Floats, now: datetime
) -> list[Stretch]:
    """`spans` has a row for each case that was open at some time in the period: when it opened, and when it closed."""
    found, (opened, closed) = [], spans.T
    for step, tally in zip(period.steps(), tallies, strict=True):
        rows, end = (book.at >= step.start.timestamp()) & (book.at < step.end.timestamp()), step.end.timestamp()
        week = (book.at >= end - 7 * DAY) & (book.at < end)
        own = book.take(rows)
        ages = (min(end, now.timestamp()) - opened[(opened < end) & ~(closed < end)]).clip(0) / DAY
        found.append(
            Stretch(
                step.since,
                step.until,
                round(tally.claims),
                tally.probability / tally.claims if tally.claims else None,
                savings(own),
                precision(own, weights[rows]),
                precision(book.take(week), weights[week]) if period.step == "day" else None,
                len(ages),
                float(np.median(ages)) if len(ages) else None,
            )
        )
    return found
