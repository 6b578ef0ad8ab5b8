"""Decisions and verdicts on past days, made by the service's own use cases."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from claimtriage.service.access import Caller, Role
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.policy import policies
from tests.support.claims import synthetic_table

CALLER = Caller("past", Role.ADMIN)


def noon(days_ago):
    return datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0) - timedelta(days_ago)


def set_policy(site, **changes):
    policies.save(site.database, policies.propose(site, changes), "test")


def decide(site, claims, at):
    (replies,) = score_and_record(site, [Submission(CALLER, claims)], now=at).replies
    return [json.loads(reply) for reply in replies]


def judge(site, claim_id, verdict, at, **details):
    record_verdict(site.database, CALLER, Feedback(claim_id=claim_id, verdict=verdict, **details), None, at)


def live_through(site, weeks, claims_a_week):
    """Synthetic weeks up to yesterday. Most cases get their true verdict within three weeks."""
    random = np.random.default_rng(0)
    for week in range(weeks):
        at = noon(7 * (weeks - week) - 6)
        table = synthetic_table(claims_a_week, seed=100 + week, first_day=datetime(2024, 1, 1))
        for reply, fraud in zip(decide(site, table.to_dicts(), at), table["fraud"], strict=True):
            settled = at + timedelta(random.uniform(1, 20))
            if reply["decision"] == "investigate" and settled < noon(1) and random.random() < 0.9:
                details = {"recovered_amount": round(random.uniform(0, 1500))} if fraud == "yes" else {}
                judge(site, reply["claim_id"], "fraud" if fraud == "yes" else "legitimate", settled, **details)
