"""What an erasure would remove, and what it cannot. Nothing is changed here."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Schema
from claimtriage.claims.spec import Spec
from claimtriage.claims.values import Kind, as_text, fold, fold_name
from claimtriage.errors import InputError, NotFoundError, did_you_mean
from claimtriage.model.sampled import Sampled
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.accountability.erased import claim_digest, names_of, party_digest
from claimtriage.service.accountability.mentions import mentioning
from claimtriage.service.accountability.models import Reading, Version, every_version, removed_specs
from claimtriage.service.accountability.watch_lists import Identity, clear_policies
from claimtriage.service.chunks import parts
from claimtriage.service.deployment import Deployment
from claimtriage.store import cases, erasures, keys, labels, traces

CHUNK = 1_000
SHOWN_IDS = 20
Text = Annotated[
    Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")] | None,
    BeforeValidator(as_text, json_schema_input_type=str | int | None),
]


class ErasureRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"claim_id": "C1"}]})

    claim_id: Text = None
    column: Annotated[Text, Field(description="For a party: one of the spec's entities.")] = None
    value: Text = None
    reason: Annotated[Text, Field(description="It is kept, so it must name nobody.")] = None
    confirm: Annotated[bool, Field(strict=True, description="Without it, nothing is erased.")] = False

    @model_validator(mode="after")
    def _names_one_subject(self) -> Self:
        if bool(self.claim_id) == bool(self.column) or bool(self.column) != bool(self.value):
            raise ValueError("give either a claim's id, or a party's column and value")
        return self


class Retrain(TypedDict):
    version: int
    holds_value: Annotated[bool, Field(description="Its files hold the party's value or the claim's id.")]
    holds_rows: Annotated[bool, Field(description="It keeps some training claims' inputs, such as support vectors.")]


class Findings(TypedDict):
    claim_ids: Annotated[list[str], Field(description=f"The first {SHOWN_IDS}.")]
    removes: dict[str, int]
    needs_reason: Annotated[int, Field(description="How many claims have an open case or a confirmed fraud.")]
    old_policies: Annotated[list[int], Field(description="The earlier policy versions that name the subject.")]
    live_policy: Annotated[list[str], Field(description="Its lists and rules that do, so later decisions change.")]
    retrain: list[Retrain]


@dataclass(frozen=True)
class Plan:
    request: ErasureRequest
    column: str | None  # as a spec spells it
    subject: str  # the keyed digest
    horizon: float | None
    claim_ids: list[str]
    identities: list[Identity]
    readings: dict[int, Reading | None]  # by version; None where it does not load
    earlier: erasures.Row | None  # the record of a run that this one finishes or repeats
    findings: Findings


def plan_erasure(deployment: Deployment, request: ErasureRequest, author: str) -> Plan:
    value = request.claim_id or request.value or ""
    readings, candidates = dict[int, Reading | None](), []
    for version in every_version(deployment):
        candidates.append((version.created_at, _held_by(version, fold(value))))
        readings[version.number] = Reading.of(version.model) if version.model else None
    schemas = [reading.schema for reading in readings.values() if reading]
    specs = [schema.spec for schema in schemas] + removed_specs(deployment)
    column = _party_column(request.column, specs) if request.column else None
    party = Identity(names_of(column, specs) if column else (), {fold(value)})

    with deployment.database.read() as connection:
        subject = (party_digest if column else claim_digest)(keys.deployment_secret(connection), value)
        records = [r for r in erasures.every(connection) if (r.subject, r.party_column) == (subject, column)]
        found = _claims_of(connection, party) if column else [value] * bool(traces.revisions_of(connection, [value]))
        id_columns = {
            name for spec in specs if len(spec.columns.id) == 1 for name in names_of(spec.columns.id[0], specs)
        }
        identities = [Identity(id_columns, set(map(fold, found)))] + [party] * bool(column)
        policies = traces.every_policy(connection)
        places = clear_policies(policies, identities).places
        if not (found or places or records or (request.claim_id and erasures.blocked(connection, [subject]))):
            raise NotFoundError(f"nothing is stored of this {'party' if column else 'claim'}")
        removes, received = _count(connection, found)
        live = places.pop(max(policies, default=0), [])
        findings: Findings = {
            "claim_ids": found[:SHOWN_IDS],
            "removes": removes,
            "needs_reason": sum(len(under_suspicion(connection, part)) for part in parts(found, CHUNK)),
            "old_policies": sorted(places),
            "live_policy": live,
            "retrain": [held for at, held in candidates[::-1] if held["holds_value"] or (received and received <= at)],
        }
        horizon = _horizon(connection, schemas[0]) if column else None
    log_access(deployment.database, author, "plan erasure", request.claim_id, f"claims: {len(found):,}")
    earlier = records[-1] if records and not (records[-1].finished_at and found) else None
    return Plan(request, column, subject, horizon, found, identities, readings, earlier, findings)


def under_suspicion(connection: Connection, claim_ids: Collection[str]) -> set[str]:
    frauds = {
        claim_id for claim_id, label in labels.standing(connection, claim_ids).items() if label.verdict == "fraud"
    }
    return frauds | cases.held(connection, claim_ids)


def _party_column(given: str, specs: Sequence[Spec]) -> str:
    """Only a column that says who someone is, so that a slip cannot erase every claim of a sex or a make."""
    names, entities = names_of(given, specs), [name for spec in specs for name in spec.columns.entities]
    if column := next((name for name in entities if fold_name(name) in names), None):
        return column
    hint = did_you_mean(given, entities) or "; it has none, so erase claims by their ids"
    raise InputError.of({"column": f"{given!r} is not among the spec's entities{hint}"})


def _claims_of(connection: Connection, party: Identity) -> list[str]:
    """Every claim that names the party in any revision, under any of the column's names."""
    is_column = lru_cache(10_000)(lambda key: fold_name(key) in party.columns)
    columns_in = lru_cache(1_000)(lambda keys: list(filter(is_column, keys)))
    found: dict[str, None] = {}
    for _, claim_id, text in traces.payloads(connection):
        payload = from_json(text)
        for value in map(payload.get, columns_in(tuple(payload))):
            if (
                isinstance(value, str | int | float)
                and fold(value if isinstance(value, str) else repr(value)) in party.values
            ):
                found[claim_id] = None
    return list(found)


