import sys

import pytest

from claimtriage.claims.schema import Profile, Schema
from claimtriage.claims.spec import Spec
from claimtriage.claims.values import Column, Kind
from claimtriage.decision.rules import Rule, RuleBook

KINDS = {"amount": "number", "code": "number", "make": "category", "sent on": "date", "day": "date", "sex": "category"}
SCHEMA = Schema(
    Spec.model_validate(
        {
            "columns": {"label": "fraud", "amount": "amount", "protected": "sex"},
            "costs": {"investigation": 1},
            "aliases": {"brand": "make", "gender": "sex", "outcome": "fraud"},
        }
    ),
    tuple(Column(name, Kind(kind)) for name, kind in KINDS.items()),
    {"amount": Profile(0, 100.0), "make": Profile(0, "Ford", ("Ford",))},
)
LISTS = {"watched": ["ŠKODA ", "12"], "day": ["x"]}
CLAIM = {"amount": 500, "code": 12, "make": "Škoda", "sent on": "2025-03-01T09:30:00"}


def matched(rules, **changes):
    book = RuleBook(rules, LISTS, SCHEMA)
    assert not book.faults
    [rule] = book.match([SCHEMA.read(CLAIM | changes)], [0.25])
    return rule and rule.name


@pytest.mark.parametrize(
    ("when", "changes", "holds"),
    [
        ("amount > 499 and fraud_probability >= 0.25", {}, True),
        ("amount > 499 and fraud_probability > 0.25", {}, False),
        ("make in watched and brand in watched and code in watched", {}, True),
        ("make not in watched", {}, False),
        ("make in ('ford', 'škoda')", {}, True),
        ("amount > 1000 or make in watched", {"amount": None}, True),
        ("not (amount > 1000 and make == 'Ford')", {"amount": None}, True),
        ("not amount > 1000", {"amount": None}, False),
        ("amount > 1000 or make == 'Ford'", {"amount": None}, False),
        ("blank(amount)", {"amount": None}, True),
        ('"2025-03-01" <= field("sent on") < "2025-03-02"', {}, True),
        ('field("sent on") > "2025-03-01T10:00"', {}, False),
        ('field("sent on") - "2025-01-01" > 59', {}, True),
        ("make == '2025-03-01'", {"make": "2025-03-01"}, True),
        ("True", {}, True),
        pytest.param(f"code in({'1,' * 994}12)", {}, True, id="at the limit, with no spaces"),
        pytest.param(f"field('sent on')>max({'1,' * 980}'2025-02-28')", {}, True, id="and with a date"),
    ],
)
def test_a_condition(when, changes, holds):
    assert (matched([Rule("r", when)], **changes) == "r") == holds


@pytest.mark.parametrize("when", ["make != 'Ford'", "make not in watched", "blank(make)", "amount > 0 or make == 'x'"])
def test_what_is_unknown_accepts_nothing(when):
    assert matched([Rule("r", when)], make=None) == "r"
    assert matched([Rule("r", when, "auto_accept")], make=None) is None


def test_the_first_rule_that_investigates_comes_before_all_others():
    rules = [Rule("small", "amount < 1000", "auto_accept"), Rule("a", "code == 12"), Rule("b", "code > 5")]
    assert [matched(rules, code=code) for code in (12, 6, 1)] == ["a", "b", "small"]


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("amont > 5", "the nearest is 'amount'"),
        ("make in watchd", "the nearest is 'watched'"),
        ("sex == 'F'", "protected"),
        ("gender == 'F'", "protected"),
        ("outcome == 'yes'", "no stored column"),
        ("make in unheard_of", "no watch list 'unheard_of'"),
        ("amount > 1e9 and make > 3", "`make > 3` mixes up"),
        ("code > 'ten'", "mixes up"),
        ("make", "not a yes or a no"),
        ("make == watched", "COLUMN in watched"),
        ("make in day", "both a list and a column"),
        ('field("sent on") > 2025-10-11', 'in quotes: "2025-10-11"'),
        ('field("sent on") == "1/3/2025"', "YYYY-MM-DD"),
        ('field("sent on") == "2025-13-01"', "YYYY-MM-DD"),
        ("amount = 5", "not an expression"),
        ("amount > 5\0", "null bytes"),
        ("make.lower() == 'x'", "not allowed"),
    ],
)
def test_a_rule_that_cannot_work_is_named_and_never_applies(when, cause):
    book = RuleBook([Rule("bad", when), Rule("good", "amount > 0")], LISTS, SCHEMA)
    assert list(book.faults) == ["bad"] and cause in book.faults["bad"]
    assert book.match([SCHEMA.read(CLAIM)], [0.5])[0].name == "good"


def test_the_work_for_a_claim_does_not_grow_with_a_list():
    def calls(size):
        book = RuleBook([Rule("r", "make in long")], {"long": list(map(str, range(size)))}, SCHEMA)
        book.match([{"make": "1"}], [0.5])
        made = []
        sys.setprofile(lambda *event: made.append(event[1]))
        book.match([{"make": "1"}], [0.5])
        sys.setprofile(None)
        return len(made)

    assert calls(5_000) < 2 * calls(5)
