"""Choosing inputs by what they are worth on claims that the model has not seen.

An input's worth is how much the out-of-fold loss rises without its SHAP value, so one fit judges every input. A field
that only fits the quirks of one period has a negative worth, however strong it looks within that period.
"""

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.model.learners.catalogue import Learner
from claimtriage.model.learners.examples import Examples
from claimtriage.training.calibration import losses
from claimtriage.training.folds import Folds, side_by_side

KEPT_A_ROUND = 0.72
FEWEST = 5  # fields, so that a reply has its five reasons
# The loss, in nats, that an input has to save to stay. Those from history are many, and cost time on every claim.
RENT, HISTORY_RENT = 0.5, 2.5


def choose_inputs(
    learner: Learner, examples: Examples, fields: Indexes, rents: Floats, folds: Folds, seed: int
) -> Indexes:
    """Drop the least worth round by round, and keep the round with the least loss. `fields` numbers each input's."""
    columns, rounds = np.arange(examples.rows.shape[1]), []
    while True:
        loss, worth, noise = _appraise(learner, examples.only(columns), folds, seed)
        rounds.append((loss + rents[columns].sum(), columns))
        ranked = columns[np.argsort(rents[columns] - worth, kind="stable")]
        fewest = np.sort(np.unique(fields[ranked], return_index=True)[1])[:FEWEST][-1] + 1
        if len(columns) <= fewest or (worth > 3 * np.maximum(noise, 1)).all():
            return min(rounds, key=lambda entry: entry[0])[1]
        columns = np.sort(ranked[: max(fewest, int(len(columns) * KEPT_A_ROUND))])


def _appraise(learner: Learner, examples: Examples, folds: Folds, seed: int) -> tuple[float, Floats, Floats]:
    def judge(split: tuple[Flags, Flags]) -> Floats:
        scorer = learner.fit(examples.take(split[0]), seed)
        contributions = scorer.explain(examples.rows[split[1]])
        return np.column_stack([scorer.base + contributions.sum(axis=1), contributions])

    judged, outcomes = np.vstack(side_by_side(judge, folds.splits)), examples.outcomes[folds.judged, None]
    score = judged[:, :1]
    counts = examples.counts[folds.judged, None]
    rises = counts * (losses(outcomes, score - judged[:, 1:]) - losses(outcomes, score))
    return float((counts * losses(outcomes, score)).sum()), rises.sum(axis=0), rises.std(axis=0) * np.sqrt(len(rises))
