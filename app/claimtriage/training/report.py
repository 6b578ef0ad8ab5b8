"""What training found, as it is printed and kept with the version."""

from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.labels import Outcomes
from claimtriage.claims.values import DAY, Kind, show
from claimtriage.decision.costs import CostRule
from claimtriage.decision.policy import Policy
from claimtriage.model.sampled import Sampled
from claimtriage.training.challenge import Challenge
from claimtriage.training.evaluation import Worth, measure, ranking
from claimtriage.training.findings import Findings, find
from claimtriage.training.folds import Method
from claimtriage.training.groundwork import Groundwork
from claimtriage.training.leaks import find_cautions
from claimtriage.training.pipeline import Trained, steady

SAMPLE, SLOW_SAMPLE = 2_000, 300  # claims to explain; estimated SHAP values take up to milliseconds each
VALIDATION = {
    "forward": "forward in time: {} times, a model learned from earlier claims and was judged on the next ones",
    "leave_one_period_out": "by leaving one period out ({} folds), as there are too few to go forward in time",
    "stratified": "by {} stratified folds, since the table has no usable time. Later claims may well do worse",
}


@dataclass(frozen=True)
class Data:
    source: str
    claims: int
    frauds: int
    legitimate: int
    unlabelled: int
    first: str | None
    last: str | None
    unreadable_cells: dict[str, int]
    unlisted_labels: dict[str, int]
    faded: int = 0  # of the frauds and legitimate claims, those that retraining left out as old


@dataclass(frozen=True)
class FalseAlarms:
    informative: bool
    releases: bool
    alerts: int  # that it was measured on
    roc_auc: float | None
    plain_roc_auc: float | None
    spared: int  # what releasing does to those alerts
    frauds_lost: int
    release_savings: float


@dataclass(frozen=True)
class Summary:
    data: Data
    policy: CostRule  # and no more of it: watch lists name people
    validation: Method
    folds: int
    validated: str  # the two above, in words
    worth: Worth
    period: str
    alerts_a_period: float
    members: dict[str, float]  # each one's share of the spread in scores
    fields_used: dict[str, float]  # mean size of the SHAP value, largest first
    fields_also_read: list[str]  # by an input that is reported under another name, such as a gap between dates
    fields_dropped: list[str]
    leaks: dict[str, str]
    cautions: list[str]
    false_positive: FalseAlarms


@dataclass(frozen=True)
class Report(Summary):
    findings: Findings
    challenge: Challenge | None = None  # of a retrained version


REPORT = TypeAdapter(Report)


@steady()
def write_report(
    source: str, history: ClaimTable, outcomes: Outcomes, ground: Groundwork, trained: Trained, policy: Policy
) -> Report:
    model, worth, folds = trained.model, measure(trained.judged), ground.bench.folds
    slow = any(isinstance(member.scorer, Sampled) for member in model.fraud.members)
    sample = _spread_evenly(ground.weights, SLOW_SAMPLE if slow else SAMPLE)
    rows = ground.bench.examples.rows[sample][:, trained.columns]
    sizes = np.abs(model.fraud_explainer.by_field(rows)).mean(axis=0)
    used = dict(sorted(zip(model.fraud_explainer.fields, sizes.tolist(), strict=True), key=lambda item: -item[1]))
    spreads = {m.name: m.weight * float(m.scorer.predict(rows[:, m.columns]).std()) for m in model.fraud.members}
    period, periods = _periods(ground.table.take(folds.judged), worth.claims)
    candidates = (*ground.schema.profiles, *ground.schema.spec.derived)
    accounted_for = {*used, *model.used, *ground.leaks, None if history.dated else history.spec.columns.time}
    return Report(
        data=_data(source, history, outcomes),
        policy=policy,
        validation=folds.method,
        folds=len(folds.splits),
        validated=VALIDATION[folds.method].format(len(folds.splits)),
        worth=worth,
        period=period,
        alerts_a_period=worth.investigated / periods,
        members={name: spread / (sum(spreads.values()) or 1) for name, spread in spreads.items()},
        fields_used=used,
        fields_also_read=[name for name in model.used if name not in used],
        fields_dropped=[name for name in candidates if name not in accounted_for],
        leaks=ground.leaks,
        cautions=find_cautions(history, ground.leaks, worth.roc_auc),
        false_positive=_false_alarms(trained, policy),
        findings=find(ground, trained, policy, sample),
    )


def _spread_evenly(weights: Floats, most: int) -> Indexes:
    """Rows in proportion to the claims that they stand for."""
    size = min(most, len(weights))
    return np.searchsorted(np.cumsum(weights), (np.arange(size) + 0.5) * weights.sum() / size)


def _data(source: str, history: ClaimTable, outcomes: Outcomes) -> Data:
    times, kind = history.times[np.isfinite(history.times)], Kind.DATE if history.dated else Kind.NUMBER
    first, last = (str(show(kind, float(end(times)))) if len(times) else None for end in (np.min, np.max))
    frauds, legitimate = (int((outcomes.examples == outcome).sum()) for outcome in (1, 0))
    counts = len(history), frauds, legitimate, len(history) - frauds - legitimate
    return Data(source, *counts, first, last, history.unreadable, outcomes.unlisted)


def _periods(judged: ClaimTable, claims: int) -> tuple[str, float]:
    """The period to count alerts by, and how many of them the judged claims span."""
    times = judged.times[np.isfinite(judged.times)]
    if not len(times):
        return "1,000 claims", claims / 1_000
    if not judged.dated:
        return str(judged.spec.columns.time), len(np.unique(times))
    days = float(times.max() // DAY - times.min() // DAY + 1)
    return ("month", days / 30.44) if days > 90 else ("day", days)


def _false_alarms(trained: Trained, policy: Policy) -> FalseAlarms:
    alerts = trained.alerts
    _, released = policy.reconsider(trained.false_alarm, alerts.stakes)
    return FalseAlarms(
        informative=trained.model.informative,
        releases=trained.model.releases,
        alerts=round(alerts.weights.sum()),
        roc_auc=ranking(1 - alerts.fraud, trained.false_alarm, alerts.weights),
        plain_roc_auc=ranking(1 - alerts.fraud, 1 - alerts.probability, alerts.weights),
        spared=round(alerts.weights[released].sum()),
        frauds_lost=round((alerts.fraud * alerts.weights)[released].sum()),
        release_savings=float(0 - alerts.gains[released].sum()),
    )
