"""Building the served ensemble: fields, settings and members, all chosen on the folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from claimtriage.arrays import Floats, Indexes
from claimtriage.errors import InputError
from claimtriage.model.ensemble import Ensemble, Member
from claimtriage.model.learners import boosting
from claimtriage.model.learners.catalogue import CORE, EXTRAS, LEARNERS, Learner, find
from claimtriage.model.learners.examples import Examples
from claimtriage.training.calibration import blend, losses
from claimtriage.training.folds import Folds, side_by_side
from claimtriage.training.sampling import thin_weighted, within_class
from claimtriage.training.selection import HISTORY_RENT, RENT, choose_inputs

CHOOSING_ROWS = 20_000
BUDGET = 60  # microseconds a claim for the reasons of all the members that are chosen unasked
SCOUT = Learner("scout", partial(boosting.fit_lightgbm, growth=boosting.Growth(3, 100, 0.08, 5, least_gain=1)), 5)

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Trial:
    learner: Learner
    columns: Indexes
    scores: Floats  # out of fold


@dataclass(frozen=True)
class Bench:
    """Examples and folds to try learners on."""

    examples: Examples
    folds: Folds
    seed: int
    cluster: int | None = None  # the column that only the clustered learner reads
    remembered: tuple[int, ...] = ()  # the columns that come from history

    @property
    def outcomes(self) -> Floats:
        return self.examples.outcomes[self.folds.judged]

    @property
    def counts(self) -> Floats:
        return self.examples.counts[self.folds.judged]

    def thinned(self, most: int) -> "Bench":
        rows, weights = thin_weighted(self.examples.outcomes, self.examples.weights, most, self.seed)
        if len(rows) == len(self.examples):
            return self
        examples = self.examples.take(rows)
        if examples.weights is not None:
            examples = replace(examples, weights=within_class(examples.outcomes, weights))
        return replace(self, examples=examples, folds=self.folds.within(rows, examples.outcomes))

    def trial(self, learner: Learner, columns: Indexes) -> Trial:
        if learner.clustered:
            if self.cluster is None:
                raise InputError(f"{learner.name} needs kinds of claim: name their columns as kind under [history]")
            columns = np.append(columns[columns != self.cluster], self.cluster)
        examples = self.examples.only(columns)
        scores = side_by_side(
            lambda split: learner.grow(examples.take(split[0]), self.seed).predict(examples.rows[split[1]]),
            self.folds.splits,
        )
        return Trial(learner, columns, np.concatenate(scores))

    def blended(self, trials: Sequence[Trial]) -> tuple[float, Floats, Floats]:
        """The intercept, the weights and the calibrated out-of-fold log-odds."""
        scores = np.column_stack([trial.scores for trial in trials])
        intercept, weights = blend(scores, self.outcomes, self.counts)
        return intercept, weights, intercept + scores @ weights

    def losses(self, trials: Sequence[Trial]) -> Floats:
        return self.counts * losses(self.outcomes, self.blended(trials)[2])


def choose_columns(
    bench: Bench, fields: Indexes, progress: Progress, pinned: Sequence[str] = ()
) -> dict[bool, Indexes]:
    """The inputs for additive learners (True), and for those that find interactions (False)."""
    small, columns = bench.thinned(CHOOSING_ROWS), {}
    offered = np.array([column for column in range(len(fields)) if column != bench.cluster])
    rents = np.where(np.isin(offered, bench.remembered), HISTORY_RENT, RENT)
    for learner, kind in ((LEARNERS["logistic"], "additive"), (SCOUT, "tree")):
        if pinned and all(find(name).additive != learner.additive for name in pinned):
            continue
        progress(f"Choosing fields for {kind} models")
        columns[learner.additive] = offered[
            choose_inputs(learner, small.examples.only(offered), fields[offered], rents, small.folds, small.seed)
        ]
    return columns


def assemble(
    bench: Bench, columns: dict[bool, Indexes], pinned: Sequence[str], progress: Progress
) -> tuple[Ensemble, Floats]:
    """The ensemble, fitted on all the examples, and its out-of-fold log-odds."""
    small = bench.thinned(CHOOSING_ROWS)

    def best_settings(learner: Learner) -> list[Trial]:
        progress(f"Trying {learner.name}")
        trials = [small.trial(variant, columns[learner.additive]) for variant in (learner, *learner.variants)]
        return sorted(trials, key=lambda trial: small.losses([trial]).sum())

    ranked = [best_settings(find(name)) for name in dict.fromkeys(pinned or CORE)]
    trials = [settings[0] for settings in ranked]
    if not pinned:
        others = [learner for name, learner in LEARNERS.items() if name not in (*CORE, *EXTRAS)]
        hopefuls = [best_settings(learner)[0] for learner in others if learner.microseconds <= _room(trials)]
        trials = _recruit(small, trials, [trial for settings in ranked for trial in settings[1:]] + hopefuls)
    if small is not bench:
        progress("Validating on all the claims")
        trials = [bench.trial(trial.learner, trial.columns) for trial in trials]

    progress("Fitting on all the claims")
    intercept, weights, log_odds = bench.blended(trials)
    scorers = side_by_side(lambda trial: trial.learner.fit(bench.examples.only(trial.columns), bench.seed), trials)
    parts = zip(trials, weights.tolist(), scorers, strict=True)
    return Ensemble(intercept, tuple(Member(t.learner.name, w, t.columns, scorer) for t, w, scorer in parts)), log_odds


def _room(members: Sequence[Trial]) -> int:
    return BUDGET - sum(member.learner.microseconds for member in members)


def _recruit(bench: Bench, members: list[Trial], hopefuls: list[Trial]) -> list[Trial]:
    """Add members while one lowers the loss by more than luck would: by twice its standard error, and by two nats."""
    while hopefuls := [trial for trial in hopefuls if trial.learner.microseconds <= _room(members)]:
        before = bench.losses(members)
        gains = [before - bench.losses([*members, trial]) for trial in hopefuls]
        margins = [gain.sum() - 2 * max(gain.std() * np.sqrt(len(gain)), 1) for gain in gains]
        if max(margins) <= 0:
            break
        members = [*members, hopefuls.pop(int(np.argmax(margins)))]
    return members
