"""What monitoring reads. The database sums what it can, and the rest comes as narrow rows of numbers."""

import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

from claimtriage.arrays import Floats
from claimtriage.monitoring.casebook import SOURCES, VERDICTS, Tally
from claimtriage.monitoring.periods import Period
from claimtriage.store.cases import OPEN
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, labels, revisions
from claimtriage.store.tables.models import model_versions, policies

MOST_MONEY = 1e15  # for one claim, so that no sum or square overflows
CHUNK = 200  # rows between pauses
LOTS = 16**6

Number = sa.ColumnElement[Any]
_DECIDED = decisions.join(revisions)
_WITH_CASE = _DECIDED.outerjoin(cases, cases.c.claim_id == revisions.c.claim_id)
_FLAGGED = sa.and_(decisions.c.decision == "investigate", decisions.c.basis != "audit")


def policy_versions(connection: sa.Connection) -> Sequence[int]:
    return connection.scalars(sa.select(policies.c.version)).all()


def count_decisions(connection: sa.Connection, period: Period, most: int | None = None) -> int:
    """From the index alone."""
    found = sa.select(decisions.c.decision_id).where(_within(period)).limit(most).subquery()
    return connection.execute(sa.select(sa.func.count()).select_from(found)).scalar_one()


def tally(connection: sa.Connection, observing: Mapping[int, float], period: Period, share: float, total: int) -> Tally:
    """From a random `share` of the period's `total` decisions, scaled up.

    `observing` has the cost of an investigation under each policy in observe mode.
    """
    stake, version = _money(decisions.c.stake), decisions.c.policy_version
    # Not EXISTS, for which PostgreSQL would read every case at each step.
    source = sa.select(cases.c.source).where(cases.c.claim_id == revisions.c.claim_id).scalar_subquery()
    kind = sa.case(
        (~_first_decision(), "revised"),
        (version.in_(observing), sa.case((_FLAGGED, "observed_alert"), else_="observed")),
        ((decisions.c.decision != "auto_accept") | (source != "referral"), "investigated"),
        (decisions.c.investigation_chance > 0, "auditable"),
        else_="accepted",
    ).label("kind")
    summed = decisions.c.fraud_probability, stake, stake * stake, decisions.c.fraud_probability * stake
    query = sa.select(kind, version, sa.func.count(), *map(sa.func.sum, summed)).select_from(_DECIDED)
    rows = connection.execute(query.where(_within(period), _drawn(share)).group_by(sa.text("kind"), version)).all()
    found: dict[str, float] = defaultdict(float)
    for name, policy, claims, probability, stakes, squares, worth in rows:
        live = {"claims": claims, "probability": probability}
        auditable = {"auditable_stakes": stakes, "auditable_squares": squares, "auditable_expected": worth}
        alerts = {"observed_alerts": claims, "observed_saving": worth - claims * observing.get(policy, 0)}
        counts_in = {
            "revised": {},
            "observed": {"observed": claims},
            "observed_alert": {"observed": claims} | alerts,
            "investigated": live,
            "accepted": live | {"accepted": claims},
            "auditable": live | {"accepted": claims, "auditable": claims} | auditable,
        }
        for figure, count in counts_in[name].items():
            found[figure] += count
    scale = total / max(sum(claims for _, _, claims, *_ in rows), 1) if share < 1 else 1
    return Tally(**{figure: count * scale for figure, count in found.items()})


