"""What settles 01/02/2024 and 1.234 where a column's own cells do not."""

import polars as pl
import pytest

from claimtriage.claims.claim_table import read_later_table
from claimtriage.claims.values import show
from claimtriage.errors import InputError
from claimtriage.service.policy.policy_files import read_list
from tests.support.claims import later_table
from tests.support.commands import output, run
from tests.training.synthetic import read

POINTS = {"amount": ["1200.5", "900.25"], "excess": ["50.5", "20.25"]}
MONTH_FIRST = {"filed": ["01/13/2024", "01/14/2024"], "lost": ["01/13/2024", "01/14/2024"]}


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


def values(table, name):
    (kind,) = (column.kind for column in table.columns if column.name == name)
    return [show(kind, value) for value in table.values[name]]


def training(**columns):
    return read(pl.DataFrame(columns).with_columns(fraud=0))


@pytest.fixture
def later(tmp_path):
    def later(trained, options=None, **columns):
        pl.DataFrame(columns).write_csv(path := tmp_path / "later.csv")
        return read_later_table(path, training(**trained).schema(), (), options=options)

    return later


@pytest.mark.parametrize(
    ("doubtful", "other", "expected"),
    [
        ("1.234", "2,5", 1234),
        ("1.234", "2.5", 1.234),
        ("01/02/2024", "13/02/2024", "2024-02-01"),
        ("01/02/2024", "02/13/2024", "2024-01-02"),
    ],
)
def test_another_column_settles_it(doubtful, other, expected):
    assert values(training(a=[doubtful], b=[other]), "a") == [expected]


@pytest.mark.parametrize("others", [{"b": ["2,5"], "c": ["2.5"]}, {"b": ["13/02/2024"]}, {"b": ["room 2,5"]}])
def test_columns_that_disagree_or_hold_another_kind_settle_nothing(others):
    with pytest.raises(InputError, match="could be read with a decimal point or a decimal comma"):
        training(a=["1.234"], **others)


def test_a_dollar_sign_settles_only_a_comma():
    assert values(training(a=["$5,097"]), "a") == [5097]
    for text in ("$5.097", "R$5,097", "€5,097"):
        with pytest.raises(InputError, match="could be read"):
            training(a=[text])


def test_a_later_file_is_spelled_as_in_training_unless_it_shows_otherwise(later):
    assert values(later(MONTH_FIRST, filed=["01/02/2024"], lost=["01/01/2024"]), "filed") == ["2024-01-02"]
    assert values(later(MONTH_FIRST, filed=["01/02/2024"], lost=["31/01/2024"]), "filed") == ["2024-02-01"]
    assert values(later(POINTS, amount=["1.234"], excess=["50,5"]), "amount") == [1234]


def test_amounts_a_thousand_times_too_small_are_questioned(later):
    with pytest.raises(InputError, match=r'"1.234" could be .* pass --decimal'):
        later(POINTS, {}, amount=["1.234", "950"])
    assert values(later(POINTS, {"decimal": ","}, amount=["1.234", "950"]), "amount") == [1234, 950]
    assert values(later(POINTS, {"decimal": "."}, amount=["1.234", "950"]), "amount") == [1.234, 950]
    assert values(later(POINTS, amount=["950.125"]), "amount") == [950.125]


def test_one_slip_does_not_turn_a_column_round(later):
    filed = ["01/02/2024"] * 50 + ["13/01/2024"]
    with pytest.raises(InputError, match="is spelled otherwise than in training"):
        later(MONTH_FIRST, filed=filed)
    assert values(later(MONTH_FIRST, {"dates": "month-first"}, filed=filed), "filed")[::50] == ["2024-01-02", None]


def test_a_german_spreadsheet_scores_as_the_plain_file_does(shared_site):
    table = later_table(60).with_columns(pl.col("submitted").str.to_datetime().dt.date())
    table = table.filter(pl.col("submitted").dt.day() <= 12)
    table.write_csv(shared_site.folder / "plain.csv")
    german = table.with_columns(
        pl.col("submitted").dt.to_string("%d.%m.%Y"),
        pl.col("amount").cast(pl.String).str.replace(r"\.", ",") + " €",
        pl.col("age").cast(pl.String).fill_null("NA"),
    )
    text = "Schäden 2024\r\n\r\n" + german.write_csv(separator=";", line_terminator=";;\r\n")
    (shared_site.folder / "german.csv").write_bytes(text.encode("cp1252"))

    command = ["score", "german.csv", "--out", "german-scores.csv"]
    for option, value in (("--encoding", "cp1252"), ("--dates", "day-first")):
        assert f"pass {option}" in run(shared_site, *command).err
        command += [option, value]
    output(shared_site, *command)
    assert output(shared_site, "evaluate", "german.csv", *command[4:]) == output(shared_site, "evaluate", "plain.csv")
    output(shared_site, "score", "plain.csv", "--out", "scores.csv")
    assert (shared_site.folder / "german-scores.csv").read_text() == (shared_site.folder / "scores.csv").read_text()
    output(shared_site, *command, "--record")
    assert "Recorded 0 decisions" in run(shared_site, "score", "plain.csv", "--record").err


@pytest.mark.parametrize("end", ["", ",", ";;"])
def test_a_watch_list_may_have_empty_trailing_columns(tmp_path, end):
    (tmp_path / "list.csv").write_text(f"P1{end}\nP2{end}\n")
    assert read_list(tmp_path / "list.csv", None, "utf-8") == ["P1", "P2"]
