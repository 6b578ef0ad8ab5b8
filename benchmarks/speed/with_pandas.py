"""`claimtriage score` as a pandas user would write it: pandas reads, encodes and writes, and shap explains the trees.

Usage: python with_pandas.py MODEL_FOLDER FILE OUT

It is spared some of the job: it checks no input, gives no warnings or signals, and knows no history, rules or cases.
It borrows the model's parameters and wording, and asks for each distinct phrase only once.
"""

import json
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shap

from claimtriage.arrays import Floats, sigmoid
from claimtriage.claims.values import DAY, Kind
from claimtriage.features.inputs import FraudScore, Gap, Input, Number, words
from claimtriage.model import bundle
from claimtriage.model.ensemble import Ensemble, Member
from claimtriage.model.model import Model
from claimtriage.model.reasons import REASONS, effect
from claimtriage.model.trees import Trees

CHUNK = 50_000


def encode(source: Input, claims: pd.DataFrame) -> Floats:
    if isinstance(source, Number):
        return claims[source.field].to_numpy(float)
    if isinstance(source, Gap):
        return ((claims[source.field] - claims[source.since]) / DAY).to_numpy(float)
    fields = claims[list(source.columns)]
    codes = np.array(source.encode(records(fields.drop_duplicates())), float)  # type: ignore[union-attr]
    return codes[fields.groupby(list(source.columns), sort=False, dropna=False).ngroup()]


def records(claims: pd.DataFrame) -> list[dict[str, Any]]:
    columns = [claims[name].to_numpy(object, na_value=None).tolist() for name in claims]
    names = claims.columns.tolist()
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def tree_explainer(scorer: Trees) -> Any:
    trees = [
        {
            "children_left": tree.left,
            "children_right": tree.right,
            "children_default": tree.left,
            "features": tree.column,
            "thresholds": tree.threshold,
            "values": tree.value[:, None].copy(),
            "node_sample_weight": tree.cover.copy(),
        }
        for tree in scorer.trees
    ]
    return shap.TreeExplainer({"trees": trees})


class Reasons:
    def __init__(self, ensemble: Ensemble, inputs: Sequence[Input | FraudScore], outcome: str) -> None:
        self.ensemble, self.inputs = ensemble, inputs
        self.explainers = {m.name: tree_explainer(m.scorer) for m in ensemble.members if isinstance(m.scorer, Trees)}
        self.fact = cache(lambda column, encoded: words(inputs[column], np.nan if encoded is None else encoded))
        self.effect = cache(lambda thousandths: effect(thousandths / 1000, outcome))

    def shap_values(self, member: Member, rows: Floats) -> Floats:
        if isinstance(member.scorer, Trees):
            return self.explainers[member.name].shap_values(member.scorer.coding(rows), check_additivity=False)
        return member.scorer.explain(rows)  # a linear member's are its centred terms

    def explain(self, claims: pd.DataFrame, rows: Floats) -> tuple[Floats, list[list[dict[str, Any]]], Floats]:
        """The log-odds, the reasons, and the log-odds that the reasons leave."""
        by_input = np.zeros(rows.shape)
        for member in self.ensemble.members:
            by_input[:, member.columns] += member.weight * self.shap_values(member, rows[:, member.columns])
        fields: dict[str, list[int]] = {}
        for column in self.ensemble.columns:
            fields.setdefault(self.inputs[column].field, []).append(column)
        by_field = np.column_stack([by_input[:, own].sum(axis=1) for own in fields.values()])
        # A field's sentence is that of the input which moves it furthest.
        leading = np.column_stack(
            [
                np.take(own, (by_input[:, own] * np.where(by_field[:, [at]] > 0, 1, -1)).argmax(axis=1))
                for at, own in enumerate(fields.values())
            ]
        )
        top = np.argsort(-np.abs(by_field).round(12), axis=1, kind="stable")[:, :REASONS]
        sizes, columns = (np.take_along_axis(values, top, 1) for values in (by_field, leading))
        picked = columns.tolist(), np.take_along_axis(rows, columns, 1).tolist(), sizes.tolist()
        shown = records(claims[[name for name in claims if name in fields] or claims.columns[:1]])
        reasons = [
            [
                {
                    "field": self.inputs[column].field,
                    "value": self.inputs[column].value(claim, encoded),
                    "contribution": size,
                    "text": self.fact(column, encoded if encoded == encoded else None)
                    + self.effect(round(size * 1000)),
                }
                for column, encoded, size in zip(*own, strict=True)
            ]
            for claim, *own in zip(shown, *picked, strict=True)
        ]
        total = by_field.sum(axis=1)
        return self.ensemble.base + total, reasons, total - sizes.sum(axis=1)


def score(model: Model, fraud: Reasons, false_alarm: Reasons, claims: pd.DataFrame) -> pd.DataFrame:
    roles, costs = model.schema.spec.columns, model.schema.spec.costs
    rows = np.column_stack([encode(source, claims) for source in model.inputs])
    log_odds, reasons, other = fraud.explain(claims, rows)
    probability = sigmoid(log_odds)
    stake = claims[roles.amount].to_numpy(float) if roles.amount else np.full(len(claims), costs.average_claim)
    threshold = np.minimum(1, costs.investigation / stake)
    alert = probability > threshold

    doubt, doubts, rest = false_alarm.explain(claims[alert], np.column_stack([rows, log_odds])[alert])
    chance = sigmoid(doubt)
    saving = (1 - chance) * stake[alert] - costs.investigation
    fixed = {"base_log_odds": false_alarm.ensemble.base, "informative": model.informative}
    opinions = np.full(len(claims), None)
    opinions[alert] = [
        json.dumps({"probability": p, "reasons": why, "other_log_odds": left, "expected_saving": worth} | fixed)
        for p, why, left, worth in zip(chance.tolist(), doubts, rest.tolist(), saving.tolist(), strict=True)
    ]
    return pd.DataFrame(
        {
            "claim_id": claims[roles.id[0]],
            "fraud_probability": probability,
            "decision": np.where(alert, "investigate", "auto_accept"),
            "threshold": threshold,
            "expected_saving": probability * stake - costs.investigation,
            "reasons": [json.dumps(own) for own in reasons],
            "base_log_odds": fraud.ensemble.base,
            "other_log_odds": other,
            "false_positive": opinions,
        }
    )


def main(folder: Path, file: Path, out: Path) -> None:
    files = bundle.read_folder(folder)
    model = bundle.unpack(files, bundle.checksum(files[bundle.MANIFEST]))
    fraud = Reasons(model.fraud, model.inputs, "fraud")
    false_alarm = Reasons(model.false_alarm, (*model.inputs, FraudScore("fraud_probability")), "a false alarm")
    roles = model.schema.spec.columns
    needed = {*roles.id, roles.amount, *(name for source in model.inputs for name in source.columns)}
    kinds = {column.name: column.kind for column in model.schema.columns if column.name in needed}
    types = {name: float if kind is Kind.NUMBER else str for name, kind in kinds.items()}
    chunks = pd.read_csv(file, usecols=list(types), dtype=types, keep_default_na=False, na_values=[""], chunksize=CHUNK)
    for number, claims in enumerate(chunks):
        for name in (name for name, kind in kinds.items() if kind is Kind.DATE):
            claims[name] = (pd.to_datetime(claims[name]) - pd.Timestamp(0)).dt.total_seconds()
        score(model, fraud, false_alarm, claims).to_csv(
            out, mode="a" if number else "w", header=not number, index=False
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
