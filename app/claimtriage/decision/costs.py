"""The cost rule: investigate a claim when that is expected to save more than it costs."""

from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Flags, Floats


@dataclass(frozen=True)
class CostRule:
    investigation: float
    average_claim: float
    recovery_rate: float = 1.0

    def stakes(self, amounts: Floats) -> Floats:
        """What finding each claim fraudulent would save. A negative amount has nothing to recover."""
        return np.where(np.abs(amounts) > 0, np.maximum(amounts, 0), self.average_claim) * self.recovery_rate

    def thresholds(self, stakes: Floats) -> Floats:
        return self.investigation / np.maximum(stakes, self.investigation)

    def expected_savings(self, probabilities: Floats, stakes: Floats) -> Floats:
        return probabilities * stakes - self.investigation

    def reconsider(self, false_alarms: Floats, stakes: Floats) -> tuple[Floats, Flags]:
        """Alerts' expected savings by their chances of being false alarms, and which of them to release."""
        savings = self.expected_savings(1 - false_alarms, stakes)
        return savings, savings < 0
