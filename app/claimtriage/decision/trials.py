"""Stored decisions made again under some policy, in the batches and the order in which they first were."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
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

_NOTHING = np.zeros(0)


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
    sizes: Floats  # for the audit draw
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
    tally = Tally(policy.capacity, period.earlier_counts, period.earlier_worths)
    held: set[str] = set()
    rulings: list[Ruling] = []
    applied = 0
    for first, size, known in _batches(period, rationed=policy.capacity is not None):
        for event in period.events[applied:known]:
            (held.add if event.holds else held.discard)(event.claim_id)
        applied = known
        rationing = Rationing(secret, partial(tally.admit, day_of(first.at), _NOTHING if first.in_file else None))
        rulings += rule_on(policy, facts[len(rulings) : len(rulings) + size], held, rationing)
    return Trial(rulings, rules, holding)


def day_of(moment: datetime) -> int:
    return int(moment.timestamp() // DAY)


def _batches(period: Period, rationed: bool) -> Iterator[tuple[Stored, int, int]]:
    """Each batch's first decision, its size, and how many events came before it.

    A batch's decisions share their time. A file's chunks knew what was coming, so they count as one batch. With no
    capacity it does not matter where batches ended, and all that lies between two events is decided at once.
    """
    times = [event.at for event in period.events]

    def batch(one: Stored) -> object:
        if not rationed:
            return bisect_right(times, one.at)
        return one.at.date() if one.in_file else one.at

    for _, (first, *others) in groupby(period.decisions, batch):
        yield first, 1 + len(others), bisect_right(times, first.at)


def _facts(policy: Policy, period: Period, rules: Sequence[Rule | None]) -> list[Facts]:
    stored, stakes = period.decisions, policy.stakes(period.amounts)
    savings = policy.expected_savings(period.probabilities, stakes).tolist()
    alerts = (period.probabilities > policy.thresholds(stakes)).tolist()
    released = policy.reconsider(np.array([one.false_alarm for one in stored]), stakes)[1].tolist()
    return [
        Facts(one.claim_id, saving, alert, alert and needless, one.unfamiliar, one.copy, rule, size)
        for one, saving, alert, needless, rule, size in zip(
            stored, savings, alerts, released, rules, period.sizes.tolist(), strict=True
        )
    ]
