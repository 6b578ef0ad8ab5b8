from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
import xlsxwriter

from claimtriage.claims.columns import describe, read_cells
from claimtriage.claims.formats import Formats
from claimtriage.claims.tables import read_table
from claimtriage.claims.values import show
from claimtriage.errors import InputError

PLAIN = "id,make,amount\nA,None,1.5\nB,VW,\nC,Ford,3\n"
CELLS = {"id": ["A", "B", "C"], "make": ["None", "VW", "Ford"], "amount": ["1.5", None, "3"]}
CLAIMS = [["id", "amount"], ["A", 1.5], ["B", 2]]


@pytest.fixture
def save(tmp_path):
    def save(content, name="claims.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(tmp_path / "claims.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_chartsheet(name) if rows is None else book.add_worksheet(name)
                for at, row in enumerate(rows or []):
                    sheet.write_row(at, 0, row)
                if rows is None:
                    chart = book.add_chart({"type": "bar"})
                    chart.add_series({"values": "=claims!$B$2:$B$3"})
                    sheet.set_chart(chart)
        return tmp_path / "claims.xlsx"

    return workbook


def read(path, **options):
    columns = {describe(cells, Formats()): cells for cells in read_table(path, **options).cells}
    return {c.name: (c.kind, [show(c.kind, v) for v in read_cells(c, cells)[0]]) for c, cells in columns.items()}


@pytest.mark.parametrize("expected", [(), ("id", "amount")])
@pytest.mark.parametrize(
    "text",
    [
        *(PLAIN.replace(",", separator) for separator in (",", ";", "\t", "|", ", ", " ; ")),
        *(PLAIN.replace("\n", end) for end in ("\r\n", "\r", "\n\n", ",,\n", "\n,,\n")),
        "\ufeff" + PLAIN,
        "sep=:\n" + PLAIN.replace(",", ":"),
        "Claims, by make\nExported,2024-01-01\n\n" + PLAIN,
        "Claims,,\n" + PLAIN,
        PLAIN + "Total,,4.5\n",
        PLAIN + "\n(3 rows affected)\n",
        PLAIN + "Grand total:,,EUR 4.5\n",
        PLAIN.replace("A,", ",-,(EUR)\nA,"),
        PLAIN.replace("C,", "id,make,amount\nC,"),
        ',id,make,amount\n0,A,None,1.5\n1,B, "VW",\n2,C,Ford,3',
    ],
)
def test_text_as_people_save_it(save, text, expected):
    assert read_table(save(text), expected=expected).cells.to_dict(as_series=False) == CELLS


def test_decimal_commas_are_not_separators(save):
    assert read(save("cost, net;paid\n1,5;2\n2,5;3\n"))["cost, net"] == ("number", [1.5, 2.5])


def test_rows_are_the_lines_of_the_file(save):
    table = read_table(save('Title\n\nid,note\nA,"two\nlines"\n\nB,5" nail\n', "Claims [2024]*.CSV"))
    assert table.rows.to_list() == [4, 7]
    assert table.cells["note"].to_list() == ["two\nlines", '5" nail']


@pytest.mark.parametrize("last", ["Total,VW,3", "Total,,3"])
def test_a_total_loss_is_a_claim(save, last):
    assert read_table(save(f"loss,make,amount\nPartial,VW,1\nPartial,,2\n{last}\n")).cells.height == 3


def test_expected_names(save):
    assert read_table(save(" claim id ,Other\n1,2\n"), expected=["Claim_ID"]).cells.columns == ["Claim_ID", "Other"]
    assert read_table(save("ID,id\n1,2\n"), expected=["id"]).cells.columns == ["ID", "id"]
    with pytest.raises(InputError, match="'ID' and 'Id'"):
        read_table(save("ID,Id\n1,2\n"), expected=["id"])


def test_encoding(save):
    path = save("make\nCitroën\n".encode("cp1252"))
    assert read_table(path, Formats(encoding="cp1252")).cells.item() == "Citroën"
    for encoding in ("utf-8-sig", "nonsense"):
        with pytest.raises(InputError, match=r"UTF-8, or set encoding = .* under \[formats\]"):
            read_table(path, Formats(encoding=encoding))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "\n \n,,\n", "empty"),
        ("a.csv", "id,amount\n", "no rows"),
        ("a.csv", "id,*\nA,1\n", "column 2 cannot be named"),
        ("a.csv", "1,2\n3,4\n", "row 1 holds values"),
        ("a.csv", "id,a, a\n1,2,3\n", "same name more than once"),
        ("a.csv", PLAIN + "D,VW,1,200\n", "row 5 has 4 cell.*quotes"),
        ("a.csv", "id,amount,make,fraud\nA,5,VW,no\nB,1,200,VW,\nC,7,VW,\n", "row 3 has 5 cell.*quotes"),
        ("a.csv", PLAIN * 100 + "D\0,VW,\n", "row 401 has a NUL"),
        ("a.csv", PLAIN.encode("utf-16"), "UTF-8"),
        ("a.csv", PLAIN + "D,VW", "row 5 has 2 cell"),
        ("a.csv", "id,amount\nA,1,200\nB,2,300\n", "row 2 has 3 cell"),
        ("a.csv", PLAIN.replace("VW", '"VW'), "row 3 has a quote"),
        ("a.csv", "id,,amount\nA,x,1\n", 'row 2 has "x" in column 2, which has no name'),
        ("a.csv", PLAIN.encode("utf-16-le"), "UTF-8"),
        ("a.parquet", PLAIN, "damaged"),
        ("a.xlsx", PLAIN, "damaged"),
        ("a.pdf", PLAIN, "save the table as"),
    ],
    ids=lambda value: ascii(value[-20:]),
)
def test_refusals(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_table(save(content, name))


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_missing_file(tmp_path, name):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / name)


