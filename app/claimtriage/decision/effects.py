"""What a trial of a policy comes to, and how two trials differ."""

import heapq
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from claimtriage.decision.costs import CostRule
from claimtriage.decision.rules import Decision
from claimtriage.decision.rulings import Basis
from claimtriage.decision.trials import Period, Trial, day_of

EXAMPLES = 10


class RuleEffect(TypedDict):
    name: str
    decision: Decision
    holds: Annotated[int, Field(description="Decisions of which its condition holds.")]
    decides: Annotated[int, Field(description="Of those, the ones that no other rule or open case came before.")]


class Effect(TypedDict):
    alerts: Annotated[int, Field(description="Decisions to investigate, apart from audits.")]
    alerts_a_day: float
    busiest_day: int
    by_basis: dict[Basis, int]
    turned_away: Annotated[int, Field(description="Alerts that there was no capacity for.")]
    audits: int
    audit_cost: float
    cases: Annotated[int, Field(description="Claims that get a case; none in observe mode.")]
    estimated_saving: Annotated[float, Field(description="By the model's probabilities, net of every investigation.")]
    verdict_saving: Annotated[float, Field(description="On the claims with a verdict of fraud or legitimate.")]
    frauds_caught: int
    rules: list[RuleEffect]


class Outcome(TypedDict):
    decision: Decision
    basis: Basis
    rule: str | None


class Changed(TypedDict):
    decision_id: str
    claim_id: str
    decided_at: datetime
    fraud_probability: float
    stake: Annotated[float, Field(description="What finding it fraudulent would save.")]
    verdict: str | None
    live: Outcome
    draft: Outcome


class Changes(TypedDict):
    to_investigate: int
    to_auto_accept: int
    largest: Annotated[list[Changed], Field(description="By stake.")]


def effect(trial: Trial, period: Period, costs: CostRule, verdicts: Mapping[str, str]) -> Effect:
    """A claim is investigated once however often it is sent, so it is valued once, at its latest revision."""
    stored, rulings, stakes = period.decisions, trial.rulings, costs.stakes(period.amounts)
    sent = [at for at, ruling in enumerate(rulings) if ruling.decision == "investigate"]
    alerts = [at for at in sent if rulings[at].basis != "audit"]
    worked = {stored[at].claim_id: at for at in sent}
    judged = [at for claim_id, at in worked.items() if claim_id in verdicts]
    caught = [at for at in judged if verdicts[stored[at].claim_id] == "fraud"]
    deciding = Counter(rule for rule, ruling in zip(trial.rules, rulings, strict=True) if ruling.basis == "rule")
    return Effect(
        alerts=len(alerts),
        alerts_a_day=len(alerts) / max(days_with_decisions(period), 1),
        busiest_day=max(Counter(day_of(stored[at].at) for at in alerts).values(), default=0),
        by_basis=dict(Counter(rulings[at].basis for at in alerts)),
        turned_away=sum(ruling.basis == "capacity" for ruling in rulings),
        audits=len(sent) - len(alerts),
        audit_cost=(len(sent) - len(alerts)) * costs.investigation,
        cases=sum(rulings[at].chance > 0 for at in worked.values()),
        estimated_saving=float(costs.expected_savings(period.probabilities, stakes)[list(worked.values())].sum()),
        verdict_saving=float(stakes[caught].sum()) - len(judged) * costs.investigation,
        frauds_caught=len(caught),
        rules=[
            RuleEffect(name=rule.name, decision=rule.decision, holds=len(positions), decides=deciding[rule])
            for rule, positions in trial.holding.items()
        ],
    )


def changes(live: Trial, draft: Trial, period: Period, costs: CostRule, verdicts: Mapping[str, str]) -> Changes:
    stored, stakes = period.decisions, costs.stakes(period.amounts).tolist()
    changed = [at for at, ruling in enumerate(draft.rulings) if ruling.decision != live.rulings[at].decision]
    accepted = sum(draft.rulings[at].decision == "auto_accept" for at in changed)
    largest = [
        Changed(
            decision_id=stored[at].decision_id,
            claim_id=stored[at].claim_id,
            decided_at=stored[at].at,
            fraud_probability=stored[at].probability,
            stake=stakes[at],
            verdict=verdicts.get(stored[at].claim_id),
            live=_outcome(live, at),
            draft=_outcome(draft, at),
        )
        for at in heapq.nlargest(EXAMPLES, changed, stakes.__getitem__)
    ]
    return Changes(to_investigate=len(changed) - accepted, to_auto_accept=accepted, largest=largest)


def days_with_decisions(period: Period) -> int:
    return len({one.at.date() for one in period.decisions})


def _outcome(trial: Trial, at: int) -> Outcome:
    (decision, basis, _), rule = trial.rulings[at], trial.rules[at]
    return Outcome(decision=decision, basis=basis, rule=rule.name if rule and basis == "rule" else None)
