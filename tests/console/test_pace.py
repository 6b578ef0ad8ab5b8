"""Pages give way to scoring."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from types import SimpleNamespace

import pytest

from claimtriage.console import pace
from claimtriage.service.casework.upkeep import arriving
from claimtriage.store.tables.claims import revisions
from tests.support.casework import days_ago
from tests.support.claims import honest


@pytest.mark.parametrize(
    ("give_way", "took", "starts"),
    [(False, 0.02, [0, 0.02, 0.04]), (True, 0.02, [0, 0.1, 0.2]), (True, 0.3, [0, 0.5, 1.0])],
)
def test_pages_keep_to_their_share_while_claims_arrive(monkeypatch, give_way, took, starts):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        async def sleep(self, seconds):
            self.now += max(seconds, 0)

    clock, pacing = Clock(), pace.Pace()
    monkeypatch.setattr(pace, "time", clock)
    monkeypatch.setattr(pace, "sleep", clock.sleep)

    async def page():
        async with pacing.turn(give_way):
            await clock.sleep(took)
            return clock.now - took

    with ThreadPoolExecutor(1) as apart:  # Playwright's event loop may be running in this thread
        assert [apart.submit(asyncio.run, page()).result() for _ in starts] == pytest.approx(starts)


def test_claims_are_arriving_for_a_second_after_the_last(site, api, monkeypatch):
    last, at = api.batch([honest(), honest()])[1]["claim_id"], days_ago(-1)
    with site.database.write() as connection:
        connection.execute(revisions.update().filter_by(claim_id=last).values(received_at=at))
    monkeypatch.setattr("claimtriage.service.casework.upkeep.datetime", SimpleNamespace(now=lambda _: at))
    assert arriving(site) and not arriving(site, 2)
    at += timedelta(seconds=1)
    assert not arriving(site)
