import pytest
from pydantic import ValidationError

from claimtriage.claims.claim_table import read_later_table, read_training_table
from claimtriage.claims.spec import Spec
from claimtriage.errors import InputError

ALIASES = {"Billed Total": "amount", "ref": "id", "outcome": "fraud", "comment": "remark"}


def spec(aliases=ALIASES):
    columns = {"label": "fraud", "id": "id", "amount": "amount", "ignore": "remark"}
    return Spec.model_validate({"columns": columns, "costs": {"investigation": 1}, "aliases": aliases})


@pytest.fixture
def saved(tmp_path):
    def save(*lines):
        (tmp_path / "claims.csv").write_text("\n".join(lines))
        return tmp_path / "claims.csv"

    return save


@pytest.fixture
def schema(saved):
    return read_training_table(saved("id,amount,remark,fraud", "A,5,x,no", "B,7.5,y,yes"), spec()).schema()


def test_a_sent_claim_is_stored_under_the_columns_own_names(schema):
    sent = {"REF": "C", "billed_total": 9, "Outcome": "yes", "COMMENT": "private", "extra": 1}
    assert schema.payload(sent) == {"id": "C", "amount": 9, "extra": 1}


def test_a_claim_may_give_both_names_only_if_they_agree(schema):
    assert schema.payload({"amount": 9, "Billed Total": "9.0"}) == {"amount": 9}
    assert schema.payload({"amount": None, "Billed Total": 9}) == {"amount": 9}
    with pytest.raises(InputError, match="Billed Total: 'amount' is given twice, as 9 and as 10"):
        schema.payload({"amount": 9, "Billed Total": 10})
    with pytest.raises(InputError, match="given twice"):
        schema.payload({"amount": None, "Billed Total": 9, "billed-total": float("nan")})


def test_a_claim_stored_under_the_old_name_is_the_same_claim(schema):
    stored = {"ref": "C", "BILLED_TOTAL": "9", "comment": "x"}
    assert schema.read_stored(stored) == {"id": "C", "amount": 9.0}
    assert schema.same_values(stored, {"id": "C", "amount": 9})
    assert not schema.same_values(stored, {"id": "C", "amount": 10})
    assert schema.read_stored({"Billed Total": 1, "amount": 2}) == {"amount": 2.0}


def test_files_may_use_either_name(saved, schema):
    path = saved("Ref,billed_total,COMMENT,Outcome", "A,5,x,no", "B,7.5,y,yes")
    for table in read_training_table(path, spec()), read_later_table(path, schema, ["amount"]):
        assert table.claims() == [{"id": "A", "amount": 5}, {"id": "B", "amount": 7.5}]
        assert table.label_cells.to_list() == ["no", "yes"]


def test_a_file_may_span_the_renaming(saved):
    lines = "id,amount,Billed Total,remark,comment,fraud", "A,,5,x,y,no", "B,7,,,,yes", "C,8.50,8.5,,,no"
    assert read_training_table(saved(*lines), spec()).amounts.tolist() == [5, 7, 8.5]
    with pytest.raises(InputError, match='row 5: Billed Total is an alias of amount, but holds "2" against "1"'):
        read_training_table(saved(*lines, "D,1,2,,,no"), spec())


def test_an_alias_of_no_column_is_refused_with_the_nearest(saved):
    with pytest.raises(InputError, match=r"aliases\.brand: the table has no column 'mak'; the nearest is 'make'"):
        read_training_table(saved("id,amount,make,remark,fraud", "A,5,VW,x,no"), spec({"brand": "mak"}))


@pytest.mark.parametrize(
    ("aliases", "cause"),
    [
        ({"amount": "billed"}, "also uses 'amount' as a column's own name"),
        ({"Fraud": "make"}, "also uses 'Fraud' as a column's own name"),
        ({"a": "b", "b": "c"}, "also uses 'b' as a column's own name"),
        ({"a b": "c", "A_B": "d"}, "cannot stand for both 'c' and 'd'"),
        ({"billed": "Amount"}, "spell 'Amount' as the rest of the spec does"),
        ({"billed": "^a.*$"}, "a column cannot be named"),
        ({" ": "amount"}, "write each alias as"),
    ],
)
def test_aliases_that_could_mean_two_things_are_refused(aliases, cause):
    with pytest.raises(ValidationError, match=cause):
        spec(aliases)
