"""Training, from examples to a model and the evidence of what it is worth."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from claimtriage.arrays import Floats, Indexes, sigmoid
from claimtriage.decision.audits import usual_amount
from claimtriage.decision.policy import Policy
from claimtriage.errors import ModelError
from claimtriage.model.ensemble import Ensemble
from claimtriage.model.model import Model
from claimtriage.training.assembly import Progress, assemble, choose_columns
from claimtriage.training.calibration import shift_to_rate
from claimtriage.training.evaluation import Judged
from claimtriage.training.false_alarms import learn_false_alarms
from claimtriage.training.groundwork import Groundwork


@dataclass(frozen=True)
class Trained:
    model: Model
    columns: Indexes  # which of the groundwork's inputs the model kept
    judged: Judged  # out of fold: the rows `folds.judged` of the groundwork
    alerts: Judged  # those of its alerts that the false-positive model was measured on
    false_alarm: np.ndarray  # and that model's out-of-fold probability for each


@contextmanager
def steady() -> Iterator[None]:
    """One thread a fit, so that results do not depend on the machine. Iteration limits are set on purpose."""
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def learn_fraud(ground: Groundwork, progress: Progress) -> tuple[Ensemble, Floats, float]:
    """The calibrated ensemble, its out-of-fold log-odds, and how far thinning had moved them."""
    bench, members, shift = ground.bench, ground.schema.spec.model.members, ground.shift
    with steady():
        fraud, log_odds = assemble(bench, choose_columns(bench, ground.fields, progress, members), members, progress)
    if bench.examples.weights is not None:  # fits temper the weights, and the fraud rate needs them in full
        shift = shift_to_rate(log_odds, bench.outcomes, ground.weights[bench.folds.judged])
    return replace(fraud, intercept=fraud.intercept + shift), log_odds + shift, shift


def train_model(ground: Groundwork, policy: Policy, progress: Progress) -> Trained:
    bench, rows = ground.bench, ground.bench.folds.judged
    fraud, log_odds, shift = learn_fraud(ground, progress)
    with steady():
        judged = Judged.by_cost(
            bench.outcomes, sigmoid(log_odds), ground.table.amounts[rows], ground.weights[rows], policy
        )
        _check_additivity(fraud, bench.examples.rows[:50])

        progress("Learning which alerts are false alarms")
        alerts = bench.examples.take(rows[judged.investigated])
        if bench.cluster is not None:
            alerts.rows[:, bench.cluster] = np.nan  # its number would tell an investigator nothing
        folds = bench.folds.within(rows[judged.investigated], alerts.outcomes)
        meta = learn_false_alarms(alerts, log_odds[judged.investigated], shift, folds, bench.seed)

    # The model keeps only the inputs that it reads; the score, which comes after them all, stays last.
    kept = np.array(sorted({*fraud.columns, *meta.ensemble.columns}))
    inputs = tuple(ground.inputs[column] for column in kept[:-1])
    accepted = rows[~judged.investigated]
    model = Model(
        ground.schema,
        inputs,
        _renumbered(fraud, kept),
        _renumbered(meta.ensemble, kept),
        meta.informative,
        ground.memory,
        usual_amount(ground.table.amounts[accepted], ground.weights[accepted]),
    )
    return Trained(model, kept[:-1], judged, judged.take(judged.investigated).take(meta.judged), sigmoid(meta.log_odds))


def _renumbered(ensemble: Ensemble, kept: Indexes) -> Ensemble:
    members = (replace(member, columns=np.searchsorted(kept, member.columns)) for member in ensemble.members)
    return replace(ensemble, members=tuple(members))


def _check_additivity(ensemble: Ensemble, rows: np.ndarray) -> None:
    if not np.allclose(ensemble.base + ensemble.explain(rows).sum(axis=1), ensemble.predict(rows), rtol=0, atol=1e-7):
        raise ModelError("the model's SHAP values do not add up to its scores, so it was not saved")
