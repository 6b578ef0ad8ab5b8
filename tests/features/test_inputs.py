import numpy as np
import pytest

from claimtriage.claims.expressions import Expression
from claimtriage.claims.values import Column, Kind
from claimtriage.features.encoding import encode
from claimtriage.features.inputs import (
    Category,
    Derived,
    Filled,
    Gap,
    Hour,
    Number,
    Prefix,
    Range,
    Remembered,
    Weekday,
    words,
)

moment = Column("", Kind.DATE).read
MAKE = Category("x", ("VW", "12"))
CARS = Range("x", ("1", "2 to 4"))
AREA = Prefix("x", ("ab", "cd"), length=2)
HALF = Derived("half", Expression("x / 2", ("x",), ()))


@pytest.mark.parametrize(
    ("source", "value", "encoded", "text"),
    [
        (Number("x", 40.0), 12_345.5, 12_345.5, "x is 12,345.50 (typically 40)"),
        (Number("x", 40.0), None, np.nan, "x is unknown"),
        (MAKE, "vw", 1, 'x is "VW"'),
        (MAKE, "12.0", 2, 'x is "12"'),
        (MAKE, None, 0, "x is blank"),
        (MAKE, "Tesla", np.nan, "x is unknown"),
        (Category("x", (101.0, 205.0)), 205.0, 2, 'x is "205"'),
        (CARS, "2 TO 4", 2, 'x is "2 to 4"'),
        (CARS, None, np.nan, "order of x is unknown"),
        (AREA, "CD1 2EF", 2, 'x starts with "cd"'),
        (AREA, "ZZ1", np.nan, "first 2 of x is unknown"),
        (Weekday("x"), moment("2024-03-03 23:59"), 6, "x is a Sunday"),
        (Weekday("x"), moment("1969-12-29 01:00"), 0, "x is a Monday"),
        (Hour("x"), moment("2024-03-03 07:59"), 7, "x is in the hour from 07:00"),
        (Gap("x", "since"), moment("2024-03-01"), 2, "x is 2 days after since"),
        (Gap("x", "since"), moment("2024-02-27"), -1, "x is 1 day before since"),
        (Gap("x", "since"), moment("2024-02-28"), 0, "x is the same as since"),
        (Gap("x", "since"), None, np.nan, "days from since to x is unknown"),
        (Filled("x"), "text", 1, "x is filled in"),
        (Filled("x"), None, 0, "x is blank"),
        (HALF, 5.0, 2.5, "half is 2.50"),
        (HALF, None, np.nan, "half is unknown"),
    ],
)
def test_an_input_gives_its_number_and_its_words(source, value, encoded, text):
    (found,) = encode([source], [{"x": value, "since": moment("2024-02-28")}])[0]
    assert found == pytest.approx(encoded, nan_ok=True)
    assert words(source, found) == text


def test_a_row_is_a_claim_and_a_column_an_input():
    inputs = [Number("a", 0.0), Number("b", 0.0), MAKE]
    assert encode(inputs, [{"b": 2.0, "a": 1.0}, {"a": 3.0, "b": 4.0, "x": "VW"}]).tolist() == [[1, 2, 0], [3, 4, 1]]
    assert encode(inputs, []).shape == (0, 3)


@pytest.mark.parametrize(("at_zero", "text"), [("It is like no other", "It is like no other"), ("", "It is 0% alike")])
def test_a_zero_has_words_of_its_own_unless_the_version_was_trained_without(at_zero, text):
    likeness = Remembered("x", "likeness", 0, 1.0, ("x",), "It is ", " alike", "", True, at_zero)
    assert [words(likeness, value) for value in (0.0, 0.8)] == [text, "It is 80% alike"]


@pytest.mark.parametrize(
    ("after", "value", "text"),
    [
        (" times the usual", 1.04, "It is about the same as the usual"),
        (" times the usual", 1.1, "It is 1.1 times the usual"),
        (" days old", 1.0, "It is 1 day old"),
        (" days old", 1234.0, "It is 1,234 days old"),
        ("", 1.0, "It is 1"),
        (" alike", 0.004, "It is under 1% alike"),
        (" alike", 1.0, "It is 100% alike"),
    ],
)
def test_a_remembered_value_reads_as_one_would_say_it(after, value, text):
    assert words(Remembered("x", "any", 0, 1.0, ("x",), "It is ", after, "", after == " alike"), value) == text
