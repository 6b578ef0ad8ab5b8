import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from claimtriage.claims.labels import read_outcomes
from claimtriage.errors import InputError
from tests.training.synthetic import read


def outcomes(cells, filed=None, **labels):
    table = pl.DataFrame({"make": "VW", "fraud": cells} | ({"filed": filed} if filed else {}))
    return read_outcomes(read(table, labels=labels))


def test_the_usual_spellings_need_no_lists():
    assert outcomes(["Yes", " n", "TRUE", "false", "1.0", "0", "y", "NO"]).labels.tolist() == [1, 0] * 4


def test_with_both_lists_other_values_are_unlabelled_and_counted():
    found = outcomes(["forged", "OK", "open", "open", "yes"], fraud="Forged", legitimate="ok", blank="legitimate")
    assert_array_equal(found.examples, [1, 0, nan, nan, nan])
    assert found.unlisted == {"open": 2, "yes": 1}


def test_other_values_that_are_equally_common_come_in_a_fixed_order():
    found = outcomes([*"qdzamkz", None], fraud="forged", legitimate="ok", blank="unknown")
    assert list(found.unlisted) == [*"zadkmq"]


def test_a_list_overrules_the_usual_meaning():
    assert outcomes(["0", "1"], fraud=0, legitimate=1).labels.tolist() == [1, 0]


@pytest.mark.parametrize("lists", [{}, {"fraud": "yes"}, {"legitimate": "no"}])
def test_any_other_label_is_refused_by_value_and_row(lists):
    with pytest.raises(InputError, match="row 4: the label 'maybe' is neither"):
        outcomes(["yes", "no", "maybe"], **lists)


def test_up_to_a_fifth_of_blanks_are_left_out():
    assert_array_equal(outcomes([1, 0, 0, 0, None]).examples, [1, 0, 0, 0, nan])


def test_more_blanks_need_a_meaning():
    cells = [1, 0, 0, None]
    with pytest.raises(InputError, match=r'(?s)25% of the claims .* blank = "legitimate".* blank = "unknown"'):
        outcomes(cells)
    assert_array_equal(outcomes(cells, blank="unknown").examples, [1, 0, 0, nan])
    never_suspected = outcomes(cells, blank="legitimate")
    assert_array_equal([never_suspected.examples, never_suspected.labels], [[1, 0, 0, 0], [1, 0, 0, nan]])


@pytest.mark.parametrize("rule", [{}, {"blank": "legitimate"}])
def test_recent_claims_are_left_out_while_only_some_have_labels(rule):
    filed = ["2024-01-01", "2024-01-02", "2024-05-25", "2024-06-01", "2024-06-01"]
    assert_array_equal(outcomes([1, 0, 1, None, None], filed, **rule).examples, [1, 0, nan, nan, nan])
    assert_array_equal(outcomes([1, 0, 1, 0, 0], filed, **rule).examples, [1, 0, 1, 0, 0])


def test_a_label_is_known_after_its_delay_or_from_the_next_period():
    assert outcomes([1], ["1970-01-02"], delay_days=7).known_at.tolist() == [8 * 86_400]
    assert outcomes([1, 0], [1994, 1995]).known_at.tolist() == [1995, 1996]
