"""Under the write lock, PostgreSQL keeps to its indexes whatever its statistics say."""

import numpy as np
import pytest

from claimtriage.features.history.events import FACTS, RECENT, SEQUENCE, TIME, Events, Filed
from claimtriage.store import events

EVENTS = 5_000
READ = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'events'"


@pytest.fixture(scope="module")
def database_kind():
    return "postgresql"


def test_a_busy_party_costs_only_its_latest_events(empty_site):
    facts, keys = np.zeros((EVENTS, len(FACTS))), np.full(EVENTS, 2)
    facts[:, TIME] = facts[:, SEQUENCE] = np.arange(EVENTS)
    with empty_site.database.write() as connection:
        events.add(connection, Events(keys, facts, np.zeros(EVENTS)))
    with empty_site.database.write() as connection:
        before = connection.exec_driver_sql(READ).scalar_one()
        seen = events.recall(connection, Filed(keys[-8:], facts[-8:]))
        read = connection.exec_driver_sql(READ).scalar_one() - before
    assert seen.counts.tolist() == [RECENT] * 8
    assert 0 < read < 2 * 8 * RECENT
