import polars as pl
import pytest

from claimtriage.claims.formats import Formats
from claimtriage.claims.spec import ModelChoices, load_spec
from claimtriage.errors import InputError
from claimtriage.training.draft import draft_spec
from tests.training.synthetic import claims, groundwork, train

TABLE = claims(400)


@pytest.fixture
def draft(tmp_path):
    def draft(table, label=None, formats=Formats()):  # noqa: B008
        table.write_csv(tmp_path / "claims.csv")
        (tmp_path / "spec.toml").write_text(draft_spec(tmp_path / "claims.csv", formats, label), "utf-8")
        return load_spec(tmp_path / "spec.toml")

    return draft


def labelled(fraud, legitimate):
    return TABLE.with_columns(fraud=pl.when("fraud").then(fraud).otherwise(legitimate))


def one_of(*texts):
    return (pl.int_range(pl.len()) % len(texts)).replace_strict(dict(enumerate(texts)), return_dtype=pl.String)


def test_audits_are_proposed_with_their_cost(draft, tmp_path):
    costs = draft(TABLE).costs
    assert costs.audit_share == 0.02
    assert f"20 audits cost {20 * costs.investigation:,.0f}." in (tmp_path / "spec.toml").read_text()


def test_serials_are_a_time_only_under_a_name_for_one(draft):
    serials = TABLE.with_columns(pl.col("filed").cast(pl.Int32) + 25_569)
    assert draft(serials).columns.time == "filed"
    assert draft(serials.rename({"filed": "reported mileage"})).columns.time is None


def test_roles_are_guessed_from_names_and_contents(draft):
    table = TABLE.rename({"id": "ClaimID", "filed": "Date_Submitted", "amount": "Claim Amount", "fraud": "Is_Fraud"})
    extras = {"Provider_ID": one_of("P1", "P2"), "Gender": one_of("F", "M"), "Approved_Amount": pl.col("Claim Amount")}
    spec = draft(table.select(pl.lit("yes").alias("Fraud_Checked"), pl.all(), **extras))
    assert spec.columns.model_dump(exclude_defaults=True) == {
        "label": "Is_Fraud",
        "id": ("ClaimID",),
        "time": "Date_Submitted",
        "amount": "Claim Amount",
        "entities": ("Provider_ID",),
        "protected": ("Gender",),
        "ignore": ("Fraud_Checked", "Approved_Amount"),
    }


@pytest.mark.parametrize("written", [pl.col("filed").dt.strftime("%Y%m%d"), pl.col("filed").cast(pl.Int32) + 25_569])
def test_dates_written_as_numbers_are_found(draft, written):
    assert draft(TABLE.with_columns(written).rename({"filed": "Claim Date"})).columns.time == "Claim Date"


@pytest.mark.parametrize(
    ("fraud", "legitimate"),
    [
        (["Phantom Billing", "Upcoding"], ["No Fraud"]),
        (["Services not rendered", "Non-existent patient", "No valid licence"], ["None"]),
        (["Not genuine"], ["Genuine", "Fraud not found"]),
        (["Fraud"], ["Non-Fraud", "NotFraud"]),
        (["2"], ["1"]),
        (["Betrug"], ["Ehrlich"]),
    ],
)
def test_label_values_are_sorted_into_the_two_lists(draft, fraud, legitimate):
    labels = draft(labelled(one_of(*fraud), one_of(*legitimate))).labels
    assert (set(labels.fraud), set(labels.legitimate)) == (set(fraud), set(legitimate))


def test_undecided_claims_are_in_neither_list_however_common(draft):
    labels = draft(labelled(one_of("Staged"), one_of("Pending", "Pending", "Paid"))).labels
    assert (labels.fraud, labels.legitimate) == (("Staged",), ("Paid",))


@pytest.mark.parametrize("frauds", [["Y"], ["Staged"], ["Claimant fraud", "Garage fraud"]], ids=str)
def test_where_only_frauds_are_labelled_the_user_has_to_say_what_blank_means(draft, frauds):
    table = labelled(one_of(*frauds), None)
    spec = draft(table)
    assert spec.labels.legitimate == ()
    with pytest.raises(InputError, match='blank = "legitimate"'):
        groundwork(table, spec)


