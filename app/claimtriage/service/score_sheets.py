"""Replies as the rows of a CSV or Parquet file."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_json

from claimtriage.errors import InputError
from claimtriage.service.assessment import Assessment

NUMBERS = "fraud_probability", "threshold", "expected_saving", "base_log_odds", "other_log_odds"
NESTED = "reasons", "false_positive", "similar_claims", "signals", "warnings"  # written as JSON text
_NAMES = "claim_id", "fraud_probability", "decision", *(n for n in Assessment.__annotations__ if n != "observed")
# `rule` comes last, so that programs which read the columns by position keep working.
COLUMNS = {name: pl.Float64 if name in NUMBERS else pl.String for name in sorted(_NAMES, key="rule".__eq__)}
RECORDED = COLUMNS | {"decision_id": pl.String, "revision": pl.Int64}
FORMULA = r"^([=@\t\r]|[+-](?:$|.*[^0-9.]))"  # what a spreadsheet would run; a signed number is safe


def check_out(out: Path, source: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}")
    if out.exists() and source.exists() and out.samefile(source):
        raise InputError("--out is the file to score; choose another name")
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")


def as_sheet(replies: Sequence[Mapping[str, Any]], columns: Mapping[str, Any] = COLUMNS) -> pl.DataFrame:
    cells = {name: [reply.get(name) for reply in replies] for name in columns}
    for name in NESTED:
        cells[name] = [to_json(value).decode() if value else None if value is None else "[]" for value in cells[name]]
    return pl.DataFrame(cells, columns)


def write_sheets(sheets: Iterable[pl.DataFrame], out: Path) -> int:
    """Write `out` whole or not at all, with one sheet in memory at a time. Returns how many are to investigate."""
    investigated = 0
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".claimtriage-") as folder:
        parts: list[Path] = []
        for sheet in sheets:
            investigated += int((sheet["decision"] == "investigate").sum())
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            sheet.write_ipc(parts[-1], compression="lz4")
        scores, draft = pl.scan_ipc(parts, glob=False), Path(folder, "scores")
        if out.suffix.lower() == ".csv":
            scores.with_columns(pl.col("claim_id", "rule").str.replace(FORMULA, "'$1")).sink_csv(draft)
        else:
            scores.sink_parquet(draft)
        draft.replace(out)
    return investigated
