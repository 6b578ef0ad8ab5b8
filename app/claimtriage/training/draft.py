"""A first spec for a table, guessed from its columns' names and contents, for its owner to correct."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from claimtriage.claims.claim_table import read_training_table, time_column
from claimtriage.claims.columns import clues_in, describe, read_cells, read_text
from claimtriage.claims.formats import FormatOptions, Formats
from claimtriage.claims.labels import MAX_BLANK_SHARE, read_outcomes
from claimtriage.claims.spec import Spec
from claimtriage.claims.spelling import Clues
from claimtriage.claims.tables import read_table
from claimtriage.claims.values import MISSING_MARKERS, NO, YES, Column, Kind, fold
from claimtriage.errors import InputError, did_you_mean
from claimtriage.training.groundwork import lay_groundwork
from claimtriage.training.names import AFTERWARDS, matching

# Patterns for a column's name in lower-case words; where there are several, the first is the best.
LABEL = "fraud", r"\b(label|target|class|verdict|outcome)\b"
ID = r"(claim|transaction|payment|bill|invoice).*\b(id|no|nr|number|ref\w*)$", r"\b(id|no|nr|number|ref\w*|key)$"
TIME = "submi|report|receiv|notif|filed", "claim", "incident|accident|loss|service|encounter", r"^(?!.*(birth|dob))"
DATED = r"\b(date|timestamp)\b|^(submitted|reported|received|notified|filed)( on| at)?$"
PERIOD = (r"^((claim|report\w*|accident|loss) )?(year|period)$",)
AMOUNT = "total.*(claim|amount)", "claim.*(amount|payout|value|cost)|(amount|sum).*(claim|bill)", "billed", "amount"
ENTITY = r"(provider|member|patient|customer|card|terminal|merchant|garage|policy ?holder|claimant).*\b(id|no|number)$"
PROTECTED = r"\b(sex|gender|race|ethnic\w*|religion|marital|nationality|disability)\b"
CODE = r"\b(zip|(zip|post)?code|postal)\b"
# And for a label's values. "Services not rendered" and "Not genuine" are frauds.
ACCUSED, DENIED = "fraud|susp", r"\b(no|not|non|un)(\b|fraud|susp)"
CLEARED = r"^none$|\b(legit\w*|genuine|valid|honest|normal|clean|cleared|ok)\b"
UNDECIDED = r"\b(pending|open|unknown|inconclusive|review|n a|na)\b"
ROUTINE = r"^(paid|approved|accepted|settled|closed|withdrawn)\b"

AUDIT_SHARE = 0.02
NOTES = {
    "id": "tells claims apart; without it, ids are assigned",
    "time": "a date or a period number; models are validated on later claims",
    "amount": "what finding a fraud saves",
    "entities": "who has a history, such as a provider or a member",
    "protected": "stored and reported on, never a model input",
    "categories": "codes that look like numbers",
}


def draft_spec(path: Path, formats: Formats, label: str | None) -> str:
    formats = FormatOptions(**formats.model_dump())
    cells = read_table(path, formats, [label] if label else []).cells
    label = label or _best(LABEL, _few_valued(cells))
    if label not in cells.columns:
        cause = f"there is no column {label!r}{did_you_mean(label, cells.columns)}" if label else "no label was found"
        raise InputError(f"{cause}; name the column that says which claims were fraud with --label")
    assert label is not None
    columns, ignore = _roles(cells.drop(label), formats)
    labels, unlisted = _label_lists(read_text(cells[label]))
    costs: dict[str, Any] = (
        {"investigation": 200} if columns["amount"] else {"investigation": 200, "average_claim": 2500}
    )
    roles = {"label": label} | {key: value for key, value in columns.items() if value}
    with suppress(InputError):  # what stops training is for `train` to say, once there is a spec to correct
        rules = labels | {"blank": "legitimate" if cells[label].is_null().mean() else None}
        spec = Spec.model_validate({"columns": roles, "labels": rules, "costs": costs, "formats": formats})
        history = read_training_table(path, spec).history()
        if (positive := history.amounts[history.amounts > 0]).size:
            costs["investigation"] = min(200, max(1, round(float(f"{positive.mean() / 10:.0e}"))))
        ignore |= lay_groundwork(history, read_outcomes(history).examples).leaks

    lines = ["# A draft: check every line. Each column that is not named here is a candidate input.", "", "[columns]"]
    lines += [f"label = {_toml(label)}"]
    for key, value in columns.items():
        lines += [f"{'' if value else '# '}{key} = {_toml('' if value is None else value)}  # {NOTES[key]}"]
    lines += ["ignore = [  # never read or stored: list all that is known only after the decision"]
    lines += [*(f"    {_toml(name)},  # {_toml(cause)[1:-1]}" for name, cause in ignore.items()), "]", "", "[labels]"]
    lines += [f"{key} = {_toml(values)}  # guessed from the wording" for key, values in labels.items()]
    if unlisted:
        counted = ", ".join(f"{_toml(text)} ({count:,})" for text, count in unlisted.items())
        lines += [f"# Not learned from, unless you add them to a list: {counted}"]
    lines += ["# delay_days = 30  # how long after a claim its label was known"]
    if (blank := cells[label].null_count() / len(cells)) > MAX_BLANK_SHARE:
        lines += [f'# blank = "legitimate"  # {blank:.0%} have no label: never suspected, or "unknown" at random?']
    lines += ["", "[costs]  # placeholders: these decide what is investigated, so put in your own"]
    lines += [f"{key} = {value}" for key, value in costs.items()]
    lines += ["# recovery_rate = 1.0  # the share of a found fraud's amount that is saved"]
    lines += _audit_lines(costs["investigation"])
    if chosen := formats.model_dump(exclude_defaults=True):
        lines += ["", "[formats]", *(f"{key} = {_toml(value)}" for key, value in chosen.items())]
    return "\n".join(lines) + "\n"


def _audit_lines(investigation: float) -> list[str]:
    audits = round(1_000 * AUDIT_SHARE)
    cost = audits * investigation
    return [
        "# Audits investigate a random share of the claims that would be accepted. They show what fraud is missed,",
        f"# and let retraining learn new schemes. In each 1,000 such claims, {audits} audits cost {cost:,}.",
        f"audit_share = {AUDIT_SHARE}  # 0 for none",
    ]


def _roles(cells: pl.DataFrame, formats: Formats) -> tuple[dict[str, Any], dict[str, str]]:
    """The columns for each role, and those that look as if they were filled in after the decision."""
    protected = matching(PROTECTED, cells.columns)
    late = dict.fromkeys(matching(AFTERWARDS, cells.columns), "its name suggests that it is filled in later")
    late |= {name: "it holds lists or records" for name, dtype in cells.schema.items() if dtype.is_nested()}
    clues = clues_in(cells)
    described = [_described(cells[name], formats, clues) for name in cells.columns if name not in (*late, *protected)]
    of_kind = {kind: [column.name for column in described if column.kind is kind] for kind in Kind}
    values = {column.name: read_cells(column, cells[column.name])[0] for column in described}
    rows = cells.n_unique()
    unique = [name for name in values if not values[name].null_count() and values[name].n_unique() == rows]
    filled = [name for name in of_kind[Kind.DATE] if values[name].null_count() < len(cells) / 10]
    claim_id = _best(ID, unique)
    roles: dict[str, Any] = {
        "id": claim_id,
        "time": _best(TIME, filled) or _best(PERIOD, of_kind[Kind.NUMBER]),
        "amount": _best(AMOUNT, [name for name in of_kind[Kind.NUMBER] if name != claim_id]),
        "entities": matching(ENTITY, [name for name in values if name not in unique]),
        "protected": protected,
    }
    taken = claim_id, roles["time"], roles["amount"], *roles["entities"]
    codes = matching(CODE, [name for name in of_kind[Kind.NUMBER] if name not in taken])
    roles["categories"] = [name for name in codes if (values[name] % 1 == 0).all()]
    return roles, {name: cause for name, cause in late.items() if name not in protected}


def _described(cells: pl.Series, formats: Formats, clues: Clues) -> Column:
    """Numbers under a name such as "Claim Date" are often dates, as 20240131 or a spreadsheet's serials."""
    column = describe(cells, formats, clues=clues)
    may_be_dates = column.kind is Kind.NUMBER and matching(DATED, [cells.name])
    return time_column(cells, formats, clues) if may_be_dates else column


