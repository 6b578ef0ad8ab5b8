import numpy as np
import pytest

from claimtriage.decision.policy import Policy
from claimtriage.decision.rulings import Facts, decide

POLICY = Policy(investigation=200, average_claim=2000, recovery_rate=0.5)


@pytest.mark.parametrize(
    ("amount", "threshold", "saving_if_certain"),
    [(4000, 0.1, 1800), (400, 1, 0), (100, 1, -150), (0, 0.2, 800), (np.nan, 0.2, 800), (-4000, 1, -200)],
)
def test_the_cost_rule(amount, threshold, saving_if_certain):
    stakes = POLICY.stakes(np.array([amount], float))
    assert POLICY.thresholds(stakes).tolist() == [threshold]
    assert POLICY.expected_savings(np.ones(1), stakes).tolist() == [saving_if_certain]


@pytest.mark.parametrize(
    ("facts", "expected"),
    [
        ("", ("auto_accept", "cost")),
        ("alert", ("investigate", "cost")),
        ("held", ("investigate", "case")),
        ("alert held", ("investigate", "cost")),
        ("alert released", ("auto_accept", "false_positive")),
        ("alert released held", ("investigate", "cost")),
        ("copy", ("investigate", "duplicate")),
        ("alert released copy", ("investigate", "duplicate")),
        ("unfamiliar", ("investigate", "unfamiliar")),
        ("alert released unfamiliar", ("investigate", "unfamiliar")),
    ],
)
def test_what_overrides_the_cost_rule(facts, expected):
    known = Facts("C1", 0.0, **{name: name in facts for name in ("alert", "released", "unfamiliar", "copy")})
    assert decide(known, "held" in facts) == expected
