"""Synthetic motor claims: six labelled months, and then a year in whose fourth month a new scheme starts."""

from datetime import datetime

import numpy as np
import polars as pl

from claimtriage.arrays import sigmoid

START, MONTH_DAYS = datetime(2021, 1, 1), 30
HISTORY_MONTHS, MONTHS, SCHEME_MONTH = 6, 12, 4
INVESTIGATION = 250
KINDS = {"collision": 0.5, "glass": 0.2, "injury": 0.12, "water": 0.1, "theft": 0.08}
TYPICAL_AMOUNTS = {"collision": 2_400, "glass": 500, "injury": 4_000, "water": 1_800, "theft": 5_000}
CHANNELS = {"agent": 0.3, "phone": 0.3, "web": 0.2, "app": 0.2}
GARAGES = 60
SCHEMES = {
    "whiplash": "invented injuries, mostly filed through the app, on policies like anyone's",
    "ring": "staged collisions at three garages, for half as much again as the usual bill",
}
SPEC = f"""
[columns]
label = "fraud"
id = "claim_id"
time = "submitted"
amount = "amount"

[costs]
investigation = {INVESTIGATION}
"""
HIDDEN = "fraud", "in_scheme", "month", "verdict_month", "inconclusive"


def generate(claims_a_month: int, seed: int, scheme: str, scheme_share: float) -> pl.DataFrame:
    """In time order. Months up to 0 are history. A verdict takes 10 to 50 days, and one in twelve settles nothing."""
    random, size = np.random.default_rng(seed), (HISTORY_MONTHS + MONTHS) * claims_a_month
    days = np.sort(random.uniform(-HISTORY_MONTHS * MONTH_DAYS, MONTHS * MONTH_DAYS, size))
    month = days // MONTH_DAYS + 1
    kind, channel = (random.choice(list(shares), size, p=list(shares.values())) for shares in (KINDS, CHANNELS))
    garage, inflated = random.integers(GARAGES, size=size), np.ones(size)

    in_scheme = (month >= SCHEME_MONTH) & (random.random(size) < scheme_share)
    true_to_type = in_scheme & (random.random(size) < 0.85)
    if scheme == "whiplash":
        kind[in_scheme], channel[true_to_type] = "injury", "app"
    else:
        kind[in_scheme], inflated[in_scheme] = "collision", 1.5
        garage[true_to_type] = random.integers(3, size=true_to_type.sum())

    policy_months, prior_claims = random.exponential(48, size).round(), random.poisson(0.6, size)
    police, delay = random.random(size) < 0.6, random.exponential(6, size).round()
    log_odds = -5.6 + 2.0 * (policy_months < 6) + 1.6 * (kind == "theft") + 1.1 * ~police + 0.7 * prior_claims
    log_odds += 1.2 * (delay > 14)
    amount = np.vectorize(TYPICAL_AMOUNTS.get)(kind) * inflated * random.lognormal(0, 0.5, size)
    return pl.DataFrame(
        {
            "claim_id": [f"C{row}" for row in range(size)],
            "submitted": np.datetime_as_string(np.datetime64(START) + (days * 86_400).astype("timedelta64[s]"), "s"),
            "amount": amount.round(2),
            "kind": kind,
            "channel": channel,
            "garage": [f"garage {number}" for number in garage],
            "policy_months": policy_months,
            "prior_claims": prior_claims,
            "police_report": np.where(police, "yes", "no"),
            "days_to_report": delay,
            "driver_age": random.integers(18, 85, size),
            "fraud": in_scheme | (random.random(size) < sigmoid(log_odds)),
            "in_scheme": in_scheme,
            "month": month.astype(int),
            "verdict_month": ((days + random.uniform(10, 50, size)) // MONTH_DAYS + 1).astype(int),
            "inconclusive": random.random(size) < 1 / 12,
        }
    )
