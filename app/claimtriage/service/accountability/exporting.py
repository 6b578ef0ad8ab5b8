"""Decisions and verdicts as a table, with each claim's fields."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, Literal

import polars as pl
from pydantic_core import from_json, to_json

from claimtriage.claims.schema import Payload
from claimtriage.claims.spec import Spec
from claimtriage.claims.values import Column, Kind, fold_name
from claimtriage.errors import InputError
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.accountability.erased import names_of
from claimtriage.service.accountability.models import every_version, removed_specs
from claimtriage.service.bulk.sheets import check_out, csv_parts, write_whole
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning.versions import live_model
from claimtriage.store import exports

Subject = Literal["decisions", "verdicts"]
Format = Literal["csv", "parquet"]

TEXT, NUMBER, WHOLE, MOMENT = pl.String(), pl.Float64(), pl.Int64(), pl.Datetime("us", "UTC")
_VERDICT = {
    "verdict": TEXT,
    "verdict_at": MOMENT,
    "verdict_by": TEXT,
    "fraud_kind": TEXT,
    "recovered_amount": NUMBER,
    "note": TEXT,
}
_DECISION = {
    "decision_id": TEXT,
    "claim_id": TEXT,
    "revision": WHOLE,
    "decided_at": MOMENT,
    "sent_by": TEXT,
    "model_version": WHOLE,
    "policy_version": WHOLE,
    "fraud_probability": NUMBER,
    "decision": TEXT,
    "basis": TEXT,
    "investigation_chance": NUMBER,
}
_REPLY = {"threshold": NUMBER, "expected_saving": NUMBER, "rule": TEXT, "reasons": TEXT}
COLUMNS: dict[Subject, dict[str, pl.DataType]] = {  # in the order of the store's rows, which end with the payload
    "decisions": _DECISION | _REPLY | _VERDICT,
    "verdicts": {"verdict_id": WHOLE, "claim_id": TEXT, "decision_id": TEXT} | _VERDICT | {"latest": pl.Boolean()},
}
OTHER_FIELDS = "other_fields"


class Export:
    """It is in the access log before a row of it can be read. `since` and `until` are days in UTC, both included."""

    def __init__(
        self, deployment: Deployment, author: str, subject: Subject, since: date | None, until: date | None
    ) -> None:
        if since and until and since > until:
            raise InputError.of({"until": "must not be before since"})
        self._database, self._subject, self.rows = deployment.database, subject, 0
        self._period = _midnight(since), _midnight(until + timedelta(1) if until and until < date.max else None)
        live = live_model(deployment)
        specs = [version.model.schema.spec for version in every_version(deployment) if version.model]
        self._fields = ClaimFields(live.schema.columns if live else (), specs + removed_specs(deployment))
        log_access(
            self._database, author, f"export {subject}", detail=f"from {since or 'the start'} to {until or 'now'}"
        )

    def frames(self) -> Iterator[pl.DataFrame]:
        """The first is empty, so that there is a header whatever follows."""
        read = exports.decision_pages if self._subject == "decisions" else exports.verdict_pages
        kinds = COLUMNS[self._subject]
        for page in chain([[]], read(self._database, *self._period)):
            *columns, payloads = zip(*page, strict=True) if page else [()] * (len(kinds) + 1)
            if page and self._subject == "decisions":
                reply = len(_DECISION)
                columns[reply : reply + 1] = _from_replies(columns[reply])
            frame = pl.DataFrame(list(map(_series, kinds, columns, kinds.values())))
            self.rows += len(frame)
            yield frame.hstack(self._fields.columns(payloads, frame.columns))

    def stream(self, kind: Format) -> Iterator[bytes]:
        if kind == "csv":
            yield from csv_parts(self.frames())
            return
        with tempfile.TemporaryDirectory() as folder:
            write_whole(self.frames(), out := Path(folder, "export.parquet"))
            file = out.open("rb")
        with file:  # it has no name by now, so nothing is left behind however the download ends
            yield from iter(partial(file.read, 1 << 20), b"")


def export_file(
    deployment: Deployment, out: Path, author: str, subject: Subject, since: date | None, until: date | None
) -> int:
    check_out(out)
    export = Export(deployment, author, subject, since, until)
    write_whole(export.frames(), out)
    return export.rows


class ClaimFields:
    """A column for each of the live version's, and one of JSON for whatever else was stored, so nothing is lost."""

    def __init__(self, columns: Sequence[Column], specs: Sequence[Spec]) -> None:
        self._columns = {column.name: column for column in columns}
        others = {other: name for name in self._columns for other in names_of(name, specs)}
        self._named = others | {fold_name(name): name for name in self._columns}

    def columns(self, stored: Sequence[str], taken: Sequence[str]) -> list[pl.Series]:
        payloads = _parsed(stored)
        others: dict[int, Payload] = {}
        known = frozenset(self._columns).issuperset
        for at, payload in enumerate(payloads):
            if not known(payload):
                others[at] = self._rename(payload)
        series, names = [], {*taken, OTHER_FIELDS}
        for name, column in self._columns.items():
            cells = _cells(column, _column(payloads, name), others)
            while name in names:
                name = f"claim.{name}"
            names.add(name)
            series.append(cells.alias(name))
        rest = [to_json(others[at]).decode() if others.get(at) else None for at in range(len(payloads))]
        return [*series, pl.Series(OTHER_FIELDS, rest, TEXT)]

    def _rename(self, payload: Payload) -> Payload:
        """Move values from their aliases to their columns. Returns the rest."""
        rest = {}
        for key in [key for key in payload if key not in self._columns]:
            if (name := self._named.get(fold_name(key))) and payload.get(name) is None:
                payload[name] = payload[key]
            else:
                rest[key] = payload[key]
        return rest


