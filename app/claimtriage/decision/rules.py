"""Rules that force a decision, in the same safe expressions as derived fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from claimtriage.claims.expressions import Expression
from claimtriage.claims.schema import Claim, Schema
from claimtriage.claims.values import Column, Kind, fold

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
        self._lists = {name: frozenset(map(fold, values)) for name, values in lists.items()}
        self._columns = {old: schema.by_name[new] for old, new in schema.spec.aliases.items()} | schema.by_name
        self._protected = schema.spec.columns.protected
        self._example = {name: profile.typical for name, profile in schema.profiles.items()}
        self._rules: list[tuple[Rule, Expression]] = []
        self.faults: dict[str, str] = {}
        for rule in sorted(rules, key=lambda rule: rule.decision != "investigate"):
            try:
                self._rules.append((rule, self._compile(rule.when)))
            except ValueError as error:
                self.faults[rule.name] = str(error)

    def match(self, claims: Sequence[Claim], probabilities: Sequence[float]) -> list[Rule | None]:
        """Each claim's first rule that holds. Those that investigate come before those that accept."""
        matched: list[Rule | None] = [None] * len(claims)
        for rule, expression in self._rules:
            facts = [self._facts(expression, *pair) for pair in zip(claims, probabilities, strict=True)]
            for at, holds in enumerate(expression.evaluate(facts)):
                # `make != "Ford"` holds of an unknown make, and what is unknown must not accept a claim.
                if holds and not matched[at] and (rule.decision == "investigate" or None not in facts[at].values()):
                    matched[at] = rule
        return matched

    def _compile(self, text: str) -> Expression:
        extras = {name: Column(name, Kind.NUMBER) for name in (PROBABILITY, *self._lists)}
        expression = Expression.of(text, extras | self._columns)
        for name in expression.columns:
            if name in self._lists and name in self._columns:
                raise ValueError(f"{name!r} is both a list and a column; rename the list")
            if name in self._columns and self._columns[name].name in self._protected:
                raise ValueError(f"{name!r} is protected, so it may not decide a claim")
        expression.check(self._facts(expression, self._example, 0.5))
        return expression

    def _facts(self, expression: Expression, claim: Claim, probability: float) -> dict[str, Any]:
        return {
            name: claim.get(self._columns[name].name) if name in self._columns else self._lists.get(name, probability)
            for name in expression.columns
        }
