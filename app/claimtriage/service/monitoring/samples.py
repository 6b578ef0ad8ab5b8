"""The parts of a report that read claims' values: drift and protected groups. Each reads a bounded sample."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.arrays import Flags, Floats, Indexes, sigmoid
from claimtriage.claims.schema import Claim, Schema
from claimtriage.features.encoding import encode
from claimtriage.model.model import Model
from claimtriage.monitoring import drift
from claimtriage.monitoring.casebook import ALERTS, Casebook
from claimtriage.monitoring.groups import FIFTHS, Evidence, GroupRates, rates_of
from claimtriage.monitoring.periods import Period
from claimtriage.monitoring.report import Drift
from claimtriage.monitoring.sheets import Sheet
from claimtriage.service.deployment import Live
from claimtriage.store import reports, versions

DRIFT_CLAIMS = 4_000  # on each side
GROUP_CLAIMS = 20_000  # for flag rates
GROUP_VERDICTS = 5_000  # on alerts, and as many on audits
FIRST_SCORES = 1_000


def measure_drift(connection: Connection, live: Live, period: Period, decisions: int) -> Drift:
    model, schema, version = live.model, live.model.schema, live.model_version
    sequences, _, scores, scored_by = reports.sample(connection, period, DRIFT_CLAIMS / max(decisions, 1)).T
    last = reports.last_known_to(connection, version, versions.pulse(connection).last_sequence)
    # Too few claims to compare still show a field that stopped, and that takes few training claims.
    drawn = _at_most(last, DRIFT_CLAIMS if len(sequences) >= drift.LEAST else drift.LEAST) + 1
    training = reports.first_revisions(connection, drawn.tolist())
    sheet = Sheet([column for column in schema.columns if column.name not in schema.spec.columns.id])
    before, now, latest = (
        sheet.read(read_claims(connection, schema, some))
        for some in (training, sequences, reports.latest_sequences(connection, period, drift.LATEST))
    )
    own = scored_by == version
    # Training claims can be scored again as they stand only by a model that does not look at their history.
    if rescored := not model.streams and len(training) >= drift.LEAST:
        usual = _scores(model, read_claims(connection, schema, training))
    else:
        firsts, usual = reports.first_scores(connection, version, last, FIRST_SCORES).T
        own &= ~np.isin(sequences, firsts)
    return Drift(
        sample=len(sequences),
        reference=len(training),
        score=drift.of_score(usual, scores[own]),
        score_reference="training" if rescored else "first_decisions",
        fields=drift.of_fields(schema, model.used, sheet, before, now),
        stopped=drift.stopped(schema, model.used, before, latest),
    )


def measure_groups(
    connection: Connection, schema: Schema, period: Period, decisions: int, book: Casebook, weights: Floats
) -> dict[str, list[GroupRates]]:
    sheet = Sheet([column for column in schema.columns if column.name in schema.spec.columns.protected])
    if not sheet.columns:
        return {}
    sampled, flagged, *_ = reports.sample(connection, period, GROUP_CLAIMS / max(decisions, 1)).T
    alerts, accepts = weights * book.came_from(*ALERTS), book.unaudited(weights)
    judged = np.concatenate([_some(alerts > 0), _some(accepts > 0)])
    sequences = np.union1d(sampled, book.sequence[judged])

    def placed(column: Floats | Flags) -> Floats:
        found = np.zeros(len(sequences))
        found[np.searchsorted(sequences, book.sequence[judged])] = column[judged]
        return found

    evidence = Evidence(
        np.isin(sequences, sampled),
        np.isin(sequences, sampled[flagged == 1]),
        placed(book.fraud) == 1,
        placed(alerts),
        placed(accepts),
    )
    values = sheet.read(read_claims(connection, schema, sequences, only=schema.spec.columns.protected))
    return {
        column.name: [rates_of(group, evidence) for group in sheet.binned(column.kind, values[column.name], FIFTHS)]
        for column in sheet.columns
    }


def read_claims(
    connection: Connection, schema: Schema, sequences: Sequence[int] | Floats, only: Sequence[str] = ()
) -> Iterator[Claim]:
    for stored in reports.payloads(connection, [int(sequence) for sequence in sequences]):
        payload = schema.restated(from_json(stored))
        yield schema.read_stored({name: payload.get(name) for name in only} if only else payload)


def _scores(model: Model, claims: Iterator[Claim]) -> Floats:
    parts = iter(lambda: list(islice(claims, reports.CHUNK)), [])
    return sigmoid(np.concatenate([model.fraud.predict(encode(model.inputs, part)) for part in parts]))


def _at_most(count: int, most: int) -> Indexes:
    """Positions among `count`, drawn the same way each time."""
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def _some(rows: Flags) -> Indexes:
    return np.flatnonzero(rows)[_at_most(int(rows.sum()), GROUP_VERDICTS)]
