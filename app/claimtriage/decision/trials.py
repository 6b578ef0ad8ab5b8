"""Stored decisions made again under some policy, in the batches and the order in which they first were."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim
from claimtriage.claims.values import DAY
from claimtriage.decision.capacity import Tally
from claimtriage.decision.policy import Policy
from claimtriage.decision.rules import Rule, RuleBook, first_rules
from claimtriage.decision.rulings import Facts, Rationing, Ruling, rule_on


class Stored(NamedTuple):
    """A decision, and what went into it apart from the policy."""

    at: datetime
    sequence: int
    decision_id: str
    claim_id: str
    revision: int
    in_file: bool
    outcome: tuple[str, str]  # the decision and its basis
    probability: float
    claim: Claim  # only the amount, and what rules read
    false_alarm: float  # NaN where the false-positive model could not release it
    unfamiliar: bool
    copy: bool


class CaseEvent(NamedTuple):
    """A verdict, a referral, or an alert from before the period."""

    at: datetime
    claim_id: str
    holds: bool  # whether the claim may not be auto-accepted from then on


@dataclass(frozen=True)
class Period:
    decisions: list[Stored]  # in order, from the start of a day
    events: list[CaseEvent]  # in order
    amounts: Floats
    probabilities: Floats
    earlier_counts: dict[int, int]  # of alerts, on the days before
    earlier_worths: list[float]


class Trial(NamedTuple):
    rulings: list[Ruling]
    rules: list[Rule | None]  # the first that holds of each claim
    holding: dict[Rule, list[int]]


def run_trial(policy: Policy, book: RuleBook, secret: bytes, period: Period) -> Trial:
    stored = period.decisions
    holding = book.holding([one.claim for one in stored], period.probabilities.tolist())
    rules = first_rules(holding, len(stored))
    facts = _facts(policy, period, rules)
    tally, events = Tally(policy.capacity, period.earlier_counts, period.earlier_worths), deque(period.events)
    held: set[str] = set()
    rulings: list[Ruling] = []
    for (day, moment), batch in groupby(stored, _batch):
        first, *others = batch
        while events and events[0].at <= first.at:
            event = events.popleft()
            (held.add if event.holds else held.discard)(event.claim_id)
        rationing = Rationing(secret, partial(tally.admit, day, None if moment else np.zeros(0)))
        rulings += rule_on(policy, facts[len(rulings) : len(rulings) + 1 + len(others)], held, rationing)
    return Trial(rulings, rules, holding)


def day_of(moment: datetime) -> int:
    return int(moment.timestamp() // DAY)


def _batch(one: Stored) -> tuple[int, datetime | None]:
    """A batch's decisions share their time. A file's chunks knew what was coming, so they count as one batch."""
    return day_of(one.at), None if one.in_file else one.at


def _facts(policy: Policy, period: Period, rules: Sequence[Rule | None]) -> list[Facts]:
    stored, stakes = period.decisions, policy.stakes(period.amounts)
    savings = policy.expected_savings(period.probabilities, stakes).tolist()
    alerts = (period.probabilities > policy.thresholds(stakes)).tolist()
    released = policy.reconsider(np.array([one.false_alarm for one in stored]), stakes)[1].tolist()
    return [
        Facts(one.claim_id, saving, alert, alert and needless, one.unfamiliar, one.copy, rule)
        for one, saving, alert, needless, rule in zip(stored, savings, alerts, released, rules, strict=True)
    ]
