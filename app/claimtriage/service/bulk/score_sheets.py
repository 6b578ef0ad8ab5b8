"""Replies as the rows of a CSV or Parquet file."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from claimtriage.errors import InputError
from claimtriage.service.bulk.sheets import check_out, write_whole
from claimtriage.service.deciding.assessment import Assessment, as_json

NUMBERS = "fraud_probability", "threshold", "expected_saving", "base_log_odds", "other_log_odds"
NESTED = "reasons", "false_positive", "similar_claims", "signals", "warnings"  # written as JSON text
_NAMES = "claim_id", "fraud_probability", "decision", *(n for n in Assessment.__annotations__ if n != "observed")
# `rule` comes last, so that programs which read the columns by position keep working.
COLUMNS = {name: pl.Float64 if name in NUMBERS else pl.String for name in sorted(_NAMES, key="rule".__eq__)}
RECORDED = COLUMNS | {"decision_id": pl.String, "revision": pl.Int64}


def check_scores_out(out: Path, source: Path) -> None:
    check_out(out)
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError("--out is the file to score; choose another name")


def as_sheet(replies: Sequence[Mapping[str, Any]], columns: Mapping[str, Any] = COLUMNS) -> pl.DataFrame:
    cells = {name: [reply.get(name) for reply in replies] for name in columns}
    for name in NESTED:
        cells[name] = [as_json(value).decode() if value else None if value is None else "[]" for value in cells[name]]
    return pl.DataFrame(cells, columns)


def write_sheets(sheets: Iterable[pl.DataFrame], out: Path) -> int:
    """Returns how many claims are to investigate."""
    investigated: list[int] = []

    def counted(sheet: pl.DataFrame) -> pl.DataFrame:
        investigated.append(int((sheet["decision"] == "investigate").sum()))
        return sheet

    write_whole(map(counted, sheets), out, mode=0o666)  # another system's user is likely to fetch it
    return sum(investigated)
