import polars as pl
import pytest

from claimtriage.claims.formats import Formats
from claimtriage.claims.spec import Spec
from claimtriage.errors import InputError
from claimtriage.service.bulk.verdict_files import read_verdict_file

KINDS = {"fraud": ["Phantom Billing", "Upcoding"], "legitimate": ["No Fraud"]}


def read(path, *lines, id="Claim No", **sections):
    columns = {"label": "Fraud_Type", "id": id, "amount": "amount"}
    spec = Spec.model_validate({"columns": columns, "costs": {"investigation": 1}, **sections})
    if lines:
        (path := path / "verdicts.csv").write_text("\n".join(lines))
    return read_verdict_file(path, spec, Formats())


def said(file):
    assert file.faults == {}
    return [tuple(feedback.model_dump(exclude_none=True).values()) for feedback in file.rows.values()]


def test_a_spreadsheet_is_read_as_it_was_saved(tmp_path):
    lines = (
        "Closed in May",
        "",
        "CLAIM ID;Verdict;Notes;Recovered;Kind of fraud;Desk",
        "007; FRAUD ;seen;1.234,50 €;staged;A",
    )
    file = read(tmp_path, *lines, "7;no;;n/a;;A", "8;;;;;B")
    assert said(file) == [("007", "fraud", "seen", 1234.5, "staged"), ("7", "legitimate")]
    assert (file.blank, file.unread) == (1, ["Desk"])


def test_the_specs_own_names_and_words_are_understood(tmp_path):
    lines = "old_no,fraud type", "A,upcoding", "B,no fraud", "C,Inconclusive"
    file = read(tmp_path, *lines, labels=KINDS, aliases={"Old No": "Claim No"})
    assert said(file) == [("A", "fraud", "Upcoding"), ("B", "legitimate"), ("C", "inconclusive")]


@pytest.mark.parametrize("lines", [("claim_id,line,verdict", "A,2,fraud"), ("claim_id,verdict", "A|2,fraud")])
def test_an_id_of_several_columns_comes_in_parts_or_joined(tmp_path, lines):
    assert said(read(tmp_path, *lines, id=["Claim_ID", "line"])) == [("A|2", "fraud")]


def test_typed_cells_are_read_as_their_text(tmp_path):
    pl.DataFrame({"claim_id": [7.0], "verdict": [True], "recovered_amount": [12]}).write_excel(tmp_path / "v.xlsx")
    assert said(read(tmp_path / "v.xlsx")) == [("7", "fraud", 12.0)]


def test_every_faulty_row_is_named(tmp_path):
    rows = "A,maybe,", ",fraud,", "C,fraud,-5", "D,fraud,lots", "E,fraud,1e999", "F,fraud,5"
    faults = read(tmp_path, "claim_id,verdict,recovered_amount", *rows).faults
    assert [fault.split(": ")[0] for fault in faults.values()] == [
        "verdict",
        "give claim_id or decision_id",
        "recovered_amount -5.0",
        'recovered_amount "lots"',
        'recovered_amount "1e999"',
    ]
    assert list(faults) == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("claim_id,verdikt", "verdict or Fraud_Type; the nearest is 'verdikt'"),
        ("claim,verdict", "claim_id or Claim No"),
    ],
)
def test_a_missing_column_is_named(tmp_path, header, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, header, "A,fraud")
