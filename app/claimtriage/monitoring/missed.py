"""The fraud among claims that were auto-accepted, as random audits show it."""

from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.monitoring.casebook import Casebook, Tally
from claimtriage.training.rates import Z


@dataclass(frozen=True)
class Estimate:
    """With a 95% interval."""

    value: float
    low: float
    high: float

    def within(self, least: float, most: float) -> "Estimate":
        return Estimate(*(min(max(figure, least), most) for figure in (self.value, self.low, self.high)))


@dataclass(frozen=True)
class Missed:
    accepted: int
    beyond_audits: int  # of those, accepted by a rule or with no audit share; the estimates leave them out
    audits: int
    audit_verdicts: int  # of fraud or legitimate
    audit_frauds: int
    frauds: Estimate | None
    money: Estimate | None
    model_expects: float  # the money that the probabilities themselves put on the same claims
    found_later: int  # accepted claims confirmed as fraud by another way, such as a referral
    found_later_money: float
    summary: str


def missed_fraud(book: Casebook, weights: Floats, tally: Tally) -> Missed:
    unaudited, audits = book.unaudited(weights), book.came_from("audit")
    fraud, stakes, stands_for = book.fraud[unaudited > 0], book.stake[unaudited > 0], unaudited[unaudited > 0]
    later = book.came_from("referral", "no_case") & book.fraud & (book.accepted == 1) & (book.observed == 0)
    frauds = money = None
    if len(fraud) and tally.auditable:
        known = later & (book.chance > 0)
        stands_for *= tally.auditable / stands_for.sum()
        frauds = total(fraud, stands_for).within(int(known.sum()), tally.auditable)
        # Fraud leans to large claims, which a few audits may all have missed: so the mean stake, weighted by stake.
        large = tally.auditable_squares / (tally.auditable_stakes or 1)
        money = total(fraud, stands_for, stakes, large).within(float(book.stake[known].sum()), tally.auditable_stakes)
    verdicts = int((audits & book.labelled).sum())
    return Missed(
        accepted=round(tally.accepted),
        beyond_audits=round(tally.accepted - tally.auditable),
        audits=int(audits.sum()),
        audit_verdicts=verdicts,
        audit_frauds=int((audits & book.fraud).sum()),
        frauds=frauds,
        money=money,
        model_expects=tally.auditable_expected,
        found_later=int(later.sum()),
        found_later_money=float(book.stake[later].sum()),
        summary=_summary(frauds, money, verdicts, tally),
    )


def total(fraud: Flags, stands_for: Floats, sizes: Floats | float = 1.0, unseen: float = 1.0) -> Estimate:
    """The size of the fraud among the unaudited claims, from the audits and how many of them each stands for.

    Frauds are rare, so a normal interval would be too narrow, and empty where none was found. This is the gamma
    interval for weighted counts (Fay and Feuer), whose upper end allows for one more fraud, of size `unseen`.
    """
    spreads = stands_for * (stands_for + 1)  # of the draw, and of the unaudited claims themselves
    value, variance = float(stands_for @ (fraud * sizes)), float(spreads @ (fraud * sizes**2))
    # How many claims an audit of such a fraud would stand for: a large claim is audited more often.
    heavy = float(np.average(stands_for, weights=stands_for * (sizes**2 + 1e-9)))
    # Audits that met only small frauds understate the spread too, so it is at least that of frauds of size `unseen`.
    upward = max(variance, value * (heavy + 1) * unseen) + heavy * (heavy + 1) * unseen**2
    high = _gamma_quantile(value + heavy * unseen, upward, Z)
    return Estimate(value, _gamma_quantile(value, variance, -Z), high)


def _gamma_quantile(mean: float, variance: float, z: float) -> float:
    """By Wilson and Hilferty's cube, since SciPy is too heavy for a serving process."""
    ninth = variance / mean / mean / 9 if mean else 0.0
    return mean * max(0.0, 1 - ninth + z * float(np.sqrt(ninth))) ** 3


def _summary(frauds: Estimate | None, money: Estimate | None, verdicts: int, tally: Tally) -> str:
    if not tally.accepted:
        return "No claim was auto-accepted in this period."
    if not tally.auditable:
        return "Missed fraud is unknown: no auto-accepted claim could be audited. Set an audit share in the policy."
    if not frauds or not money:
        return "Missed fraud is unknown until audits have verdicts."
    among = f"among {tally.auditable:,.0f} auto-accepted claims"
    audits = f"{verdicts:,} audit{'s' * (verdicts != 1)}"
    if not frauds.value:
        return f"{audits} found no fraud. Up to {frauds.high:,.0f} frauds, worth {money.high:,.0f}, may be {among}."
    return (
        f"Going by {audits}, the number of frauds {among} is about {frauds.value:,.0f} "
        f"({frauds.low:,.0f} to {frauds.high:,.0f}), worth about {money.value:,.0f} "
        f"({money.low:,.0f} to {money.high:,.0f})."
    )
