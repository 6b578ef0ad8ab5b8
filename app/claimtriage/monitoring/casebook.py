"""What a report knows of a period: a tally of its claims, and a row for each one with a case or a verdict."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self, get_args

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.decision.rulings import Basis
from claimtriage.decision.weights import verdict_weights

SOURCES = (*get_args(Basis), "referral", "no_case")  # the last is a claim that got a verdict all the same
ALERTS = tuple(basis for basis in get_args(Basis) if basis != "audit")
VERDICTS = "none", "inconclusive", "legitimate", "fraud"


class Tally(NamedTuple):
    """Claims, by their first decision. Those decided in observe mode count only in the last three."""

    claims: float = 0
    probability: float = 0  # summed
    accepted: float = 0  # and never sent to investigation
    auditable: float = 0  # of those, the ones that an audit could have drawn
    auditable_stakes: float = 0
    auditable_squares: float = 0  # of the stakes
    auditable_expected: float = 0  # the money that the model itself expects to lose on them
    observed: float = 0
    observed_alerts: float = 0
    observed_saving: float = 0  # expected


@dataclass(frozen=True)
class Casebook:
    """Each claim once, with the decision that opened its case, or else its first, and its latest verdict."""

    sequence: Floats
    at: Floats  # seconds: when the case opened, or else when the claim was decided
    source: Floats  # in SOURCES
    verdict: Floats  # in VERDICTS
    waiting: Floats  # 1 while the case is open
    expected_saving: Floats
    probability: Floats
    chance: Floats
    stake: Floats
    cost: Floats  # of one investigation, under the policy that decided it
    recovered: Floats
    accepted: Floats  # 1 if that decision was to auto-accept
    observed: Floats  # 1 if it was made in observe mode

    def take(self, rows: Flags | Indexes) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    def __len__(self) -> int:
        return len(self.sequence)

    def came_from(self, *sources: str) -> Flags:
        return np.isin(self.source, [SOURCES.index(source) for source in sources])

    @cached_property
    def cased(self) -> Flags:
        return self.source <= SOURCES.index("referral")

    @cached_property
    def fraud(self) -> Flags:
        return self.verdict == VERDICTS.index("fraud")

    @cached_property
    def worked(self) -> Flags:
        return self.verdict != VERDICTS.index("none")

    @cached_property
    def labelled(self) -> Flags:
        return self.verdict >= VERDICTS.index("legitimate")

    def weights(self) -> Floats:
        """How many decided claims each verdict stands for. A referral or a verdict with no case is no random draw."""
        drawn, weights = self.came_from(*ALERTS, "audit") & (self.chance > 0), np.zeros(len(self))
        sources = self.source[drawn].astype(np.intp)
        urgency = np.where(self.came_from("audit"), -self.at, self.expected_saving)  # audits are worked oldest first
        weights[drawn] = verdict_weights(self.chance[drawn], self.labelled[drawn], sources, urgency[drawn])
        return weights

    def unaudited(self, weights: Floats) -> Floats:
        """How many claims that were auto-accepted each audit's verdict stands for."""
        return weights * (1 - self.chance) * self.came_from("audit")
