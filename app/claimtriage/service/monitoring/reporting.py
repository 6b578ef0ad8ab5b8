"""Work out the monitoring report for a period. It takes no write lock."""

from datetime import UTC, datetime
from functools import partial

import numpy as np
from sqlalchemy import Connection

from claimtriage.claims.values import DAY
from claimtriage.decision.policy import Policy
from claimtriage.monitoring import savings
from claimtriage.monitoring.casebook import Casebook, Tally
from claimtriage.monitoring.missed import missed_fraud
from claimtriage.monitoring.periods import Period
from claimtriage.monitoring.report import Backlog, MonitoringReport, over_time
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.monitoring.samples import measure_drift, measure_groups, read_claims
from claimtriage.store import reports, versions

TALLIED = 100_000  # decisions. They are wide, so a longer period's are sampled; cases never are


def work_out(deployment: Deployment, period: Period) -> MonitoringReport:
    live, now, steps = deployment.live(), datetime.now(UTC), period.steps()
    with deployment.database.read() as connection:
        policies = {version: versions.policy(connection, version) for version in reports.policy_versions(connection)}
        observing = {version: policy.investigation for version, policy in policies.items() if policy.observe}
        counts = [reports.count_decisions(connection, step) for step in steps]
        shares = [1 if sum(counts) <= TALLIED else TALLIED / len(steps) / max(count, 1) for count in counts]
        tallies = list(map(partial(reports.tally, connection, observing), steps, shares, counts))
        tally = Tally(*map(sum, zip(*tallies, strict=True)))
        everything = _casebook(connection, live, period, policies)
        book = everything.take(everything.cased | (everything.observed == 0))
        weights, decisions = book.weights(), int(tally.claims + tally.observed)
        return MonitoringReport(
            since=period.since,
            until=period.until,
            as_of=now,
            model_version=str(live.model_version),
            claims=round(tally.claims),
            counts_sampled=min(shares) < 1,
            savings=savings.savings(book),
            sources=savings.by_source(book),
            precision=savings.precision(book, weights),
            calibration=savings.calibration(book, weights),
            missed=missed_fraud(book, weights, tally),
            backlog=backlog(connection, now),
            step=period.step,
            over_time=over_time(period, tallies, book, weights, reports.spans(connection, period), now),
            observed=savings.pilot(everything, tally),
            drift=measure_drift(connection, live, period, decisions),
            groups=measure_groups(connection, live.model.schema, period, decisions, book, weights),
        )


def backlog(connection: Connection, now: datetime) -> Backlog:
    waiting, overdue, saving, *opened = reports.backlog(connection, now)
    mean, oldest = (None if at is None else max(0.0, now.timestamp() - at) / DAY for at in opened)
    return Backlog(waiting, overdue, saving, mean, oldest)


def _casebook(connection: Connection, live: Live, period: Period, policies: dict[int, Policy]) -> Casebook:
    rows = reports.outcomes(connection, period, [version for version in policies if policies[version].observe])
    book = Casebook(*rows[np.argsort(rows[:, 0])].T)
    # A referred claim that came in a file has no decision, so today's policy says what it is worth.
    undecided, amount = np.isnan(book.stake), live.model.schema.spec.columns.amount or ""
    referred = read_claims(connection, live.model.schema, book.sequence[undecided], only=[amount])
    amounts = [claim.get(amount) for claim in referred]
    book.stake[undecided] = live.policy.stakes(np.array(amounts, np.float64)).clip(max=reports.MOST_MONEY)
    book.chance[undecided] = 0
    used, places = np.unique(np.nan_to_num(book.cost), return_inverse=True)
    book.cost[:] = np.array([policies.get(int(version), live.policy).investigation for version in used])[places]
    return book
