"""A file of verdicts, read into what /feedback would have been sent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import polars as pl
from pydantic import ValidationError

from claimtriage.claims.aliases import read_renamed
from claimtriage.claims.columns import describe, read_cells, read_text
from claimtriage.claims.formats import Formats
from claimtriage.claims.labels import meaning
from claimtriage.claims.schema import join_id
from claimtriage.claims.spec import Labels, Spec
from claimtriage.claims.values import Kind, fold, fold_name, quote
from claimtriage.errors import InputError, did_you_mean
from claimtriage.service.casework.verdicts import Feedback, Finding

SYNONYMS = {"notes": "note", "recovered": "recovered_amount", "kind_of_fraud": "fraud_kind"}
FAULTS_SHOWN = 20


@dataclass
class VerdictFile:
    path: Path
    unread: list[str]  # columns
    rows: dict[int, Feedback] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)
    blank: int = 0

    def refuse_faults(self, hint: str = "") -> None:
        if self.faults:
            lines = [f"  row {row}, {fault}" for row, fault in sorted(self.faults.items())[:FAULTS_SHOWN]]
            lines += [f"  and {len(self.faults) - FAULTS_SHOWN:,} more"] * (len(self.faults) > FAULTS_SHOWN)
            head = f"{self.path}: nothing was stored, since {len(self.faults):,} row(s) are at fault{hint}"
            raise InputError("\n".join([head, *lines]))


def read_verdict_file(path: Path, spec: Spec, formats: Formats) -> VerdictFile:
    roles = spec.columns
    theirs = (*roles.id, roles.label)
    spelled = {fold_name(name): name for name in (*Feedback.model_fields, *theirs)}
    aliases = {other: spelled[fold_name(name)] for other, name in SYNONYMS.items() if fold_name(other) not in spelled}
    aliases |= {other: name for other, name in spec.aliases.items() if name in theirs}
    table = read_renamed(path, formats, list(spelled.values()), aliases)
    cells = table.cells
    found = {key: name for key in Feedback.model_fields if (name := spelled[fold_name(key)]) in cells}
    verdict = found.setdefault("verdict", roles.label)
    ids = [found["claim_id"]] if "claim_id" in found else []
    if roles.id and all(name in cells for name in roles.id) and set(ids) <= set(roles.id):
        ids = list(roles.id)
    if verdict not in cells:
        raise InputError(f"{path} has no column named verdict or {roles.label}{did_you_mean('verdict', cells.columns)}")
    if not ids and "decision_id" not in found:
        names = " or ".join(dict.fromkeys(("decision_id", "claim_id", " with ".join(roles.id) or "claim_id")))
        raise InputError(f"{path} has no column named {names}{did_you_mean('claim_id', cells.columns)}")

    file = VerdictFile(path, [name for name in cells.columns if name not in (*ids, *found.values())])
    found.pop("claim_id", None)
    columns = {key: _values(key, cells[name], formats) for key, name in found.items()}
    words = {word: _verdict(word, spec.labels) for word in set(columns["verdict"]) - {None}}
    id_parts = zip(*(read_text(cells[name]).to_list() for name in ids), strict=True)
    for row, *values in zip(table.rows.to_list(), *columns.values(), strict=True):
        sent, parts = dict(zip(columns, values, strict=True)), list(next(id_parts, ()))
        if sent["verdict"] is None:
            file.blank += 1
            continue
        try:
            file.rows[row] = _feedback(sent, parts, words[sent["verdict"]], spec.labels)
        except ValueError as error:
            file.faults[row] = "; ".join(_causes(error))
    return file


def _values(key: str, cells: pl.Series, formats: Formats) -> list[Any]:
    """An amount that cannot be read stays text, to be refused with its row."""
    texts = read_text(cells).to_list()
    if key != "recovered_amount":
        return texts
    numbers, bad = read_cells(describe(cells, formats, Kind.NUMBER), cells)
    return [(text or "?") if refused else number for text, number, refused in zip(texts, numbers, bad, strict=True)]


def _verdict(word: str, rules: Labels) -> tuple[str, str | None] | None:
    """The verdict, and the kind of fraud where the spec has a word for each kind."""
    if fold(word) in get_args(Finding):
        return fold(word), None
    if (label := meaning(word, rules)) is None:
        return None
    kinds = {fold(kind): kind for kind in rules.fraud} if len(rules.fraud) > 1 else {}
    return ("fraud", kinds.get(fold(word))) if label else ("legitimate", None)


def _feedback(
    sent: dict[str, Any], id_parts: list[str | None], verdict: tuple[str, str | None] | None, rules: Labels
) -> Feedback:
    if verdict is None:
        known = dict.fromkeys((*get_args(Finding), *(rules.fraud or ["yes"]), *(rules.legitimate or ["no"])))
        raise ValueError(f"verdict: {quote(sent['verdict'])} is none of {', '.join(known)}")
    claim_id, kind = join_id(id_parts) if any(id_parts) else None, sent.get("fraud_kind") or verdict[1]
    return Feedback.model_validate(sent | {"claim_id": claim_id, "verdict": verdict[0], "fraud_kind": kind})


def _causes(error: ValueError) -> Iterator[str]:
    if not isinstance(error, ValidationError):
        yield str(error)
        return
    for fault in error.errors():
        cause = fault["msg"].removeprefix("Value error, ")
        yield f"{fault['loc'][0]} {quote(fault['input'])}: {cause}" if fault["loc"] else cause
