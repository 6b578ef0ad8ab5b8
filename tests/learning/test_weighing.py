"""Weights, and the comparison that rests on them."""

import numpy as np
import pytest

from claimtriage.claims.values import DAY
from claimtriage.training.challenge import deal, hold_out, judge, too_few
from claimtriage.training.evaluation import Judged
from claimtriage.training.sampling import faded, thin_weighted
from claimtriage.training.weighing import Decided, weigh

NAN = np.nan
WAYS = {"alert": (1, True, False), "audit": (0.1, True, True), "accepted": (0.1, False, False), "observed": (0, 0, 0)}


def weighed(*groups):
    """Each group is a count, a way and an outcome. Returns the weight of each group's first claim, and who is blind."""
    rows = [(outcome, *WAYS[way], list(WAYS).index(way)) for count, way, outcome in groups for _ in range(count)]
    outcomes, chances, sent, audited, sources = np.array(rows, float).T
    savings = np.random.default_rng(0).random(len(rows))
    weights, blind = weigh(Decided(outcomes, chances, sent > 0, audited > 0, sources.astype(int), savings))
    firsts = np.cumsum([0, *(count for count, *_ in groups[:-1])])
    return weights[firsts].tolist(), blind[firsts].tolist()


def test_audits_stand_for_the_accepted_claims_and_worked_cases_for_the_backlog():
    weights, blind = weighed(
        (10, "alert", 1), (10, "alert", NAN), (10, "audit", 0), (90, "accepted", NAN), (5, "observed", NAN)
    )
    assert weights == pytest.approx([2, 0, 10, 0, 0])
    assert blind == [False, False, False, False, True]


def test_without_a_worked_audit_nothing_stands_for_accepted_claims():
    weights, blind = weighed((10, "audit", NAN), (90, "accepted", NAN), (1, "accepted", 1))
    assert (weights, blind) == ([0, 0, 1], [True, True, False])


def test_one_verdict_does_not_speak_for_a_backlog():
    assert weighed((1, "audit", 1), (99, "audit", NAN), (900, "accepted", NAN))[0][0] == pytest.approx(10)


def test_a_reported_fraud_is_not_counted_again_through_the_audits():
    weights, _ = weighed((2, "audit", 1), (8, "audit", 0), (9, "accepted", 1), (81, "accepted", NAN))
    assert weights == pytest.approx([5.5, 10, 1, 0])  # 20 frauds in all, as the audits say


def test_where_every_outcome_is_known_each_stands_for_itself():
    assert weighed((3, "audit", 1), (7, "audit", 0), (9, "accepted", 1), (81, "accepted", 0))[0] == [1, 1, 1, 1]


def test_thinning_keeps_the_audits_and_the_totals():
    outcomes, weights = (np.arange(50_000) % 50 == 0) * 1.0, np.where(np.arange(50_000) % 99 == 0, 50.0, 1.0)
    rows, stands_for = thin_weighted(outcomes, weights, 6_000, seed=0)
    assert len(rows) == 6_000
    assert {*np.flatnonzero(weights > 1), *np.flatnonzero(outcomes)} <= set(rows)
    assert stands_for.sum() == pytest.approx(weights.sum(), rel=0.03)


def test_old_claims_fade_only_where_enough_later_frauds_are_left():
    ages = np.repeat([720, 540, 100, 0, -9_000], [4_000, 4_000, 4_000, 4_000, 3])  # in days; the last are mistyped
    plenty, few = (np.arange(len(ages)) % step == 0 for step in (2, 15))
    left_out = faded(-ages * float(DAY), plenty, seed=0)
    assert left_out[ages == 720].mean() == pytest.approx(0.5, abs=0.03)
    assert not left_out[ages < 720].any() and not faded(-ages * float(DAY), few, seed=0).any()


def test_a_claim_with_no_time_does_not_fade():
    times = np.repeat([-np.inf, 0], 2_000)
    assert not faded(times, np.ones(len(times)), seed=0).any()


def test_the_latest_unseen_outcomes_are_held_out():
    unseen = np.arange(1_200) >= 200
    assert np.flatnonzero(hold_out(unseen, np.arange(1_200) % 2)).tolist() == list(range(700, 1_200))
    assert np.flatnonzero(hold_out(unseen, np.arange(1_200) % 50 == 0)).tolist() == list(range(200, 1_200))
    assert too_few(1, np.arange(100) < 9).outcome == "too_little_evidence"
    assert too_few(1, np.arange(100) < 10) is None


def test_parts_take_turns_by_stretches_of_time():
    held = (np.arange(36) >= 12) & (np.arange(36) % 2 == 1)
    assert deal(held)[held].tolist() == [0, 0, 1, 1, 2, 2] * 2


def newly_flagged(fraud, weight=1.0):
    """The challenger flags claims of 1,000 that the champion puts at 2%. An investigation costs 100."""
    fraud, ones = np.array(fraud, float), np.ones(len(fraud))
    return judge(1, *(Judged(fraud, p * ones, p * ones > 0.1, 1_000 * ones, weight * ones, 100) for p in (0.02, 0.5)))


def test_a_gain_needs_more_than_one_lucky_audit():
    lucky, sure = newly_flagged([1, 0], weight=50), newly_flagged([1] * 6 + [0] * 4, weight=50)
    assert (lucky.outcome, lucky.gain) == ("no_gain", 40_000)
    assert (sure.outcome, sure.gain) == ("gain", 250_000)
    assert sure.gain == sure.challenger.savings - sure.champion.savings


def test_luck_alone_seldom_shows_a_gain():
    """Each changed decision breaks even, and a few audits outweigh the rest."""
    random, weights = np.random.default_rng(0), np.where(np.arange(40) < 8, 50.0, 1.0)
    lucky = [newly_flagged(random.random(40) < 0.1, weights).outcome == "gain" for _ in range(100)]
    assert sum(lucky) <= 10  # as a chance of 90% promises


def test_alerts_that_nobody_could_check_count_against_the_challenger():
    challenge = newly_flagged([1] * 10 + [0] + [NAN] * 200)
    assert challenge.outcome == "no_gain"
    assert (challenge.unverified, challenge.gain) == pytest.approx((200 * 80, 9_000 - 100 - 200 * 80))