def _count(connection: Connection, claim_ids: Sequence[str]) -> tuple[dict[str, int], datetime | None]:
    """What the claims have, and when the first of them was stored."""
    rows, counts = list[traces.Row](), Counter[str]()
    for part in parts(claim_ids, CHUNK):
        rows += traces.revisions_of(connection, part)
        counts.update(traces.count_casework(connection, part))
    own = {row.sequence for row in rows}
    mentions = mentioning(connection, min(own), set(claim_ids).intersection) - own if own else ()
    stored = {"claims": len(claim_ids), "revisions": len(rows), "decisions": sum(row.decided for row in rows)}
    return stored | counts | {"mentions": len(mentions)}, min((row.received_at for row in rows), default=None)


def _horizon(connection: Connection, schema: Schema) -> float | None:
    """The present, as claims tell the time."""
    time = schema.by_name.get(schema.spec.columns.time or "")
    if time and time.kind is Kind.DATE:
        return datetime.now(UTC).timestamp()
    return traces.latest_time(connection) if time else None


def _held_by(version: Version, value: str) -> Retrain:
    """A version that does not load cannot be shown to hold no rows."""
    members = (*model.fraud.members, *model.false_alarm.members) if (model := version.model) else ()
    texts = {text for name, file in version.files.items() if name.endswith(".json") for text in _texts(file)}
    return {
        "version": version.number,
        "holds_value": value in map(fold, texts),
        "holds_rows": not model or any(isinstance(member.scorer, Sampled) for member in members),
    }


def _texts(file: bytes) -> Iterator[str]:
    """Every text value in a JSON file. Keys are the names of columns and settings."""
    try:
        waiting = [from_json(file)]
    except ValueError:
        return
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif isinstance(item, dict | list):
            waiting.extend(item.values() if isinstance(item, dict) else item)
