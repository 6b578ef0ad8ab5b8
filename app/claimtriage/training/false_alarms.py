"""The false-positive meta-model: which of the out-of-fold alerts were false alarms?

It starts from the first model's own odds and learns only corrections, from every field and the score itself.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from sklearn.metrics import roc_auc_score

from claimtriage.arrays import Flags, Floats, sigmoid
from claimtriage.model.additive import Additive, Curve
from claimtriage.model.ensemble import Ensemble, Member
from claimtriage.model.learners.boosting import Growth, fit_lightgbm
from claimtriage.model.learners.examples import Examples
from claimtriage.training.calibration import losses
from claimtriage.training.folds import LEAST_TO_LEARN, Folds, side_by_side

GROWTH = Growth(depth=3, rounds=80, rate=0.08, l2=10)
INPUTS = 6
CONVINCING = 3.0  # standard errors; high, since folds that judge each other are not independent
LEAST_WEIGHT = 0.05
ALL_ODDS = np.array([-100.0, 100.0])


@dataclass(frozen=True)
class MetaModel:
    ensemble: Ensemble
    informative: bool
    judged: np.ndarray  # the alerts that it was measured on, and their out-of-fold log-odds of a false alarm
    log_odds: Floats


def learn_false_alarms(alerts: Examples, fraud_odds: Floats, shift: float, folds: Folds, seed: int) -> MetaModel:
    """`alerts` have 1 for fraud, and `shift` is how far thinning moved their log-odds. `folds` are over the alerts."""
    rows = np.column_stack([alerts.rows, fraud_odds])
    examples = Examples(rows, 1 - alerts.outcomes, np.append(alerts.levels, 0), alerts.weights)
    start = shift - fraud_odds
    usual = float(fraud_odds.mean()) if len(alerts) else 0.0
    plain = Additive(-usual, (Curve(ALL_ODDS, usual - ALL_ODDS, 0.0),))
    members = [Member("fraud_probability", 1.0, np.array([alerts.rows.shape[1]]), plain)]

    def correct(split: tuple[Flags, Flags]) -> Floats:
        member = _corrections(examples.take(split[0]), start[split[0]], seed, 1.0)
        return member.scorer.predict(examples.rows[split[1]][:, member.columns])

    judged = folds.judged
    corrections = np.concatenate([np.zeros(0), *side_by_side(correct, folds.splits)])
    weight, informative = _worth(examples.outcomes[judged], start[judged], corrections)
    if min(alerts.outcomes.sum(), examples.outcomes.sum()) >= LEAST_TO_LEARN:
        members.append(_corrections(examples, start, seed, weight))
    return MetaModel(Ensemble(0.0, tuple(members)), informative, judged, weight * corrections - fraud_odds[judged])


def _corrections(examples: Examples, start: Floats, seed: int, weight: float) -> Member:
    """Trees on the few inputs that trees on all of them lean on most."""
    reliance = np.abs(fit_lightgbm(examples, seed, GROWTH, start).explain(examples.rows[:5_000])).mean(axis=0)
    columns = np.sort(np.argsort(-reliance, kind="stable")[:INPUTS])
    return Member("lightgbm", weight, columns, fit_lightgbm(examples.only(columns), seed, GROWTH, start))


def _worth(false_alarm: Floats, start: Floats, corrections: Floats) -> tuple[float, bool]:
    """How much of the corrections to apply, and whether they beat the plain probability."""
    if len(np.unique(false_alarm)) < 2:
        return LEAST_WEIGHT, False
    weight = minimize_scalar(lambda w: losses(false_alarm, start + w * corrections).sum(), bounds=(LEAST_WEIGHT, 1.5)).x
    # A score test on the part of the corrections that is more than a shift or a stretch of the plain odds.
    chance = sigmoid(start)
    root, plain = np.sqrt(chance * (1 - chance)), np.column_stack([np.ones(len(start)), start])
    news = corrections - plain @ np.linalg.lstsq(plain * root[:, None], corrections * root)[0]
    evidence = news * (false_alarm - chance)
    convincing = evidence.sum() > CONVINCING * np.linalg.norm(evidence)
    ranks_better = roc_auc_score(false_alarm, start + weight * corrections) > roc_auc_score(false_alarm, start)
    return (float(weight), True) if convincing and ranks_better else (LEAST_WEIGHT, False)
