"""From claims to replies: encode, predict and explain, decide. It records nothing."""

from collections.abc import Sequence
from itertools import compress
from typing import Annotated, NamedTuple, NotRequired

import numpy as np
import orjson
from pydantic import Field
from typing_extensions import TypedDict

from claimtriage.arrays import Floats, sigmoid
from claimtriage.claims.schema import Claim
from claimtriage.decision.audits import audit_sizes
from claimtriage.decision.rules import Decision
from claimtriage.decision.rulings import Basis, Facts, Rationing, rule_on
from claimtriage.features.encoding import encode
from claimtriage.features.history.duplicates import SimilarClaim
from claimtriage.features.history.memory import Past, Signal
from claimtriage.model.reasons import Explanation, Reason
from claimtriage.service.deployment import Live


class FalsePositive(Explanation):
    informative: Annotated[bool, Field(description="Whether this model beat fraud_probability on later claims.")]
    expected_saving: Annotated[float, Field(description="The expected saving, revised by this probability.")]


class Assessment(TypedDict):
    claim_id: str
    model_version: str
    policy_version: str
    fraud_probability: float
    threshold: float
    expected_saving: float
    decision: Decision
    basis: Basis
    rule: NotRequired[Annotated[str | None, Field(description="With basis `rule`, its name.")]]
    observed: NotRequired[Annotated[bool, Field(description="True in observe mode: no case opens for it.")]]
    reasons: list[Reason]
    base_log_odds: float
    other_log_odds: float
    false_positive: FalsePositive | None
    similar_claims: list[SimilarClaim]
    signals: list[Signal]
    warnings: list[str]


class Reply(Assessment):
    decision_id: str
    revision: int


class Assessed(NamedTuple):
    assessments: list[Assessment]
    inputs: Floats
    stakes: Floats
    chances: list[float]  # of being sent to investigation


class Decided(NamedTuple):
    """A decision on its way into the store."""

    sequence: int
    decision_id: str
    claim: Claim
    assessment: Assessment


def as_json(value: object) -> bytes:
    """A reply or a part of one. NaN becomes null."""
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)


def assess(
    live: Live,
    ids: Sequence[str],
    claims: Sequence[Claim],
    held: set[str],
    past: Past | None = None,
    rationing: Rationing | None = None,
) -> Assessed:
    """Judge claims in order, and add those whose cases open to `held`. Without `rationing`: no audit, no capacity."""
    model, policy, amount = live.model, live.policy, live.model.schema.spec.columns.amount or ""
    rows = encode(model.inputs, claims, past.inputs if past else None)
    past = past or Past()
    log_odds, explanations = model.fraud_explainer.explain(claims, rows)
    probabilities = sigmoid(log_odds)
    amounts = np.array([claim.get(amount) for claim in claims], np.float64)
    stakes, sizes = policy.stakes(amounts), audit_sizes(amounts, model.usual_amount).tolist()
    thresholds = policy.thresholds(stakes)

    alerts = np.flatnonzero(probabilities > thresholds).tolist()
    false_positives: dict[int, FalsePositive] = {}
    released: set[int] = set()
    if alerts:
        opinions = model.second_opinions([claims[at] for at in alerts], rows[alerts], log_odds[alerts])
        revised, needless = policy.reconsider(np.array([one["probability"] for one in opinions]), stakes[alerts])
        released.update(compress(alerts, needless) if model.releases else ())
        for at, opinion, saving in zip(alerts, opinions, revised.tolist(), strict=True):
            false_positives[at] = {**opinion, "informative": model.informative, "expected_saving": saving}

    savings = policy.expected_savings(probabilities, stakes).tolist()
    unknowns = [model.schema.unknowns(claim, model.used) for claim in claims]
    rules = live.rules.match(claims, probabilities.tolist())
    facts = [
        Facts(
            ids[at],
            savings[at],
            at in false_positives,
            at in released,
            bool(unknown) and model.is_unfamiliar(claims[at], unknown),
            at in past.copies,
            rules[at],
            sizes[at],
        )
        for at, unknown in enumerate(unknowns)
    ]
    rulings = rule_on(policy, facts, held, rationing)

    assessments: list[Assessment] = []
    model_version, policy_version = str(live.model_version), str(live.policy_version)
    for at, threshold in enumerate(thresholds.tolist()):
        explanation, ruling, rule = explanations[at], rulings[at], rules[at]
        assessment: Assessment = {
            "claim_id": ids[at],
            "model_version": model_version,
            "policy_version": policy_version,
            "fraud_probability": explanation["probability"],
            "threshold": threshold,
            "expected_saving": savings[at],
            "decision": ruling.decision,
            "basis": ruling.basis,
            "rule": rule.name if rule and ruling.basis == "rule" else None,
            "reasons": explanation["reasons"],
            "base_log_odds": explanation["base_log_odds"],
            "other_log_odds": explanation["other_log_odds"],
            "false_positive": false_positives.get(at),
            "similar_claims": past.similar.get(at, []),
            "signals": past.signals.get(at, []),
            "warnings": [f"{name} {cause}, so it counts as unknown" for name, cause in unknowns[at].items()],
        }
        if policy.observe:
            assessment["observed"] = True
        if amount and amount not in claims[at]:
            assessment["warnings"].append(
                f"{amount} was not sent, so the average claim of {policy.average_claim:,.2f} set the threshold"
            )
        assessments.append(assessment)
    return Assessed(assessments, rows, stakes, [ruling.chance for ruling in rulings])
