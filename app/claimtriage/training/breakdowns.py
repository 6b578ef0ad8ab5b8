"""Out-of-fold results by period and by protected group."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from claimtriage.arrays import Floats
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.columns import commonest
from claimtriage.claims.values import Column, Kind, fold
from claimtriage.training import bins
from claimtriage.training.evaluation import Judged, measure
from claimtriage.training.rates import Rate, rate

MOST_PERIODS = 18
CALENDAR = {"1d": "%Y-%m-%d", "1w": "week of %Y-%m-%d", "1mo": "%Y-%m", "1q": "%Y Q%q", "1y": "%Y"}
FIFTHS = 0.2, 0.4, 0.6, 0.8


@dataclass(frozen=True)
class Period:
    label: str
    claims: int
    frauds: int
    investigated: int
    frauds_found: int
    savings: float
    roc_auc: float | None
    predicted_rate: float
    fraud_rate: float


@dataclass(frozen=True)
class Group:
    """A group that is too small even when pooled has a count and no rates."""

    label: str
    claims: int
    fraud: Rate | None = None
    flagged: Rate | None = None
    false_positive: Rate | None = None  # of its legitimate claims, those flagged
    false_negative: Rate | None = None  # of its frauds, those accepted


def by_period(table: ClaimTable, judged: Judged) -> list[Period]:
    """`table` has the judged claims, in the same order."""
    times = np.where(np.isfinite(table.times), table.times, np.nan)
    if np.isnan(times).all():
        return []
    found = _calendar(times) if table.dated else _periods(times, bins.numbers)
    worths = ((period.label, measure(judged.take(period.rows))) for period in found if period.rows.sum() >= bins.LEAST)
    return [
        Period(
            label,
            w.claims,
            w.frauds,
            w.investigated,
            w.frauds_found,
            w.savings,
            w.roc_auc,
            w.predicted_rate,
            w.fraud_rate,
        )
        for label, w in worths
    ]


def by_group(table: ClaimTable, judged: Judged) -> dict[str, list[Group]]:
    return {
        column.name: [
            _group(found.label, judged.take(found.rows)) for found in _groups(column, table.values[column.name])
        ]
        for column in table.columns
        if column.name in table.spec.columns.protected
    }


def _periods(times: Floats, name: bins.Namer) -> list[bins.Bin]:
    return bins.ordered(times, name, MOST_PERIODS, np.linspace(0.1, 0.9, 9).tolist())


def _calendar(times: Floats) -> list[bins.Bin]:
    """By the shortest unit that gives few enough periods."""

    def moments(seconds: Floats | list[float]) -> pl.Series:
        return (pl.Series(seconds, dtype=pl.Float64, nan_to_null=True) * 1e3).cast(pl.Int64).cast(pl.Datetime("ms"))

    for unit in CALENDAR:
        starts = moments(times).dt.truncate(unit)
        if starts.drop_nulls().n_unique() <= MOST_PERIODS:
            break
    seconds = (starts.dt.epoch("ms") / 1e3).to_numpy()
    return _periods(seconds, lambda ends: moments(ends).dt.to_string(CALENDAR[unit]).to_list())


def _groups(column: Column, values: pl.Series) -> list[bins.Bin]:
    if column.kind is not Kind.CATEGORY:
        return bins.of_numbers(column.kind, values.to_numpy(), FIFTHS)
    spellings = commonest(values)["value"]
    texts, first = spellings.to_list(), dict[str, int]()
    codes = [first.setdefault(fold(text), at) for at, text in enumerate(texts)]
    coded = values.replace_strict(spellings, codes, default=None, return_dtype=pl.Float64).to_numpy()
    return bins.unordered(coded, lambda common: [texts[int(code)] for code in common])


def _group(label: str, judged: Judged) -> Group:
    fraud, flagged, weights = judged.fraud == 1, judged.investigated, judged.weights
    if len(weights) < bins.LEAST:
        return Group(label, round(weights.sum()))
    errors = rate(flagged[~fraud], weights[~fraud]), rate(~flagged[fraud], weights[fraud])
    return Group(label, round(weights.sum()), rate(fraud, weights), rate(flagged, weights), *errors)
