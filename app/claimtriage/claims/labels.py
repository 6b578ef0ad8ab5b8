"""What a file's label column says about each claim, and which claims can be learned from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.columns import commonest
from claimtriage.claims.spec import Labels
from claimtriage.claims.values import DAY, NO, YES, fold
from claimtriage.errors import InputError

MAX_BLANK_SHARE = 0.2


@dataclass(frozen=True)
class Outcomes:
    labels: Floats  # 1 for fraud, 0 for legitimate, NaN where the file says neither
    examples: Floats  # the same, after the spec's rule for blanks
    known_at: Floats  # on the clock of the claims' own times
    unlisted: dict[str, int]  # values in neither of the spec's two lists


def read_outcomes(table: ClaimTable) -> Outcomes:
    labels, known_at, unlisted = read_labels(table)
    assert table.label_cells is not None
    old_enough = known_at <= table.times.max() if table.dated else np.full(len(table), True)
    examples = _examples(labels, table.label_cells.is_null().to_numpy(), old_enough, table.spec.labels)
    return Outcomes(labels, examples, known_at, unlisted)


def read_labels(table: ClaimTable) -> tuple[Floats, Floats, dict[str, int]]:
    """The labels, when each was known, and the values in neither list."""
    rules, cells = table.spec.labels, table.label_cells
    if cells is None:
        raise InputError(f"the table has no label column {table.spec.columns.label!r}")
    meanings = {}
    for text in cells.drop_nulls().unique(maintain_order=True):
        meanings[text] = meaning(text, rules)
        if meanings[text] is None and not (rules.fraud and rules.legitimate):
            raise InputError(
                f"row {table.rows[int((cells == text).arg_true()[0])]}: the label {text!r} is neither fraud nor "
                "legitimate; list the values of each as fraud and legitimate under [labels]"
            )
    labels = cells.replace_strict(meanings, default=None, return_dtype=pl.Float64).to_numpy()
    unlisted = dict(commonest(cells.filter(np.isnan(labels))).iter_rows())
    return labels, table.times + (rules.delay_days * DAY if table.dated else 1), unlisted


def meaning(text: str, rules: Labels) -> float | None:
    """1 for fraud, 0 for legitimate, None for a word that is neither."""
    fraud, legitimate = set(map(fold, rules.fraud)), set(map(fold, rules.legitimate))
    if fold(text) in (fraud or YES - legitimate):
        return 1.0
    return 0.0 if fold(text) in (legitimate or NO) else None


def _examples(labels: Floats, blank: Flags, old_enough: Flags, rules: Labels) -> Floats:
    if rules.blank == "unknown":
        return labels
    if rules.blank is None and old_enough.any() and (share := blank[old_enough].mean()) > MAX_BLANK_SHARE:
        raise InputError(
            f"{share:.0%} of the claims old enough for a label have none. Say what that means under [labels]:\n"
            '  blank = "legitimate"  if they were never suspected, so only investigated claims have a label\n'
            '  blank = "unknown"     if labels are missing at random\n'
            "Learning from the investigated claims alone would flag nearly every claim."
        )
    examples = np.where(blank & old_enough, 0.0, labels) if rules.blank else labels.copy()
    if not old_enough.all() and blank[~old_enough].mean() > (0 if rules.blank else MAX_BLANK_SHARE):
        examples[~old_enough] = np.nan  # the first labels to arrive are those of the suspected claims
    return examples