def test_every_format_gives_the_same_kinds_and_values(save, workbook, tmp_path):
    columns = {
        "postcode": ["01234", "90210", None],
        "make": ["None", "NA", "VW"],
        "amount": [Decimal("1.10"), None, Decimal("1200.00")],
        "rate": [0.1, 1.25e-11, 3.0],
        "paid": [True, False, None],
        "day": [date(2024, 2, 1), None, date(2024, 3, 1)],
        "at": [datetime(2024, 2, 1), datetime(2024, 2, 1, 9, 30, 5), None],
        "empty": [None] * 3,
    }
    frame = pl.DataFrame(columns)
    frame.with_columns(
        pl.col("make").cast(pl.Categorical),
        pl.col("rate").cast(pl.Float32),
        pl.col("at").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo"),
    ).write_parquet(tmp_path / "claims[1].parquet")
    for path in (
        save(frame.write_csv()),
        workbook(claims=[frame.columns, *frame.rows()]),
        tmp_path / "claims[1].parquet",
    ):
        assert read(path) == {
            "postcode": ("category", ["01234", "90210", None]),
            "make": ("category", ["None", "NA", "VW"]),
            "amount": ("number", [1.1, None, 1200]),
            "rate": ("number", [0.1, 1.25e-11, 3]),
            "paid": ("category", ["true", "false", None]),
            "day": ("date", ["2024-02-01", None, "2024-03-01"]),
            "at": ("date", ["2024-02-01", "2024-02-01T09:30:05Z", None]),
            "empty": ("category", [None] * 3),
        }


def test_mixed_cells_in_a_workbook(workbook):
    rows = [
        ["amount", "rate", "past", "day"],
        [1.234, 1.234, "none", date(2024, 2, 1)],
        ["2,5", "?", 1, "13/02/2024"],
        ["1.234,5", 2.345, "2 to 4", 45352],
        ["3,5", 3, 1.234, "01/02/2024"],
        ["4,5", None, "more", "NA"],
    ]
    assert read(workbook(claims=rows)) == {
        "amount": ("number", [1.234, 2.5, 1234.5, 3.5, 4.5]),
        "rate": ("number", [1.234, None, 2.345, 3, None]),
        "past": ("category", ["none", "1", "2 to 4", "1.234", "more"]),
        "day": ("date", ["2024-02-01", "2024-02-13", "2024-03-01", "2024-02-01", None]),
    }


def test_the_sheet_and_its_rows_are_found(workbook):
    claims = [[], ["Claims"], *([None, *row] for row in CLAIMS), [], [None, "Total", 3.5]]
    path = workbook(empty=[], chart=None, notes=[["code", "meaning"]] * 20, claims=claims)
    table = read_table(path, expected=["ID"])
    assert table.cells.to_dict(as_series=False) == {"ID": ["A", "B"], "amount": [1.5, 2]}
    assert table.rows.to_list() == [4, 5]


@pytest.mark.parametrize(
    ("sheets", "message"),
    [
        ({"a": []}, "empty"),
        ({"a": CLAIMS[:1]}, "no rows"),
        ({"Jan": CLAIMS, "Feb": CLAIMS}, "'Jan' and 'Feb' have the same columns"),
    ],
)
def test_refused_workbooks(workbook, sheets, message):
    with pytest.raises(InputError, match=message):
        read_table(workbook(**sheets))
