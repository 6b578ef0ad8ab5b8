"""From what is known of claims to their decisions: the cost rule, and what overrides it in which order."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.decision.audits import audit_chance, lot
from claimtriage.decision.policy import Policy
from claimtriage.decision.rules import Decision, Rule

Basis = Literal["cost", "case", "unfamiliar", "duplicate", "rule", "audit", "capacity", "false_positive"]


class Facts(NamedTuple):
    claim_id: str
    expected_saving: float
    alert: bool  # the probability is above the cost threshold
    released: bool = False  # the false-positive model overrules the alert
    unfamiliar: bool = False
    copy: bool = False
    rule: Rule | None = None
    size: float = 1.0  # for the audit draw


class Ruling(NamedTuple):
    decision: Decision
    basis: Basis
    chance: float  # that a claim with these facts is sent to investigation


class Rationing(NamedTuple):
    """What hands out investigators' time. Only decisions that are recorded draw on it."""

    secret: bytes  # for the audit draw
    admit: Callable[[Floats], Flags]  # which alerts there is room for, by their worth; see `capacity.Room`


def decide(facts: Facts, held: bool) -> tuple[Decision, Basis]:
    """Before capacity and audits. `held`: the claim's case is open, or a fraud verdict stands."""
    if facts.rule and not (held and facts.rule.decision == "auto_accept"):
        return facts.rule.decision, "rule"
    if facts.copy:
        return "investigate", "duplicate"
    if facts.unfamiliar:
        return "investigate", "unfamiliar"
    if facts.alert and (held or not facts.released):
        return "investigate", "cost"
    if held:
        return "investigate", "case"
    return "auto_accept", "false_positive" if facts.alert else "cost"


def drawn(policy: Policy, secret: bytes, sized: Iterable[tuple[str, float]]) -> list[bool]:
    """For each claim's id and size, whether it is audited if it would be accepted."""
    share = 0.0 if policy.observe else policy.audit_share
    return [share > 0 and lot(secret, claim_id) < audit_chance(share, size) for claim_id, size in sized]


def worth(decision: Decision, basis: Basis, expected_saving: float, audited: bool) -> float:
    """Of what `decide` says, as `capacity.Room` counts it. NaN if it takes no room."""
    if decision == "investigate" and basis != "case":
        return expected_saving if basis == "cost" else math.inf
    return math.inf if audited and basis not in ("rule", "case") else math.nan


def rule_on(policy: Policy, claims: Sequence[Facts], held: set[str], rationing: Rationing | None) -> list[Ruling]:
    """Decide claims in order, and add those whose cases open to `held`."""
    share = policy.audit_share if rationing and not policy.observe else 0.0
    audited = drawn(policy, rationing.secret, ((facts.claim_id, facts.size) for facts in claims)) if rationing else []
    crowded_out = _crowded_out(claims, held, audited, rationing) if rationing else ()
    rulings = []
    for at, facts in enumerate(claims):
        decision, basis = decide(facts, facts.claim_id in held)
        if at in crowded_out and facts.claim_id not in held:
            decision, basis = "auto_accept", "capacity"
        chance = float(decision == "investigate" and not policy.observe)
        if share and decision == "auto_accept" and basis != "rule":
            chance = audit_chance(share, facts.size)
            if audited[at]:
                decision, basis = "investigate", "audit"
        if decision == "investigate" and not policy.observe:
            held.add(facts.claim_id)
        rulings.append(Ruling(decision, basis, chance))
    return rulings


def _crowded_out(claims: Sequence[Facts], held: set[str], audited: list[bool], rationing: Rationing) -> set[int]:
    worths: dict[int, float] = {}
    for at, facts in enumerate(claims):
        if facts.claim_id not in held:
            decision, basis = decide(facts, held=False)
            if not math.isnan(value := worth(decision, basis, facts.expected_saving, audited[at])):
                worths[at] = value
    if not worths:
        return set()
    admitted = rationing.admit(np.array(list(worths.values()))).tolist()
    return {at for at, has_room in zip(worths, admitted, strict=True) if not has_room}
