"""Scoring decided claims again with the shadow version: a chore at which the workers take turns."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import groupby

from pydantic import BaseModel
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.errors import InputError
from claimtriage.model.model import Model
from claimtriage.service.deciding.assessment import assess
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.indexing import catch_up
from claimtriage.service.learning.fitness import accept, never_stored
from claimtriage.service.learning.rewinding import Rewound, changed_since
from claimtriage.store import events, shadows, traffic, versions

CPU_SHARE = 0.1  # of one core, for the whole deployment
AT_ONCE, A_TURN = 32, 512  # decisions
TURN_SECONDS = 1.0
LEASE = timedelta(seconds=30)  # after which the turn of a worker that died passes to another
# Putting the past back costs more the further behind the shadow is, so beyond these it skips to the present.
MOST_BEHIND, MOST_CHANGED = 200_000, 2_000


class Tally(BaseModel):
    scored: int = 0
    alerts: int = 0
    live_alerts: int = 0
    shared_alerts: int = 0
    gap: float = 0.0  # the sum of the differences in probability, whichever way
    refused: int = 0
    refused_fields: Counter[str] = Counter()
    skipped: int = 0


def score_shadow(deployment: Deployment) -> bool:
    """Take a turn if there is work and no other worker is at it. Says whether more is waiting."""
    database, now = deployment.database, datetime.now(UTC)
    with database.read() as connection:
        shadow = shadows.running(connection)
        if shadow is None:
            deployment.shadow = None
            return False
        if (shadow.taken_until or now) > now or not traffic.after(connection, shadow.reached, 1):
            return False
        if not deployment.shadow or deployment.shadow[1] != shadow.id:
            deployment.shadow = deployment.load_to_score(connection, shadow.version), shadow.id
        model, pulse = deployment.shadow[0], versions.pulse(connection)
        indexed = _is_indexed(connection, model, pulse)
    with database.write_aside() as connection:  # one statement decides who has the turn
        if not shadows.update(connection, shadow, shadow.taken_until, {"taken_until": now + LEASE}):
            return False
    turn = Turn(shadow, model, deployment.live().model)
    if not indexed:
        with _resting():
            catch_up(database, model)
    with database.read() as connection:
        traffic.hold_still(connection)
        more = turn.work(connection, pulse.last_sequence)
    with database.write() as connection:
        done = {"reached": turn.reached, "tally": turn.tally.model_dump(), "taken_until": None}
        if shadows.update(connection, shadow, now + LEASE, done):
            shadows.add_scores(connection, turn.scores)
    return more


class Turn:
    def __init__(self, shadow: shadows.Row, model: Model, live: Model) -> None:
        self._shadow, self._model, unseen = shadow, model, never_stored(model, live)
        self._required = [name for name in model.required if name not in unseen]
        self.reached, self.tally = shadow.reached, Tally.model_validate(shadow.tally)
        self.scores: list[shadows.Score] = []

    def work(self, connection: Connection, last: int) -> bool:
        """On decisions up to the sequence number `last`, as far as which the history is indexed."""
        with _resting():
            rows = [row for row in traffic.after(connection, self.reached, A_TURN) if row.sequence <= last]
            # An imported claim can be decided long after its place in the order, and was likely trained on.
            waiting, changed = [row for row in rows if row.source == "live"], set[str]()
            if waiting and self._model.streams:
                if last - self.reached > MOST_BEHIND:
                    return self._skip(connection, last)
                last_label = versions.pulse(connection).last_label
                changed = changed_since(connection, self.reached, waiting[0].decided_at, last_label)
                if len(changed) > MOST_CHANGED:
                    return self._skip(connection, last)
            history = Rewound(connection, self._model, changed)
        deadline = time.monotonic() + TURN_SECONDS
        for policy_version, group in groupby(waiting, lambda row: row.policy_version):
            live = Live(self._model, self._shadow.version, versions.policy(connection, policy_version), policy_version)
            under_policy = list(group)
            for start in range(0, len(under_policy), AT_ONCE):
                with _resting():
                    self._score(live, history, under_policy[start : start + AT_ONCE])
                if time.monotonic() > deadline:
                    return True
        self.reached = rows[-1].sequence if rows else last
        return len(rows) == A_TURN

    def _skip(self, connection: Connection, last: int) -> bool:
        self.tally.skipped += traffic.count_after(connection, self.reached, last)
        self.reached = last
        return False

    def _score(self, shadow: Live, history: Rewound, rows: Sequence[shadows.Row]) -> None:
        tally, accepted, claims = self.tally, [], []
        self.reached = rows[-1].sequence
        for row in rows:
            try:
                claims.append(accept(shadow.model, from_json(row.payload), self._required))
                accepted.append(row)
            except InputError as error:
                tally.refused += 1
                tally.refused_fields.update(list(error.fields))
        if not accepted:
            return
        past = history.past(claims, [row.sequence for row in accepted], [row.decided_at for row in accepted])
        # Sequence numbers stand in for ids, so that no revision is held by the case of an earlier one.
        assessed = assess(shadow, [str(row.sequence) for row in accepted], claims, set(), past)
        for row, assessment in zip(accepted, assessed.assessments, strict=True):
            probability, alert = assessment["fraud_probability"], assessment["decision"] == "investigate"
            live_alert = row.basis == "capacity" or (
                row.decision == "investigate" and row.basis not in ("audit", "case")
            )
            self.scores.append(shadows.Score(row.sequence, self._shadow.id, probability, alert, live_alert))
            tally.scored += 1
            tally.alerts += alert
            tally.live_alerts += live_alert
            tally.shared_alerts += alert and live_alert
            tally.gap += abs(probability - row.fraud_probability)


def _is_indexed(connection: Connection, model: Model, pulse: versions.Pulse) -> bool:
    """So it mostly is where the live version reads the same history."""
    marks = events.marks_of(connection, [stream.id for stream in model.streams]) if model.streams else {}
    current = [mark.sequence >= pulse.last_sequence and mark.label >= pulse.last_label for mark in marks.values()]
    return sum(current) == len(model.streams)


@contextmanager
def _resting() -> Iterator[None]:
    """Sleep after a piece of work, for long enough to keep to the share."""
    started = time.thread_time()
    yield
    time.sleep(min((time.thread_time() - started) * (1 / CPU_SHARE - 1), 5 * TURN_SECONDS))
