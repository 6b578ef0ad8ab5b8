"""Rules that force a decision, in the same safe expressions as derived fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from claimtriage.claims.expressions import WatchList
from claimtriage.claims.schema import Claim, Schema
from claimtriage.claims.values import Column, Kind, Value, fold
from claimtriage.decision.conditions import Condition

Decision = Literal["auto_accept", "investigate"]
PROBABILITY = "fraud_probability"


@dataclass(frozen=True)
class Rule:
    name: str
    when: str
    decision: Decision = "investigate"


class RuleBook:
    """A policy's rules as one model's schema reads them. One that it cannot read is in `faults`, and never applies."""

    def __init__(self, rules: Sequence[Rule], lists: Mapping[str, Sequence[str]], schema: Schema) -> None:
        folded = {name: WatchList(frozenset(map(fold, values))) for name, values in lists.items()}
        names = schema.by_any_name | {PROBABILITY: Column(PROBABILITY, Kind.NUMBER)}
        example = {name: schema.profiles[c.name].typical for name, c in names.items() if c.name in schema.profiles}
        self._rules: list[tuple[Rule, Condition]] = []
        self._read: dict[str, str] = {}  # from a name in a rule to its column's own
        self.faults: dict[str, str] = {}
        for rule in sorted(rules, key=lambda rule: rule.decision != "investigate"):
            try:
                condition = Condition(rule.when, names, folded, example)
                if barred := [name for name in condition.columns if names[name].name in schema.spec.columns.protected]:
                    raise ValueError(f"{barred[0]!r} is protected, so it may not decide a claim")
            except ValueError as error:
                self.faults[rule.name] = str(error)
            else:
                self._rules.append((rule, condition))
                self._read |= {name: names[name].name for name in condition.columns if name != PROBABILITY}

    @property
    def columns(self) -> set[str]:
        """The table's columns that the rules read."""
        return set(self._read.values())

    def match(self, claims: Sequence[Claim], probabilities: Sequence[float]) -> list[Rule | None]:
        """Each claim's first rule that holds. Those that investigate come before those that accept."""
        return first_rules(self.holding(claims, probabilities), len(claims))

    def holding(self, claims: Sequence[Claim], probabilities: Sequence[float]) -> dict[Rule, list[int]]:
        """The positions of the claims that each rule holds of, in the rules' order of precedence."""
        values: dict[str, Sequence[Value]] = {PROBABILITY: probabilities}
        for name, column in self._read.items():
            values[name] = [claim.get(column) for claim in claims]
        found = {}
        for rule, condition in self._rules:
            positions = [at for at, holds in enumerate(condition.holds(values, len(claims))) if holds]
            # `make != "Ford"` holds of an unknown make, and what is unknown must not accept a claim.
            for name in condition.columns if rule.decision == "auto_accept" else ():
                positions = [at for at in positions if values[name][at] is not None]
            found[rule] = positions
        return found


def first_rules(holding: Mapping[Rule, Sequence[int]], count: int) -> list[Rule | None]:
    matched: list[Rule | None] = [None] * count
    for rule, positions in holding.items():
        for at in positions:
            matched[at] = matched[at] or rule
    return matched
