"""Synthetic days of alerts, against the best choice in hindsight and against first come, first served."""

import math

import numpy as np
import pytest

from claimtriage.decision.capacity import Room, Tally

DAYS, WARM_UP, USUAL = 21, 7, 200
ARRIVALS = {  # a day's alerts as a multiple of the usual, and how many come at once
    "steady": (lambda random, day: 1, 1),
    "bursty": (lambda random, day: random.lognormal(0, 0.5), 1),
    "weekly": (lambda random, day: 0.25 if day % 7 > 4 else 1.2, 1),
    "growing": (lambda random, day: 1.06 ** (day - 14), 1),
    "nightly": (lambda random, day: 1, 50),
}


def shares_of_the_best(arrivals, capacity):
    (volume, at_once), random, tally = ARRIVALS[arrivals], np.random.default_rng(1), Tally(capacity, {}, [])
    days = []
    for day in range(DAYS):
        worths = random.lognormal(6, 1.3, random.poisson(USUAL * volume(random, day)))
        batches = np.split(worths, range(at_once, len(worths), at_once))
        admitted = np.concatenate([tally.admit(day, None, batch) for batch in batches])
        assert admitted.sum() <= capacity
        days.append((worths[admitted].sum(), worths[:capacity].sum(), np.sort(worths)[-capacity:].sum()))
    ours, first_come, best = np.sum(days[WARM_UP:], axis=0)
    return ours / best, first_come / best


@pytest.mark.parametrize("capacity", [10, 60])
@pytest.mark.parametrize(
    ("arrivals", "least"), [("steady", 0.85), ("bursty", 0.75), ("weekly", 0.8), ("growing", 0.8), ("nightly", 0.9)]
)
def test_the_days_investigations_go_to_valuable_alerts(arrivals, least, capacity):
    """Each floor is under the worst of eight seeds."""
    ours, first_come = shares_of_the_best(arrivals, capacity)
    assert ours > least and first_come < 0.5


def test_a_file_in_chunks_gets_exactly_its_best():
    worths, tally = np.random.default_rng(0).permutation(300).astype(float), Tally(20, {}, [])
    admitted = [tally.admit(0, worths[at + 50 :], worths[at : at + 50]) for at in range(0, 300, 50)]
    assert sorted(worths[np.concatenate(admitted)]) == list(range(280, 300))


def test_what_cannot_be_turned_away_takes_room_first_and_gets_in_without_any():
    worths = np.array([5, math.inf, 9, 9])
    assert Room(2, 0, 0, np.zeros(0)).admit(worths).tolist() == [False, True, True, False]
    assert Room(-3, 9, 0, worths).admit(worths).tolist() == [False, True, False, False]
