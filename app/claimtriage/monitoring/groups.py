"""Flag and error rates by protected group."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.monitoring.missed import total
from claimtriage.training import bins
from claimtriage.training.rates import LEAST, Rate, rate

FIFTHS = 0.2, 0.4, 0.6, 0.8


@dataclass(frozen=True)
class Evidence:
    """Some claims: a random sample of a period's, and those with a verdict. A claim may be both."""

    sampled: Flags
    flagged: Flags  # by the service; an audit is no flag
    fraud: Flags
    alerts: Floats  # how many alerts its verdict stands for
    accepts: Floats  # and, for an audit, how many auto-accepted claims


@dataclass(frozen=True)
class GroupRates:
    """A group that is too small even when pooled has a count and no rates."""

    label: str
    claims: int  # in the sample
    flagged: Rate | None = None
    false_alarms: Rate | None = None  # of its alerts, those found legitimate
    false_positive: Rate | None = None  # of its legitimate claims, those flagged; it takes audits
    false_negative: Rate | None = None  # of its frauds, those accepted; it takes audits


def rates_of(group: bins.Bin, evidence: Evidence) -> GroupRates:
    sampled, alerts, audits = (
        group.rows & (rows > 0) for rows in (evidence.sampled, evidence.alerts, evidence.accepts)
    )
    claims = int(sampled.sum())
    flagged = rate(evidence.flagged[sampled], np.ones(claims))
    if claims < bins.LEAST or not flagged:
        return GroupRates(group.label, claims)
    false_alarms = rate(~evidence.fraud[alerts], evidence.alerts[alerts])
    if not false_alarms or audits.sum() < LEAST:
        return GroupRates(group.label, claims, flagged, false_alarms)
    accepts = evidence.accepts[audits]
    missed = total(evidence.fraud[audits], accepts)
    slipped = Rate(*(min(1.0, figure / float(accepts.sum())) for figure in (missed.value, missed.low, missed.high)))
    parts = flagged, false_alarms, slipped
    return GroupRates(
        group.label,
        claims,
        flagged,
        false_alarms,
        _combined(lambda flag, false, slip: _share(flag * false, (1 - flag) * (1 - slip)), parts),
        _combined(lambda flag, false, slip: _share((1 - flag) * slip, flag * (1 - false)), parts),
    )


def _share(part: float, rest: float) -> float:
    return part / (part + rest) if part + rest else math.nan


def _combined(formula: Callable[..., float], parts: Sequence[Rate]) -> Rate | None:
    """A rate worked out from independent ones: how far each one's interval moves it, added in quadrature.

    One interval over all the weighted verdicts would be too narrow where audits found few frauds or none.
    """
    values = [part.value for part in parts]
    if math.isnan(value := formula(*values)):
        return None
    ends = [(at, end) for at, part in enumerate(parts) for end in (part.low, part.high)]
    moves = np.nan_to_num([formula(*values[:at], end, *values[at + 1 :]) - value for at, end in ends])
    down, up = math.hypot(*moves[moves < 0]), math.hypot(*moves[moves > 0])
    return Rate(value, max(0.0, value - down), min(1.0, value + up))