def _few_valued(cells: pl.DataFrame) -> list[str]:
    """The fewest values first, but a column that says the same of every claim last."""
    counts = {name: cells[name].drop_nulls().n_unique() for name in cells.columns}
    few = [name for name in counts if 0 < counts[name] <= 20]
    return sorted(few, key=lambda name: (cells[name].n_unique() == 1, counts[name]))


def _label_lists(cells: pl.Series) -> tuple[dict[str, list[str]], dict[str, int]]:
    """The spec's two lists, and how many claims have each value that is in neither."""
    spelling: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for text, count in cells.drop_nulls().alias("text").value_counts().sort("text").iter_rows():
        counts[spelling.setdefault(fold(text), text)] += count
    if spelling.keys() <= YES | NO:
        return {}, {}
    # Among kinds of fraud, "None" is an answer.
    filled = [text for text in counts if fold(text) not in MISSING_MARKERS - {"none"}]
    decided = [text for text in filled if not matching(UNDECIDED, [text])]
    legitimate = list(filter(_clears, decided))
    if not legitimate and len(decided) > 1:
        neutral = [text for text in decided if not matching(ACCUSED, [text])]
        legitimate = sorted(neutral, key=lambda text: -counts[text])[:1]
    others = [text for text in decided if text not in legitimate]
    fraud = list(filter(_accuses, others)) or list(filter(_may_name_a_scheme, others))
    unlisted = {text: count for text, count in counts.most_common() if text not in (*fraud, *legitimate)}
    return {"fraud": fraud, "legitimate": legitimate}, unlisted


def _clears(label: str) -> bool:
    accused, denied, cleared = (bool(matching(pattern, [label])) for pattern in (ACCUSED, DENIED, CLEARED))
    return fold(label) in NO or (accused if denied else cleared and not accused)


def _accuses(label: str) -> bool:
    return fold(label) in YES or bool(matching(ACCUSED, [label]) and not matching(CLEARED, [label]))


def _may_name_a_scheme(label: str) -> bool:
    return not label.startswith("-") and not matching(ROUTINE, [label])


def _best(patterns: Iterable[str], names: list[str]) -> str | None:
    return next((name for pattern in patterns for name in matching(pattern, names)), None)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")  # the one that only TOML forbids
