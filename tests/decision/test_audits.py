"""Each accepted claim's chance of an audit."""

import numpy as np
import pytest

from claimtriage.decision.audits import audit_chance, audit_sizes, usual_amount


@pytest.mark.parametrize("share", [0.01, 0.2, 0.7, 1])
@pytest.mark.parametrize("tail", [0, 0.5, 3])
def test_chances_follow_the_amount_and_average_the_share(share, tail):
    amounts = np.sort(np.random.default_rng(0).lognormal(7, tail, 5_000))
    amounts = np.append([np.nan, 0, -50], amounts)
    chances = audit_chance(share, audit_sizes(amounts, usual_amount(amounts, np.ones(len(amounts)))))
    assert chances.mean() == pytest.approx(share, rel=1e-3)
    assert chances[0] == chances[1] == share
    assert (np.diff(chances[2:]) >= 0).all() and share / 4 <= chances.min() <= chances.max() <= min(1, 4 * share)


def test_without_amounts_every_claim_has_the_same_chance():
    assert usual_amount(np.array([np.nan, 0, -1]), np.ones(3)) is None
    assert audit_sizes(np.array([10.0, 1e6]), None).tolist() == [1, 1]


@pytest.mark.filterwarnings("error")
def test_no_amount_is_too_large():
    assert audit_sizes(np.array([1e308, -1e308]), 0.5).tolist() == [4, 0.25]
