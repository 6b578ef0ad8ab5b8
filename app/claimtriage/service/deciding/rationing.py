"""Today's room for investigations. It is counted under the write lock, so workers and replicas agree."""

from datetime import datetime
from itertools import accumulate

import numpy as np
from sqlalchemy import Connection

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.values import DAY
from claimtriage.decision.capacity import RECENT_ALERTS, Room, days_before, usual_count
from claimtriage.store import alerts


def admit_alerts(
    connection: Connection, capacity: int | None, now: datetime, coming: Floats | None, worths: Floats
) -> Flags:
    """Alerts are counted with no capacity too, so that one which is set later knows what a day brings."""
    day = int(now.timestamp() // DAY)
    count, used = alerts.counts(connection, day)
    if capacity is None:
        admitted = np.full(len(worths), True)
    elif used >= capacity:
        admitted = np.isinf(worths)
    else:
        usual = usual_count([alerts.counts(connection, past)[0] for past in days_before(day)])
        recent = np.array(alerts.latest_worths(connection, RECENT_ALERTS))
        admitted = Room(capacity - used, count, usual, recent, coming).admit(worths)
    rows = enumerate(zip(accumulate(admitted.tolist()), worths.tolist(), strict=True), count + 1)
    alerts.add(connection, [alerts.Alert(day, place, used + more, worth) for place, (more, worth) in rows])
    return admitted