def outcomes(connection: sa.Connection, period: Period, observing: Sequence[int]) -> Floats:
    """The columns of a `Casebook`, with the policy's version for the cost. A referral may have no decision: NaN."""
    other = labels.alias()

    def latest(claim_id: sa.Column[str]) -> sa.ScalarSelect[int]:
        own = other.c.claim_id == claim_id, other.c.source == "verdict"
        return sa.select(sa.func.max(other.c.id)).where(*own).correlate(claim_id.table).scalar_subquery()

    def row(sequence: Number, at: Number, source: Number, waiting: Number, saving: Number) -> sa.Select[Any]:
        return sa.select(
            *(sequence, _seconds(at), source, _code(labels.c.verdict, VERDICTS), waiting, saving),
            *(decisions.c.fraud_probability, decisions.c.investigation_chance, _money(decisions.c.stake)),
            decisions.c.policy_version,
            sa.func.coalesce(_money(labels.c.recovered_amount), 0),
            _one_if(decisions.c.decision == "auto_accept"),
            _one_if(decisions.c.policy_version.in_(observing)),
        )

    # What first opened the case. Its `source` changes if it opens again, and an audit would then be lost.
    sent = sa.and_(decisions.c.decision == "investigate", decisions.c.investigation_chance > 0)
    source = sa.case((sent, _code(decisions.c.basis, SOURCES)), else_=SOURCES.index("referral"))
    saving = _money(cases.c.expected_saving)
    cased = (
        row(cases.c.opening_sequence, cases.c.opened_at, source, _one_if(OPEN), saving)
        .select_from(cases)
        .outerjoin(decisions, decisions.c.sequence == cases.c.opening_sequence)
        .outerjoin(labels, labels.c.id == latest(cases.c.claim_id))
        .where(cases.c.opened_at >= period.start, cases.c.opened_at < period.end)
    )
    no_case, earlier = sa.literal(SOURCES.index("no_case")), revisions.alias()
    first = sa.select(sa.func.min(earlier.c.sequence)).where(
        earlier.c.claim_id == labels.c.claim_id, _has_decision(earlier)
    )
    caseless = (
        row(decisions.c.sequence, decisions.c.decided_at, no_case, sa.literal(0), sa.literal(0))
        .select_from(labels)
        .join(decisions, decisions.c.sequence == first.correlate(labels).scalar_subquery())
        .where(
            labels.c.source == "verdict",
            labels.c.recorded_at >= period.start,
            ~sa.exists().where(cases.c.claim_id == labels.c.claim_id),
            labels.c.id == latest(labels.c.claim_id),
            decisions.c.decided_at >= period.start,  # not by the id's index, which would walk every decision
            decisions.c.decided_at < period.end,
        )
    )
    return np.vstack([_numbers(connection, cased), _numbers(connection, caseless)])


def spans(connection: sa.Connection, period: Period) -> Floats:
    """When each case that was open at some time in the period opened, and when it closed."""
    times = sa.select(_seconds(cases.c.opened_at), _seconds(cases.c.closed_at))
    return _numbers(connection, times.where(cases.c.opened_at < period.end, OPEN | (cases.c.closed_at >= period.start)))


def backlog(connection: sa.Connection, now: datetime) -> Sequence[Any]:
    """How many cases are open and overdue, their expected saving, and the mean and least of their opening times."""
    opened, saving = _seconds(cases.c.opened_at), sa.func.coalesce(sa.func.sum(_money(cases.c.expected_saving)), 0.0)
    counts = sa.func.count(), sa.func.count().filter(cases.c.due_at < now)
    figures = sa.select(*counts, saving, sa.func.avg(opened), sa.func.min(opened)).where(OPEN)
    return connection.execute(figures).one()


def sample(connection: sa.Connection, period: Period, share: float) -> Floats:
    """A random share of the claims, by their first decisions: sequence, flagged, probability, model version."""
    query = sa.select(
        decisions.c.sequence,
        _one_if(_FLAGGED | ((decisions.c.basis != "audit") & (cases.c.source != "referral"))),
        *decisions.c["fraud_probability", "model_version"],
    )
    return _numbers(connection, query.select_from(_WITH_CASE).where(_within(period), _drawn(share), _first_decision()))


def latest_sequences(connection: sa.Connection, period: Period, most: int) -> Sequence[int]:
    query = sa.select(decisions.c.sequence).where(_within(period))
    return connection.scalars(query.order_by(decisions.c.decision_id.desc()).limit(most)).all()


