"""Today's room for investigations. It is counted under the write lock, so workers and replicas agree."""

from datetime import datetime
from itertools import accumulate

import numpy as np
from sqlalchemy import Connection

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.values import DAY
from claimtriage.decision.capacity import RECENT_ALERTS, USUAL_DAYS, Room, usual_count
from claimtriage.store import alerts


def admit_alerts(connection: Connection, capacity: int | None, now: datetime, coming: Floats, worths: Floats) -> Flags:
    """Alerts are counted with no capacity too, so that one which is set later knows what a day brings."""
    day = int(now.timestamp() // DAY)
    count, used = alerts.counts(connection, day)
    admitted = np.full(len(worths), True)
    if capacity is not None:
        usual = usual_count([alerts.counts(connection, past)[0] for past in range(day - USUAL_DAYS, day)])
        recent = alerts.latest_worths(connection, RECENT_ALERTS) if used < capacity else []
        admitted = Room(capacity - used, count, usual, np.array(recent), coming).admit(worths)
    rows = enumerate(zip(accumulate(admitted.tolist()), worths.tolist(), strict=True), count + 1)
    alerts.add(connection, [alerts.Alert(day, place, used + more, worth) for place, (more, worth) in rows])
    return admitted
