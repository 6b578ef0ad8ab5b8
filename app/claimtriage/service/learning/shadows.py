"""Start and stop a shadow, and say how it compares with the live version."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import Connection

from claimtriage.decision.rules import Decision
from claimtriage.decision.weights import verdict_weights
from claimtriage.errors import ConflictError, NotFoundError
from claimtriage.service.deployment import Deployment, require_kept
from claimtriage.service.indexing import catch_up
from claimtriage.service.learning.shadowing import Tally
from claimtriage.store import shadows, traffic, versions

EXAMPLES = 10


@dataclass(frozen=True)
class Disagreement:
    claim_id: str
    decision_id: str
    live_probability: float
    probability: float
    stake: float
    would_be: Decision


@dataclass(frozen=True)
class ShadowSavings:
    """Estimated from verdicts, each weighed by its chance of being investigated and worked."""

    verdicts: int
    verdicts_on_added: int  # alerts that only the shadow raises; only audits bring these
    live: float
    shadow: float
    gain: float
    gain_interval: tuple[float, float]  # 95%


@dataclass(frozen=True)
class ShadowResult:
    """An alert is a claim to investigate, before capacity, audits and open cases have their say."""

    version: str
    live_version: str
    running: bool
    author: str
    started_at: datetime
    stopped_at: datetime | None
    scored: int
    waiting: int
    skipped: int
    refused: int
    refused_fields: dict[str, int]
    agreement: float | None
    mean_probability_gap: float | None
    alerts: int
    live_alerts: int
    alerts_added: int
    alerts_dropped: int
    differences: list[Disagreement]  # the latest few
    savings: ShadowSavings | None


def start_shadow(deployment: Deployment, version: int, author: str) -> ShadowResult:
    """From the next decision on. It replaces any other shadow; one of the same version carries on."""
    with deployment.database.read() as connection:
        model = deployment.load_to_score(connection, version)
    catch_up(deployment.database, model)
    with deployment.database.write() as connection:
        pulse, running, now = versions.pulse(connection), shadows.running(connection), datetime.now(UTC)
        require_kept(connection, version)
        if pulse.model_version in (None, version):
            raise ConflictError(f"version {version} is live, so it cannot be its own shadow")
        if not running or running.version != version:
            shadows.stop(connection, author, now)
            shadows.start(connection, version, pulse.model_version or 0, pulse.last_sequence, author, now)
    return shadow_result(deployment)


def stop_shadow(deployment: Deployment, author: str) -> ShadowResult:
    with deployment.database.write() as connection:
        shadows.stop(connection, author, datetime.now(UTC))
    return shadow_result(deployment)


def shadow_result(deployment: Deployment, version: int | None = None) -> ShadowResult:
    """Of the latest shadow, or of a version's latest."""
    with deployment.database.read() as connection:
        if (shadow := shadows.latest(connection, version)) is None:
            missing = f"version {version} has not" if version else "no version has"
            raise NotFoundError(f"{missing} been a shadow; start one with 'claimtriage models shadow VERSION'")
        tally, last = Tally.model_validate(shadow.tally), versions.pulse(connection).last_sequence
        added, dropped = tally.alerts - tally.shared_alerts, tally.live_alerts - tally.shared_alerts
        differing = shadows.disagreements(connection, shadow, min(EXAMPLES, added + dropped))
        return ShadowResult(
            version=str(shadow.version),
            live_version=str(shadow.live_version),
            running=not shadow.stopped_at,
            author=shadow.author,
            started_at=shadow.started_at,
            stopped_at=shadow.stopped_at,
            waiting=0 if shadow.stopped_at else traffic.count_after(connection, shadow.reached, last),
            **tally.model_dump(exclude={"shared_alerts", "gap"}),
            agreement=1 - (added + dropped) / tally.scored if tally.scored else None,
            mean_probability_gap=tally.gap / tally.scored if tally.scored else None,
            alerts_added=added,
            alerts_dropped=dropped,
            differences=[
                Disagreement(claim_id, decision_id, live, own, stake, "investigate" if alert else "auto_accept")
                for claim_id, decision_id, live, stake, own, alert in differing
            ],
            savings=_savings(connection, shadow),
        )


def _savings(connection: Connection, shadow: shadows.Row) -> ShadowSavings | None:
    rows = shadows.investigated(connection, shadow)
    worked = np.array([row.verdict in ("fraud", "legitimate") for row in rows])
    if not worked.any():
        return None
    alerts, live_alerts, stakes, chances, sources, expected, verdicts = map(np.array, zip(*rows, strict=True))
    weights = verdict_weights(chances, worked, np.unique(sources, return_inverse=True)[1], expected)
    cost = versions.policy(connection, versions.pulse(connection).policy_version or 0).investigation
    gains = ((verdicts == "fraud") * stakes - cost) * weights
    live, own = float(gains @ live_alerts), float(gains @ alerts)
    gain, margin = own - live, 1.96 * float(np.linalg.norm(gains[alerts != live_alerts]))
    on_added = int((worked & alerts & ~live_alerts).sum())
    return ShadowSavings(int(worked.sum()), on_added, live, own, gain, (gain - margin, gain + margin))
