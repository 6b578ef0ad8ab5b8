import numpy as np
import pytest

from claimtriage.arrays import sigmoid
from claimtriage.features.encoding import encode
from claimtriage.features.inputs import Filled, Number
from claimtriage.model.additive import Additive, Curve
from claimtriage.model.ensemble import Ensemble, Member
from claimtriage.model.reasons import Explainer, effect


def explain(inputs, claim):
    """By a model in which each input's SHAP value is the input itself."""
    itself = Curve(np.array([-9.0, 9.0]), np.array([-9.0, 9.0]), 0.0)
    member = Member("sum", 1.0, np.arange(len(inputs)), Additive(-1.0, (itself,) * len(inputs)))
    return Explainer(Ensemble(-2.0, (member,)), inputs, "fraud").explain([claim], encode(inputs, [claim]))[1][0]


def test_the_five_largest_are_reasons_and_the_rest_is_summed():
    claim = {"a": 0.001, "b": -2.0, "c": 0.1, "d": 1.0, "e": 0.0005, "f": -0.5, "g": 0.002}
    found = explain([Number(name, 0.0) for name in claim], claim)
    assert [reason["text"] for reason in found["reasons"]] == [
        "b is -2 (typically 0), which lowers the odds of fraud by 86%.",
        "d is 1 (typically 0), which multiplies the odds of fraud by 2.7.",
        "f is -0.5 (typically 0), which lowers the odds of fraud by 39%.",
        "c is 0.1 (typically 0), which raises the odds of fraud by 11%.",
        "g is 0.002 (typically 0), which hardly moves the odds of fraud.",
    ]
    assert (found["base_log_odds"], found["other_log_odds"]) == pytest.approx((-3, 0.0015))
    assert found["probability"] == pytest.approx(sigmoid(-3 + sum(claim.values())))


@pytest.mark.parametrize(("factor", "said"), [(16.62, "16.6"), (99.97, "100"), (1927.5, "1,900")])
def test_a_large_factor_is_rounded(factor, said):
    assert effect(np.log(factor), "fraud") == f", which multiplies the odds of fraud by {said}."


@pytest.mark.parametrize(("value", "start"), [(0.5, "a is filled in,"), (2.0, "a is 2 "), (-4.0, "a is -4 ")])
def test_a_fields_inputs_are_one_reason_in_the_words_of_the_strongest(value, start):
    (reason,) = explain([Number("a", 0.0), Filled("a")], {"a": value})["reasons"]
    assert (reason["field"], reason["contribution"]) == ("a", pytest.approx(value + 1))
    assert reason["text"].startswith(start)
