"""Whether two files of scores say the same, without which their times could not be compared."""

import json
import math
from pathlib import Path
from typing import Any

import polars as pl

SAMPLE = 2_000  # rows whose reasons are compared word for word; the other columns are compared in full
NESTED = "reasons", "false_positive"
TOLERANCE = 1e-6


def check_agreement(ours: Path, theirs: Path) -> None:
    """In the columns that `theirs` has."""
    other = pl.scan_csv(theirs)
    tables = pl.scan_csv(ours).select(other.collect_schema().names()), other
    own, plain = (table.drop(NESTED).collect() for table in tables)
    differing = [name for name in plain.columns if not _alike(own[name].to_list(), plain[name].to_list())]
    for name in NESTED:
        texts = (table.select(name).gather_every(len(own) // SAMPLE + 1).collect()[name] for table in tables)
        if not _alike(*([json.loads(text or "null") for text in column] for column in texts)):
            differing.append(name)
    if differing:
        raise SystemExit(f"{ours.name} and {theirs.name} differ in {', '.join(differing)}")


def _alike(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return _alike(sorted(map(list, one.items())), sorted(map(list, other.items())))
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_alike, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, abs_tol=TOLERANCE)
    return one == other
