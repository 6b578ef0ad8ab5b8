"""How a model is tried on claims that it has not seen."""

import secrets
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal, Self, TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from claimtriage.arrays import Flags, Floats, Indexes

CUTS = 0.36, 0.52, 0.68, 0.84  # shares of the claims, oldest first
LATE_CUTS = 0.5, 0.7, 0.85, 0.94  # in retraining, so that a field can prove its worth against a recent scheme
STRATA = 5
LEAST_TO_LEARN, LEAST_TO_JUDGE = 5, 10  # of each class
_PROCESS = secrets.token_hex()  # a process id would not tell two containers apart

Method = Literal["forward", "leave_one_period_out", "stratified"]
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Folds:
    method: Method
    splits: list[tuple[Flags, Flags]]  # the rows to learn from, and the rows to judge on

    @cached_property
    def judged(self) -> Indexes:
        """The rows that get an out-of-fold score, in the order of those scores."""
        return np.concatenate([np.flatnonzero(judge) for _, judge in self.splits] or [np.zeros(0, np.intp)])

    def within(self, rows: Indexes, outcomes: Floats) -> Self:
        """The same folds over some of the rows, less those left with too little to learn from or nothing to judge."""
        splits = [(learn[rows], judge[rows]) for learn, judge in self.splits]
        return type(self)(self.method, [s for s in splits if _scarcer(outcomes[s[0]]) >= LEAST_TO_LEARN and s[1].any()])


def make_folds(times: Floats, outcomes: Floats, seed: int, weights: Floats | None = None) -> Folds:
    periods = np.unique(times[np.isfinite(times)])
    if len(periods) >= 2:
        times = times.clip(periods[0])  # a claim with no time belongs to the oldest period
        if len(periods) == 2:
            folds = Folds("leave_one_period_out", [(times != period, times == period) for period in periods])
        else:
            starts = np.unique(_cuts(times, weights).clip(periods[1]))
            ends = [*starts[1:], np.inf]
            folds = Folds(
                "forward", [(times < a, (times >= a) & (times < b)) for a, b in zip(starts, ends, strict=True)]
            )
        folds = folds.within(np.arange(len(times)), outcomes)
        if _scarcer(outcomes[folds.judged]) >= LEAST_TO_JUDGE:
            return folds
    rows = np.arange(len(outcomes))
    strata = StratifiedKFold(STRATA, shuffle=True, random_state=seed).split(rows, outcomes)
    return Folds("stratified", [(np.isin(rows, learn), np.isin(rows, judge)) for learn, judge in strata])


def _cuts(times: Floats, weights: Floats | None) -> Floats:
    if weights is None:
        return np.quantile(times, CUTS, method="lower")
    return np.quantile(times, LATE_CUTS, method="inverted_cdf", weights=weights)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return Parallel(n_jobs=-1, prefer="threads")(delayed(_as_at_home)(work, item, _PROCESS) for item in items)


def _as_at_home(work: Callable[[Item], Result], item: Item, home: str) -> Result:
    if home != _PROCESS:
        _steady_worker()
    return work(item)


@cache
def _steady_worker() -> None:
    """`steady` for a cluster's process. It lasts, since undoing it would unsettle the tasks in other threads."""
    threadpool_limits(1)
    warnings.simplefilter("ignore", ConvergenceWarning)


def _scarcer(outcomes: Floats) -> float:
    return min(outcomes.sum(), len(outcomes) - outcomes.sum())
