"""The days that a report covers, and the steps in which it shows them."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Literal, Self

from claimtriage.errors import InputError

USUAL_DAYS = 30
FIRST_DAY = date(1970, 1, 1)
Step = Literal["day", "week", "month", "year"]
MOST_DAYS: dict[Step, int] = {"day": 31, "week": 186, "month": 1_100}


@dataclass(frozen=True)
class Period:
    """Whole days in UTC, with both ends."""

    since: date
    until: date

    @classmethod
    def asked(cls, today: date, since: date | None = None, until: date | None = None, days: int | None = None) -> Self:
        if since and days is not None:
            raise InputError.of({"days": "give either days or since"})
        if days is not None and days < 1:
            raise InputError.of({"days": "must be at least 1"})
        until = min(until or today, today)
        if until < FIRST_DAY:
            raise InputError.of({"until": f"must be {FIRST_DAY} or later"})
        since = since or until - timedelta(min((days or USUAL_DAYS) - 1, (until - FIRST_DAY).days))
        if since > until:
            raise InputError.of({"since": f"must be {until} or earlier"})
        return cls(max(since, FIRST_DAY), until)

    @property
    def days(self) -> int:
        return (self.until - self.since).days + 1

    @property
    def start(self) -> datetime:
        return datetime.combine(self.since, time(), UTC)

    @property
    def end(self) -> datetime:
        """The first moment after it."""
        return self.start + timedelta(self.days)

    @property
    def step(self) -> Step:
        return next((step for step, most in MOST_DAYS.items() if self.days <= most), "year")

    def steps(self) -> list[Self]:
        """Calendar days, weeks from Monday, months or years. The first and the last may be cut short."""
        found, since = [], self.since
        while since <= self.until:
            following = _next_start(since, self.step)
            found.append(type(self)(since, min(following - timedelta(1), self.until)))
            since = following
        return found


def _next_start(day: date, step: Step) -> date:
    if step == "year":
        return date(day.year + 1, 1, 1)
    if step == "month":
        return (day.replace(day=1) + timedelta(31)).replace(day=1)
    return day + timedelta(7 - day.weekday() if step == "week" else 1)
