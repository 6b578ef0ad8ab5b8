"""Sharing a day's investigations among alerts that arrive one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from claimtriage.arrays import Flags, Floats

USUAL_DAYS = 7
RECENT_ALERTS = 2_000


@dataclass(frozen=True)
class Room:
    """A day so far. An alert is worth its expected saving, and one that cannot be turned away is worth infinity."""

    left: int  # investigations
    alerts: int  # that have come today, turned away or not
    usual: float  # alerts in a whole day
    recent: Floats  # the worth of the latest RECENT_ALERTS
    coming: Floats = field(default_factory=lambda: np.zeros(0))  # the worth of those known to follow, as in a file

    def admit(self, worths: Floats) -> Flags:
        """An alert gets in if there will be room for it after all the better ones that the day is expected to bring."""
        in_hand = np.concatenate([worths, self.coming])
        better = np.argsort(np.argsort(-in_hand, kind="stable"))[: len(worths)].astype(np.float64)
        # A day that is past its usual count is taken to bring as many again as it has brought beyond it.
        unseen = max(0.0, abs(self.usual - self.alerts) - len(in_hand))
        if unseen and len(self.recent):
            better += unseen * (1 - np.searchsorted(np.sort(self.recent), worths, side="right") / len(self.recent))
        return (better < self.left) | np.isinf(worths)


def usual_count(days: Sequence[int]) -> float:
    """From the alerts of each of the last USUAL_DAYS. A day with none was a day off; 0 says that nothing is known."""
    return float(np.median([count for count in days if count] or [0]))