def _cells(column: Column, values: list[Any], others: dict[int, Payload]) -> pl.Series:
    """Numbers as the model reads them, and the rest as sent. What is no number goes to `others`."""
    kinds = set(map(type, values)) - {type(None)}
    if column.kind is not Kind.NUMBER:
        if kinds - {str}:
            values = [value if value is None or type(value) is str else to_json(value).decode() for value in values]
        return pl.Series(values, dtype=TEXT)
    if kinds <= {int, float}:
        with suppress(OverflowError, TypeError):
            return pl.Series(values, dtype=NUMBER)
    numbers = []
    for at, value in enumerate(values):
        try:
            numbers.append(column.read(value))
        except ValueError:
            numbers.append(None)
            others.setdefault(at, {})[column.name] = value
    return pl.Series(numbers, dtype=NUMBER)


def _series(name: str, values: Sequence[Any], kind: pl.DataType) -> pl.Series:
    if kind == MOMENT and isinstance(next(filter(None, values), None), str):  # SQLite's times are text
        return pl.Series(name, values, TEXT).str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_zone="UTC")
    return pl.Series(name, values, kind)


def _from_replies(replies: Sequence[str]) -> list[Any]:
    """The columns of `_REPLY`, cut from the text at a fraction of the cost of parsing it all.

    No value can pass for a key, since its quotes are escaped, and a reply's own keys come before the nested ones.
    """
    heads, reasons = [], []
    for reply in replies:
        head, _, own = reply[: reply.find(',"base_log_odds":')].partition(',"reasons":')
        heads.append(head + "}")
        reasons.append(own)
    figures = _parsed(heads)
    return [*(_column(figures, name) for name in _REPLY if name != "reasons"), reasons]


def _parsed(texts: Sequence[str]) -> list[dict[str, Any]]:
    return from_json(f"[{','.join(texts)}]", cache_strings="keys")


def _column(rows: list[dict[str, Any]], name: str) -> list[Any]:
    return list(map(dict.get, rows, repeat(name)))


def _midnight(day: date | None) -> datetime | None:
    return datetime.combine(day, time(), UTC) if day else None
