"""Tables that leave as files: CSV whose text is inert in a spreadsheet, or Parquet."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path

import polars as pl

from claimtriage.errors import InputError

FORMULA = r"^([\t\r\n]|\s*[=@]|\s*[+-](?:$|.*[^0-9.]))"  # what a spreadsheet would run; a signed number is safe
MOMENT = "%Y-%m-%dT%H:%M:%S%.6fZ"


def inert(texts: pl.Series) -> pl.Series:
    cells = texts.alias("")  # Polars would take a name such as `^a$` for a pattern
    return cells.str.replace(FORMULA, "'$1").alias(texts.name) if cells.str.contains(FORMULA).any() else texts


def check_out(out: Path) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"--out must end in .csv or .parquet, not {out.name!r}")
    if out.is_dir():
        raise InputError(f"--out must name a file, and {out} is a folder")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")


def csv_parts(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    for number, frame in enumerate(frames):
        if not number:
            names = inert(pl.Series(frame.columns)).to_list()
            yield pl.DataFrame([[name] for name in names]).write_csv(include_header=False).encode()
        safe, part = [inert(cells) if cells.dtype == pl.String else cells for cells in frame], BytesIO()
        pl.DataFrame(safe).write_csv(part, include_header=False, datetime_format=MOMENT)
        yield part.getvalue()


def write_whole(frames: Iterable[pl.DataFrame], out: Path, mode: int = 0o600) -> None:
    """Write one frame or more to `out`, whole or not at all; by default for its owner's eyes alone."""
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".claimtriage-") as folder:
        draft = Path(folder, "draft")
        draft.touch(mode)
        with draft.open("wb") as file:
            if out.suffix.lower() == ".csv":
                file.writelines(csv_parts(frames))
            else:
                parts: list[Path] = []
                for frame in frames:
                    parts.append(Path(folder, f"{len(parts)}.arrow"))
                    frame.write_ipc(parts[-1], compression="lz4")
                pl.scan_ipc(parts, glob=False).sink_parquet(file, row_group_size=20_000)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(out)
