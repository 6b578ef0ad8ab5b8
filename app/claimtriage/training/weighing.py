"""How many stored claims each known outcome stands for. Outcomes come mostly for what was investigated."""

from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.decision.weights import verdict_weights


@dataclass(frozen=True)
class Decided:
    """Claims that the service decided."""

    outcomes: Floats  # 1, 0 or NaN
    chances: Floats  # of being sent to investigation
    sent: Flags  # by the decision itself: a referral has no known chance
    audited: Flags
    sources: Indexes  # of the cases
    savings: Floats  # that the cases were expected to bring


def weigh(claims: Decided) -> tuple[Floats, Flags]:
    """Each outcome's weight, and the claims that have no outcome and none that stands for them."""
    known, sent = ~np.isnan(claims.outcomes), claims.sent
    weights = known.astype(np.float64)  # an outcome that came unasked stands for its own claim alone
    worked = np.bincount(claims.sources, known & sent)[claims.sources]
    alerts, audits, passed_over = sent & ~claims.audited, known & claims.audited, ~sent & (claims.chances > 0)
    weights[alerts] = verdict_weights(
        claims.chances[alerts], known[alerts], claims.sources[alerts], claims.savings[alerts]
    )
    # Audits are not worked by their saving, and are few, so all share alike in standing for the unworked ones.
    weights[audits] = claims.audited.sum() / max(audits.sum(), 1) / claims.chances[audits]
    # The first few verdicts must not speak for a whole backlog.
    weights[sent] = np.minimum(weights[sent], worked[sent] / claims.chances[sent])
    if (known & passed_over).any():
        weights[audits] = _beside_reported(claims.outcomes[audits], weights[audits], claims.outcomes[passed_over])
    spoken_for = np.where(sent, worked > 0, passed_over & audits.any())
    return weights, ~known & ~spoken_for


def _beside_reported(audits: Floats, weights: Floats, passed_over: Floats) -> Floats:
    """Audits stand only for the accepted claims that nobody reported on, or reported frauds would count twice."""
    others = weights - 1
    for outcome in (0, 1):
        if total := others[audits == outcome].sum():
            others[audits == outcome] *= max(0, 1 - (passed_over == outcome).sum() / total)
    return 1 + others * min(1, np.isnan(passed_over).sum() / max(others.sum(), 1))
