"""What a compressed table may expand to. A few kilobytes could otherwise ask for all the memory there is."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from claimtriage.errors import InputError

MAX_COLUMNS = 5_000  # of any file; a claim itself has fewer
_BLOCK = 1 << 22
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch
# A cell that is not empty; the same, with only its column or its row; and one that refers to a shared text.
_CELL = rb'<c r="%b"[^>]*(?<!/)>'
_COLUMNS, _ROWS = re.compile(_CELL % rb"([A-Z]{1,7})\d+").findall, re.compile(_CELL % rb"[A-Z]+(\d{1,12})").findall
_SHARED = re.compile(rb' t="s"[^>]*><v>(\d{1,12})<').findall


class Allowance(NamedTuple):
    unit: str
    least: int  # for a file of any size
    a_byte: int  # for each byte of a larger one

    def of(self, path: Path) -> int:
        return max(self.least, self.a_byte * path.stat().st_size)

    def check(self, path: Path, found: int, advice: str = "save it as CSV") -> None:
        if found > (most := self.of(path)):
            raise InputError(f"it expands to {found:,} {self.unit}, and a file of its size may have {most:,}; {advice}")


BYTES = Allowance("bytes", 128 << 20, 200)
SHEET_CELLS = Allowance("cells", 10_000_000, 5)
PARQUET_CELLS = Allowance("cells", 50_000_000, 50)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"the table has {columns:,} columns, and may have at most {MAX_COLUMNS:,}")


def check_workbook(path: Path) -> None:
    """Before it is read: the reader holds every cell up to a sheet's farthest, and a copy of each one's text."""
    if not zipfile.is_zipfile(path):
        return  # .xls is not compressed
    with zipfile.ZipFile(path) as book:
        BYTES.check(path, sum(part.file_size for part in book.infolist()))
        names = book.namelist()
        texts = _blocks(book, "xl/sharedStrings.xml", b"</si>") if "xl/sharedStrings.xml" in names else ()
        lengths = [len(text) for block in texts for text in block.split(b"</si>")[:-1]]
        cells = characters = 0
        for name in filter(_SHEET, names):
            column, row = b"", 0
            for block in _blocks(book, name, b"</row>"):
                column = max([column, *set(_COLUMNS(block))], key=lambda letters: (len(letters), letters))
                row = max([row, *map(int, set(_ROWS(block)))])
                uses = Counter(_SHARED(block))
                characters += sum(lengths[int(at)] * count for at, count in uses.items() if int(at) < len(lengths))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
            cells += width * row
            advice = f"a sheet has values as far out as column {column.decode()} and row {row:,}: clear any strays"
            if width > MAX_COLUMNS:
                raise InputError(f"a table may have at most {MAX_COLUMNS:,} columns; {advice}")
            SHEET_CELLS.check(path, cells, advice)
        BYTES.check(path, characters)


def _blocks(book: zipfile.ZipFile, name: str, end: bytes) -> Iterator[bytes]:
    """A part in pieces that each stop after an `end`."""
    with book.open(name) as part:
        held: list[bytes] = []
        while block := part.read(_BLOCK):
            whole, found, rest = block.rpartition(end)
            if found:
                yield b"".join([*held, whole, found])
                held = []
            held.append(rest)
        yield b"".join(held)
