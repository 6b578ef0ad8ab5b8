"""Score a whole file with the live model, recording nothing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from pydantic_core import to_json

from claimtriage.claims.claim_table import CHUNK, ClaimTable, read_later_table
from claimtriage.errors import InputError
from claimtriage.service.assessment import Assessment, assess
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.file_history import FileHistory
from claimtriage.service.indexing import catch_up
from claimtriage.store import cases

NUMBERS = "fraud_probability", "threshold", "expected_saving", "base_log_odds", "other_log_odds"
NESTED = "reasons", "false_positive", "similar_claims", "signals", "warnings"  # written as JSON text
FIRST = "claim_id", "fraud_probability", "decision"
_REPLY = [name for name in Assessment.__annotations__ if name not in ("rule", "observed")]
COLUMNS = {name: pl.Float64 if name in NUMBERS else pl.String for name in (*FIRST, *_REPLY, "rule")}
FORMULA = r"^([=@\t\r]|[+-](?:$|.*[^0-9.]))"  # what a spreadsheet would run; a signed number is safe


def read_to_score(live: Live, path: Path) -> ClaimTable:
    return read_later_table(path, live.model.schema, live.model.required, live.model.used)


def assess_table(
    deployment: Deployment, live: Live, table: ClaimTable, *, hindsight: bool = True
) -> Iterator[list[Assessment]]:
    """The table's assessments in its own order, a chunk at a time.

    Without `hindsight`, the cases and verdicts that these claims have had since are left out.
    """
    catch_up(deployment.database, live.model)
    with deployment.database.read() as connection:
        history = FileHistory(connection, live, live.model.memory, table, hindsight) if live.model.memory else None
        for start, chunk in zip(range(0, len(table), CHUNK), table.chunks(), strict=True):
            ids, claims = chunk.ids.to_list(), chunk.claims()
            past = history.past(start, claims) if history else None
            yield assess(live, ids, claims, cases.held(connection, ids) if hindsight else set(), past)[0]


def score_file(deployment: Deployment, path: Path, out: Path) -> tuple[ClaimTable, int]:
    """Write `out` whole or not at all. Returns the claims and how many of them to investigate."""
    kind = out.suffix.lower()
    if kind not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}")
    if out.exists() and path.exists() and out.samefile(path):
        raise InputError("--out is the file to score; choose another name")
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    live = deployment.live()
    table, investigated = read_to_score(live, path), 0
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".claimtriage-") as folder:
        parts: list[Path] = []
        for assessments in assess_table(deployment, live, table):
            frame = _frame(assessments)
            investigated += int(np.sum(frame["decision"].to_numpy() == "investigate"))
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1], compression="lz4")
        scores, draft = pl.scan_ipc(parts, glob=False), Path(folder, "scores")
        if kind == ".csv":
            scores.with_columns(pl.col("claim_id").str.replace(FORMULA, "'$1")).sink_csv(draft)
        else:
            scores.sink_parquet(draft)
        draft.replace(out)
    return table, investigated


def _frame(assessments: list[Assessment]) -> pl.DataFrame:
    columns = {name: [assessment.get(name) for assessment in assessments] for name in COLUMNS}
    for name in NESTED:
        columns[name] = [None if value is None else to_json(value).decode() for value in columns[name]]
    return pl.DataFrame(columns, COLUMNS)
