"""What the command line and the console call the report's parts."""

from claimtriage.monitoring.drift import LEAST, Moved
from claimtriage.monitoring.missed import Estimate
from claimtriage.monitoring.report import Drift
from claimtriage.training.rates import Rate

SOURCES = {
    "cost": "model alerts",
    "case": "revised after a fraud verdict",
    "unfamiliar": "unfamiliar claims",
    "duplicate": "duplicates",
    "rule": "rules",
    "audit": "random audits",
    "referral": "referrals",
    "no_case": "verdicts with no case",
}
LEVELS = {
    "large": "large shift",
    "moderate": "moderate shift",
    "steady": "steady",
    "follows_time": "moves with time",
    "too_few": "too few claims",
}


def share(value: float | None) -> str:
    return "-" if value is None else f"{value:.{int(0 < value < 0.0995 or 0.995 <= value < 1)}%}"


def between(rate: Rate | Estimate) -> str:
    return f"{share(rate.low)} to {share(rate.high)}"


def shift(moved: Moved) -> str:
    change = moved.shift
    return f"{change.values}: from {share(change.before)} to {share(change.now)} of claims" if change else ""


def drift_basis(drift: Drift) -> str:
    if drift.sample < LEAST:
        return f"Drift needs {LEAST} claims in the period, and it has {drift.sample:,}."
    if drift.reference < LEAST:
        return f"Drift of fields needs {LEAST} of the live version's training claims, and {drift.reference} are stored."
    text = f"{drift.sample:,} of the period's claims against {drift.reference:,} that the live version learned from."
    return text + " The score is compared with the version's first decisions." * (drift.score_reference != "training")
