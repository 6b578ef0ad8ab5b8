"""Each limit on a file, under caps on memory and processor time: at it the file is read, and past it refused."""

import subprocess
import sys
import zipfile

import polars as pl
import pytest
import xlsxwriter

from tests.input.caps import capped
from tests.support.claims import SPEC

READ = """
import sys
from pathlib import Path
from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.spec import Spec, load_spec
from claimtriage.claims.tables import read_table
from claimtriage.errors import InputError

def table(path):
    return read_table(path, expected=["id"]).cells.shape

def claims(path):
    spec = {"columns": {"label": "id"}, "costs": {"investigation": 1, "average_claim": 1}}
    return read_training_table(path, Spec.model_validate(spec)).values.shape

def spec(path):
    return load_spec(path).columns.label

try:
    print(globals()[sys.argv[1]](Path(sys.argv[2])))
except InputError as error:
    print("refused:", error)
"""
TO_READ, TO_REFUSE = capped(megabytes=1_500, seconds=60), capped(megabytes=500, seconds=20)


def outcome(caps, path, reader="table"):
    done = subprocess.run([sys.executable, "-c", caps + READ, reader, path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def wide(columns):
    return pl.DataFrame({"id": ["A"]} | {f"c{number}": [1] for number in range(1, columns)})


def long_line(path, size):
    path.write_text(f"id,note\nA,{'x' * (size - 3)}\n")


def long_quote(path, size):
    path.write_text(f'id,note\nA,"{"x" * size}"\n')


def late_header(path, row):
    path.write_text("Claims,by,month\n" * (row - 1) + "id,a,b\nA,1,2\n")


def wide_text(path, columns):
    wide(columns).write_csv(path)


def wide_parquet(path, columns):
    wide(columns).write_parquet(path)


def wide_sheet(path, columns):
    wide(columns).write_excel(path)


def constant_parquet(path, rows):
    pl.select(pl.repeat(1, rows, dtype=pl.Int8).alias(f"c{number}") for number in range(50)).write_parquet(path)


def repeated_in_parquet(path, mebibytes):
    pl.DataFrame({"id": ["x" * 2**20]})[[0] * mebibytes].write_parquet(path)


def tall_sheet(path, rows, columns=100):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, wide(100).columns)
        sheet.write_row(rows - 1, columns - 100, wide(100).row(0))


def repeated_in_sheet(path, rows):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet().write_column(0, 0, ["id", *["x" * 30_000] * rows])


def long_spec(path, size):
    path.write_text(SPEC.ljust(size, "#"))


@pytest.mark.parametrize(
    ("write", "suffix", "reader", "most", "read", "refusal"),
    [
        (long_line, "csv", "table", 1_000_000, "(1, 2)", "row 2 has over 1,000,000 characters"),
        (long_quote, "csv", "table", 131_072, "(1, 2)", "over 131,072 characters"),
        (wide_text, "csv", "table", 5_000, "(1, 5000)", "at most 5,000"),
        (wide_text, "csv", "claims", 1_000, "(1, 999)", "at most 1,000"),
        (wide_parquet, "parquet", "table", 5_000, "(1, 5000)", "at most 5,000"),
        (wide_sheet, "xlsx", "table", 5_000, "(1, 5000)", "at most 5,000"),
        (late_header, "csv", "claims", 100, "(1, 2)", "no column 'id'"),
        (constant_parquet, "parquet", "table", 1_000_000, "(1000000, 50)", "may have 50,000,000"),
        (repeated_in_parquet, "parquet", "table", 128, "(128, 1)", "may have 134,217,728"),
        (tall_sheet, "xlsx", "table", 100_000, "(1, 100)", "may have 10,000,000"),
        (repeated_in_sheet, "xlsx", "table", 4_472, "(4472, 1)", "may have 134,217,728"),
        (long_spec, "toml", "spec", 16_000_000, "fraud", "at most 16,000,000 characters"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_file_at_a_limit_and_past_it(tmp_path, write, suffix, reader, most, read, refusal):
    write(path := tmp_path / f"claims.{suffix}", most)
    assert outcome(TO_READ, path, reader) == read
    write(path, most + 1)
    assert refusal in outcome(TO_REFUSE, path, reader)


def test_a_stray_value_in_the_last_cell_of_a_sheet_is_named(tmp_path):
    tall_sheet(path := tmp_path / "claims.xlsx", 1_048_576, 16_384)
    assert "column XFD and row 1,048,576" in outcome(TO_REFUSE, path)


def test_a_workbook_is_measured_unpacked(tmp_path):
    tall_sheet(path := tmp_path / "claims.xlsx", 2)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as book, book.open("xl/padding.xml", "w") as part:
        part.writelines([bytes(2**20)] * 128)
    assert "may have 134,217,728" in outcome(TO_REFUSE, path)


@pytest.mark.parametrize(
    ("name", "reader", "refusal"), [("a.csv", "table", "row 1 has over"), ("a.toml", "spec", "is not utf-8 text")]
)
def test_a_file_larger_than_memory_is_not_read_to_its_end(tmp_path, name, reader, refusal):
    with (tmp_path / name).open("wb") as file:
        file.truncate(2**31)
    assert refusal in outcome(TO_REFUSE, tmp_path / name, reader)


def test_the_cap_on_memory_binds():
    done = subprocess.run([sys.executable, "-c", TO_REFUSE + "bytearray(2**29)"], capture_output=True, text=True)
    assert "MemoryError" in done.stderr
