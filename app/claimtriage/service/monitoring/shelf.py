"""Reports for those who ask. A small one is worked out each time, and a large one is kept for a while."""

import logging
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import NamedTuple
from weakref import WeakKeyDictionary

from claimtriage.errors import UnavailableError
from claimtriage.monitoring import drift
from claimtriage.monitoring.periods import Period
from claimtriage.monitoring.report import MonitoringReport
from claimtriage.service.deployment import Deployment
from claimtriage.service.monitoring.reporting import work_out
from claimtriage.store import reports, versions

LARGE = 20_000  # decisions in the period
LARGE_FOR_A_SCRAPE = drift.LEAST - 1  # below it, no sample of the training claims is read
FRESH_SECONDS = 60
FRESH_TIMES_THE_WORK = 20  # so that repeating one report takes at most a twentieth of a worker's time
FIRST_WAIT_SECONDS, WAIT_SECONDS = 2, 0.25  # of a scrape for a report, with none to show and with an older one
MOST_KEPT = 8
MOST_WAITING = 8  # each holds one of the threads that every route but scoring shares
log = logging.getLogger(__name__)


class Kept(NamedTuple):
    report: MonitoringReport
    state: tuple[int | None, int]  # the promotion and the erasure that it knew of
    fresh_until: float


@dataclass
class Shelf:
    """One worker's reports. They follow from the database alone, so workers differ only in how old theirs are."""

    kept: dict[Period, Kept] = field(default_factory=dict)
    working: threading.Lock = field(default_factory=threading.Lock)
    waiting: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(MOST_WAITING))
    renewal: threading.Thread | None = None
    scraped: MonitoringReport | None = None


_shelves: WeakKeyDictionary[Deployment, Shelf] = WeakKeyDictionary()


def report(
    deployment: Deployment, since: date | None = None, until: date | None = None, days: int | None = None
) -> MonitoringReport:
    return _fetch(deployment, Period.asked(datetime.now(UTC).date(), since, until, days), LARGE)


def for_a_scrape(deployment: Deployment) -> MonitoringReport | None:
    """The usual period's report. A large one is renewed in the background, and the last one serves meanwhile."""
    shelf, period = _shelves.setdefault(deployment, Shelf()), Period.asked(datetime.now(UTC).date())

    def renew(large: bool = True) -> None:
        try:
            shelf.scraped = _fetch(deployment, period, LARGE_FOR_A_SCRAPE) if large else work_out(deployment, period)
        except Exception as error:  # the other metrics must still be served
            shelf.scraped = None  # no figures are better than ones that have silently stopped moving
            log.error("the report for /metrics failed with %s", type(error).__name__)

    if not _exceeds(deployment, period, LARGE_FOR_A_SCRAPE):
        renew(large=False)
    elif not (renewal := shelf.renewal) or not renewal.is_alive():
        renewal = threading.Thread(target=renew, daemon=True)
        renewal.start()
        shelf.renewal = renewal
        renewal.join(WAIT_SECONDS if shelf.scraped else FIRST_WAIT_SECONDS)
    return shelf.scraped


def _exceeds(deployment: Deployment, period: Period, decisions: int) -> bool:
    with deployment.database.read() as connection:
        return reports.count_decisions(connection, period, decisions + 1) > decisions


def _fetch(deployment: Deployment, period: Period, large: int) -> MonitoringReport:
    shelf, keep = _shelves.setdefault(deployment, Shelf()), _exceeds(deployment, period, large)
    with deployment.database.read() as connection:
        pulse = versions.pulse(connection)
    state = pulse.promotion, pulse.last_erasure

    def fresh() -> MonitoringReport | None:
        kept = shelf.kept.get(period)
        return kept.report if keep and kept and kept.state == state and time.monotonic() < kept.fresh_until else None

    if found := fresh():
        return found
    if not shelf.waiting.acquire(blocking=False):
        raise UnavailableError("too many reports are being worked out; try again shortly")
    try:
        with shelf.working:
            if found := fresh():
                return found
            started = time.monotonic()
            found = work_out(deployment, period)
            lasts = max(FRESH_SECONDS, FRESH_TIMES_THE_WORK * (time.monotonic() - started))
            others = [pair for pair in shelf.kept.items() if pair[0] != period][1 - MOST_KEPT :]
            shelf.kept = dict([*others, (period, Kept(found, state, time.monotonic() + lasts))])
            return found
    finally:
        shelf.waiting.release()
