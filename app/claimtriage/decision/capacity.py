"""Sharing a day's investigations among alerts that arrive one by one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from claimtriage.arrays import Flags, Floats

USUAL_DAYS = 7
RECENT_ALERTS = 1_000
LATECOMERS = 0.15  # of a day's alerts so far: at least so many more are allowed for


@dataclass(frozen=True)
class Room:
    """A day so far. An alert is worth its expected saving, and one that cannot be turned away is worth infinity."""

    left: int  # investigations
    alerts: int  # that have come today, turned away or not
    usual: float  # alerts in a whole day
    recent: Floats  # the worth of the latest RECENT_ALERTS
    coming: Floats | None = None  # in a file, the worth of its later alerts

    def admit(self, worths: Floats) -> Flags:
        """An alert gets in if there will be room for it after all the better ones that the day is expected to bring."""
        if self.left <= 0:
            return np.isinf(worths)
        in_hand = worths if self.coming is None else np.concatenate([worths, self.coming])
        better = np.argsort(np.argsort(-in_hand, kind="stable"))[: len(worths)].astype(np.float64)
        unseen = self._still_expected() - len(in_hand)
        if unseen > 0 and len(self.recent):
            better += unseen * (1 - np.searchsorted(np.sort(self.recent), worths, side="right") / len(self.recent))
        return (better < self.left) | np.isinf(worths)

    def _still_expected(self) -> float:
        if self.coming is not None:
            return self.usual - self.alerts
        # A day that is past its usual count is taken to bring as many again as it has brought beyond it.
        return max(abs(self.usual - self.alerts), LATECOMERS * self.alerts)


def usual_count(days: Sequence[int]) -> float:
    """From the alerts of each of the last USUAL_DAYS. A day with none was a day off; 0 says that nothing is known."""
    return float(np.median([count for count in days if count] or [0]))


def days_before(day: int) -> range:
    return range(day - USUAL_DAYS, day)


class Tally:
    """Days of alerts in memory, for trying a capacity out. Live scoring keeps the same counts in the database."""

    def __init__(self, capacity: int | None, counts: dict[int, int], recent: Sequence[float]) -> None:
        self._capacity, self._counts, self._recent = capacity, dict(counts), np.array(recent)
        self._day, self._used, self._usual = -1, 0, 0.0

    def admit(self, day: int, coming: Floats | None, worths: Floats) -> Flags:
        if self._capacity is None:
            return np.full(len(worths), True)
        if day != self._day:
            self._day, self._used = day, 0
            self._usual = usual_count([self._counts.get(past, 0) for past in days_before(day)])
        count = self._counts.get(day, 0)
        admitted = Room(self._capacity - self._used, count, self._usual, self._recent, coming).admit(worths)
        self._counts[day], self._used = count + len(worths), self._used + int(admitted.sum())
        self._recent = np.concatenate([self._recent, worths])[-RECENT_ALERTS:]
        return admitted
