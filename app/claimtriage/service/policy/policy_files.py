"""A whole policy as a TOML file, and a watch list from a file."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from claimtriage.claims.formats import FormatOptions
from claimtriage.claims.typed_files import read_small_file
from claimtriage.errors import InputError, did_you_mean

_HEAD = """\
# Edit, then run: claimtriage policy set --file FILE
# A key that is left out takes its default; with no capacity there is no limit.
# `version` is the policy that this edit starts from. Without it, the file replaces whichever is in force.
"""


def write_policy(path: Path, shown: Mapping[str, Any]) -> None:
    kept = {key: value for key, value in shown.items() if key not in ("author", "created_at")}
    # An empty `rules = []` would forbid the [[rules]] that a user adds below it.
    filled = {
        key: value for key, value in kept.items() if value not in (None, [], {}) and key not in ("rules", "lists")
    }
    rules = (f"[[rules]]\n{tomli_w.dumps(rule)}" for rule in kept["rules"])
    parts = _HEAD, tomli_w.dumps(filled), *rules, tomli_w.dumps({"lists": kept["lists"]})
    path.write_text("\n".join(parts), encoding="utf-8")


def read_list(path: Path, column: str | None, encoding: str) -> list[object]:
    """A table's column or, with no `column`, one value a line."""
    if column is not None:
        return _read_column(path, column, encoding)
    advice = "name the column that holds the values with --column"
    if path.suffix.lower() not in (".txt", ".csv", ".tsv", ""):
        raise InputError(f"{path}: {advice}")
    lines = read_small_file(path, encoding, 'save it as UTF-8, or pass --encoding "cp1252" or "utf-16"').splitlines()
    if path.suffix.lower() in (".txt", ""):
        return list(lines)
    try:
        for separator in ",;\t|":
            rows = list(csv.reader(lines, delimiter=separator))
            if any(cell.strip() for cells in rows for cell in cells[1:]):
                raise InputError(f"{path} has several columns; {advice}")
            if any(cells[1:] for cells in rows):  # empty trailing columns
                break
        return [cells[0] for cells in csv.reader(lines, delimiter=separator, strict=True) if cells]
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}") from None


def _read_column(path: Path, column: str, encoding: str) -> list[object]:
    from claimtriage.claims.tables import read_table  # Polars is slow to import

    cells = read_table(path, FormatOptions(encoding=encoding), [column]).cells
    if column not in cells.columns:
        raise InputError(f"{path} has no column {column!r}{did_you_mean(column, cells.columns)}")
    return cells[column].unique(maintain_order=True).to_list()