def last_known_to(connection: sa.Connection, version: int, last_sequence: int) -> int:
    """The sequence that had been reached when a version was made. They rise with time, so it is found by halving."""
    made = connection.scalar(sa.select(model_versions.c.created_at).filter_by(version=version))
    scored_since = sa.and_(revisions.c.source == "live", decisions.c.model_version >= version)
    query = sa.select(_one_if((revisions.c.received_at > made) | scored_since))
    query = query.select_from(revisions.outerjoin(decisions)).order_by(revisions.c.sequence).limit(1)

    def later(sequence: int) -> bool:
        return connection.scalar(query.where(revisions.c.sequence >= sequence)) != 0

    return bisect_left(range(1, last_sequence + 1), True, key=later)


def first_revisions(connection: sa.Connection, sequences: Sequence[int]) -> Sequence[int]:
    """Those that are a claim's first, in time order."""
    query = sa.select(revisions.c.sequence).where(revisions.c.sequence.in_(sequences), revisions.c.revision == 1)
    return connection.scalars(query.order_by(revisions.c.claim_time.nulls_first(), revisions.c.sequence)).all()


def first_scores(connection: sa.Connection, version: int, after: int, most: int) -> Floats:
    """The sequence and probability of a version's first decisions."""
    own = decisions.c.sequence > after, decisions.c.model_version == version
    query = sa.select(*decisions.c["sequence", "fraud_probability"]).where(*own)
    return _numbers(connection, query.order_by(decisions.c.sequence).limit(most))


def payloads(connection: sa.Connection, sequences: Sequence[int]) -> Iterator[str]:
    """In the order asked for. A claim that was erased meanwhile is empty."""
    for start in range(0, len(sequences), CHUNK):
        part = sequences[start : start + CHUNK]
        query = sa.select(*revisions.c["sequence", "payload"]).where(revisions.c.sequence.in_(part))
        found: dict[int, str] = dict(connection.execute(query).all())
        for at, sequence in enumerate(part):
            if not at % 10:
                _give_way()
            yield found.get(sequence, "{}")


def _numbers(connection: sa.Connection, query: sa.Select[Any]) -> Floats:
    parts = [np.zeros((0, len(query.selected_columns)))]
    for rows in connection.execute(query).partitions(CHUNK):
        parts.append(np.array(list(map(tuple, rows)), np.float64))
        _give_way()
    return np.vstack(parts)


def _give_way() -> None:
    """Or scoring would wait out the interpreter's 5 ms turn each time that it comes back from the database."""
    time.sleep(0)


def _within(period: Period) -> sa.ColumnElement[bool]:
    start, end = (f"{int(moment.timestamp() * 1000):012x}" for moment in (period.start, period.end))
    return sa.and_(decisions.c.decision_id >= start, decisions.c.decision_id < end)


def _drawn(share: float) -> sa.ColumnElement[bool]:
    """By the id's random end, so that the index alone tells, and the same decisions are drawn each time."""
    return sa.func.substr(decisions.c.decision_id, 27) < f"{int(share * LOTS):06x}" if share < 1 else sa.true()


def _has_decision(revision: sa.FromClause) -> sa.Exists:
    other = decisions.alias()
    return sa.exists().where(other.c.sequence == revision.c.sequence).correlate(revision)


def _first_decision() -> sa.ColumnElement[bool]:
    earlier = revisions.alias()
    before = earlier.c.claim_id == revisions.c.claim_id, earlier.c.revision < revisions.c.revision
    return (revisions.c.revision == 1) | ~sa.exists().where(*before, _has_decision(earlier)).correlate(revisions)


def _money(column: Number) -> Number:
    """PostgreSQL raises an error where a product is too small for a double, as well as too large."""
    return sa.case((column > MOST_MONEY, MOST_MONEY), (sa.func.abs(column) < 1e-9, 0.0), else_=column)


def _seconds(moment: Number) -> Number:
    return sa.cast(sa.extract("epoch", moment), sa.Double)


def _code(column: Number, names: Sequence[str]) -> Number:
    return sa.case({name: at for at, name in enumerate(names)}, value=column, else_=0)


def _one_if(condition: sa.ColumnElement[bool]) -> Number:
    return sa.case((condition, 1), else_=0)
