"""SHAP values as an investigator reads them: by the user's own fields, the largest first, each with a sentence."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from claimtriage.arrays import Floats, sigmoid
from claimtriage.features.inputs import Claims, FraudScore, Input, Remembered, words
from claimtriage.model.ensemble import Ensemble

REASONS = 5
PHRASES = 10_000  # kept, since most recur


class Reason(TypedDict):
    field: str
    value: str | float | None
    contribution: Annotated[float, Field(description="The field's SHAP value, in log-odds.")]
    text: str


class Explanation(TypedDict):
    probability: float
    reasons: list[Reason]
    base_log_odds: float
    other_log_odds: float


class Explainer:
    def __init__(self, ensemble: Ensemble, inputs: Sequence[Input | FraudScore], outcome: str) -> None:
        self._ensemble, self._columns = ensemble, np.array(ensemble.columns)
        self._inputs = used = [inputs[column] for column in ensemble.columns]
        self.fields = list(dict.fromkeys(source.field for source in used))
        self._to_fields = np.array([[source.field == field for field in self.fields] for source in used], np.float64)
        self._inputs_of = [np.flatnonzero(column).tolist() for column in self._to_fields.T]
        self._facts = lru_cache(PHRASES)(lambda at, encoded: words(used[at], encoded))
        self._effects = lru_cache(PHRASES)(lambda thousandths: effect(thousandths / 1000, outcome))

    def by_field(self, rows: Floats) -> Floats:
        return self._ensemble.explain(rows) @ self._to_fields

    def explain(self, claims: Claims, rows: Floats) -> tuple[Floats, list[Explanation]]:
        """Each claim's log-odds and its explanation."""
        by_input = self._ensemble.explain(rows)
        by_field, base = by_input @ self._to_fields, self._ensemble.base
        log_odds = base + by_field.sum(axis=1)
        # Rounded, so that the last bit of a sum cannot reorder the reasons between a batch and a lone claim.
        top = np.rint(np.abs(by_field) * -1e12).argsort(axis=1, kind="stable")[:, :REASONS]
        arrays = rows.take(self._columns, axis=1), by_input, by_field, top, sigmoid(log_odds)
        explanations: list[Explanation] = []
        for claim, row, shares, sizes, fields, probability in zip(claims, *(a.tolist() for a in arrays), strict=True):
            reasons: list[Reason] = []
            for field in fields:
                size, own = sizes[field], self._inputs_of[field]
                at = own[0] if len(own) == 1 else (max if size > 0 else min)(own, key=shares.__getitem__)
                source, encoded = self._inputs[at], row[at]
                fact = self._facts(at, encoded) if encoded == encoded else _unknown(source, claim)
                text = fact + self._effects(round(size * 1000))
                value = source.value(claim, encoded)
                reasons.append({"field": source.field, "value": value, "contribution": size, "text": text})
                sizes[field] = 0.0
            explanations.append(
                {"probability": probability, "reasons": reasons, "base_log_odds": base, "other_log_odds": sum(sizes)}
            )
        return log_odds, explanations


def _unknown(source: Input | FraudScore, claim: Mapping[str, object]) -> str:
    """A blank in the claim itself comes before any other cause, such as a party with no past."""
    blank = next((name for name in source.columns if claim.get(name) is None), None)
    if not blank or not isinstance(source, Remembered):
        return words(source, math.nan)
    return f"{blank} is unknown" if blank == source.field else f"Without {blank}, the past of {source.field} is unknown"


def effect(contribution: float, outcome: str) -> str:
    factor = math.exp(min(contribution, 20))
    if factor >= 2:
        times = f"{factor:.1f}" if factor < 99.95 else f"{float(f'{factor:.2g}'):,.0f}"
        return f", which multiplies the odds of {outcome} by {times}."
    if percent := min(99, round(abs(factor - 1) * 100)):
        return f", which {'raises' if factor > 1 else 'lowers'} the odds of {outcome} by {percent}%."
    return f", which hardly moves the odds of {outcome}."