@pytest.mark.parametrize(
    "table",
    [
        labelled(one_of("Staged", "Inflated"), one_of("No Fraud")),
        TABLE.select("risk", "fraud"),
        TABLE.with_columns(filed=pl.col("filed").dt.year()).rename({"filed": "Year"}),
        TABLE.rename(
            {"amount": 'amount\n"€" \\ #', "channel": "Days:Policy-Claim [a]", "fraud": "欺诈 fraud?"}
        ).with_columns((pl.nth(2) * (1 - pl.nth(5) * 0.1)).round(2).alias("x\x7f = y")),
    ],
    ids=["many labels", "no id, time or amount", "years", "odd names"],
)
def test_a_draft_trains(draft, table):
    spec = draft(table).model_copy(update={"model": ModelChoices(members="logistic")})
    assert "risk" in train(table, spec).model.used


@pytest.mark.parametrize(
    "table", [TABLE.head(1), TABLE.head(12), TABLE.select("fraud")], ids=["1", "12", "label alone"]
)
def test_a_table_too_small_to_train_on_still_gets_a_draft(draft, table):
    assert draft(table).columns.label == "fraud"


def test_the_label_can_be_named_and_formats_are_kept(draft):
    table = TABLE.rename({"fraud": "Betrug"})
    with pytest.raises(InputError, match=r"no label was found.*--label"):
        draft(table)
    with pytest.raises(InputError, match="no column 'Betrg'; the nearest is 'Betrug'"):
        draft(table, "Betrg")
    spec = draft(table, "Betrug", Formats(dates="day-first"))
    assert (spec.columns.label, spec.formats.dates) == ("Betrug", "day-first")


@pytest.mark.parametrize(
    ("fraud", "legitimate", "other"),
    [("Y", "N", "?"), ("1", "0", "-1"), ("Fraud - paid", "Cleared", "Referred"), ("Staged", "No Fraud", "Paid")],
)
def test_a_value_that_does_not_say_fraud_is_only_counted(draft, tmp_path, fraud, legitimate, other):
    table = labelled(one_of(fraud), one_of(legitimate, legitimate, other))
    labels = draft(table).labels
    assert (labels.fraud, labels.legitimate) == ((fraud,), (legitimate,))
    assert f'"{other}" ({len(table.filter(fraud=other))})' in (tmp_path / "spec.toml").read_text()


def test_columns_named_like_an_outcome_are_ignored(draft):
    late, early = ("Amount Paid", "DateClosed", "Status"), ("Premium Paid", "Marital Status", "Employment Status")
    assert draft(TABLE.with_columns(**dict.fromkeys(late + early, one_of("a", "b")))).columns.ignore == late


def test_whole_numbers_named_like_codes_are_categories(draft):
    codes = dict.fromkeys(("insured_zip", "Postcode", "Cause Code", "doors"), one_of("11", "41"))
    spec = draft(TABLE.with_columns(**codes, code_score="risk"))
    assert spec.columns.categories == ("insured_zip", "Postcode", "Cause Code")


@pytest.mark.parametrize(
    ("cell", "flag"), [(b'"1,234"', "--decimal"), (b"01/02/2024", "--dates"), (b"caf\xe9", "--encoding")]
)
def test_a_refusal_names_the_flag_since_there_is_no_spec_yet(tmp_path, cell, flag):
    (tmp_path / "claims.csv").write_bytes(b"fraud,x\nyes," + cell)
    with pytest.raises(InputError, match=f"pass {flag} "):
        draft_spec(tmp_path / "claims.csv", Formats(), None)


def test_a_nested_column_is_ignored(tmp_path):
    TABLE.with_columns(parts=pl.concat_list("risk")).write_parquet(tmp_path / "claims.parquet")
    assert '"parts",  # it holds lists' in draft_spec(tmp_path / "claims.parquet", Formats(), None)
