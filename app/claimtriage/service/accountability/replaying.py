"""Decide a stored claim again, as it was decided then, and compare."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Claim
from claimtriage.claims.values import fold
from claimtriage.decision.rulings import Rationing
from claimtriage.features.history.memory import Past
from claimtriage.features.inputs import Remembered
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.accountability.mentions import ERASED_TWIN
from claimtriage.service.casework.verdicts import find_decision
from claimtriage.service.deciding.assessment import Reply, assess
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.renaming import with_later_names
from claimtriage.store import cases, keys, labels, replays, versions

CHECKED = (
    *("claim_id", "model_version", "policy_version", "fraud_probability", "threshold", "expected_saving"),
    *("decision", "basis", "rule", "reasons", "base_log_odds", "other_log_odds", "false_positive"),
)
ALSO_COLUMNS = "fraud_probability", "decision", "basis"  # reports read these, and callers the reply
TOLERANCE = 1e-9
_REPLY = TypeAdapter(Reply)


class Check(TypedDict):
    name: str
    matches: bool
    stored: Any
    replayed: Any


class Replay(TypedDict):
    decision_id: str
    claim_id: str
    decided_at: datetime
    model_version: str
    policy_version: str
    matches: Annotated[bool, Field(description="Whether every check does.")]
    checks: list[Check]


def replay(deployment: Deployment, decision_id: str, author: str) -> Replay:
    with deployment.database.read() as connection:
        stored = replays.decision(connection, find_decision(connection, decision_id).sequence)
        model, _ = deployment.load(connection, stored.model_version)
        model = with_later_names(connection, model, stored.model_version, stored.decided_at)
        policy, secret = versions.policy(connection, stored.policy_version), keys.deployment_secret(connection)
        held = _was_held(connection, stored)
    log_access(deployment.database, author, "replay decision", stored.claim_id)
    live = Live(model, stored.model_version, policy, stored.policy_version, secret=secret)
    checks = _compare(live, stored, held)
    return {
        "decision_id": decision_id,
        "claim_id": stored.claim_id,
        "decided_at": stored.decided_at,
        "model_version": str(stored.model_version),
        "policy_version": str(stored.policy_version),
        "matches": all(check["matches"] for check in checks),
        "checks": checks,
    }


def _compare(live: Live, stored: replays.Stored, held: bool) -> list[Check]:
    try:
        reply = from_json(stored.reply)
        _REPLY.validate_python(reply)
        claim = live.model.schema.read_stored(dict(from_json(stored.payload)))
        inputs = np.array(from_json(stored.inputs), np.float64).reshape(len(live.model.inputs))
    except (ValueError, TypeError, OverflowError):
        return [{"name": "record", "matches": False, "stored": "unreadable", "replayed": None}]

    # Whether the day had room is taken from the record. An alert that had none may have been audited instead.
    had_room = live.policy.capacity is None or stored.basis not in ("capacity", "audit")
    rationing = Rationing(live.secret, lambda worths: np.isinf(worths) | had_room)
    past = _past(live, claim, inputs.tolist(), reply)
    assessed = assess(live, [stored.claim_id], [claim], {stored.claim_id} if held else set(), past, rationing)
    again: Any = assessed.assessments[0]

    checks = [_check(name, again[name], reply.get(name), *_column(stored, name)) for name in CHECKED]
    names = [source.name for source in live.model.inputs]
    then, now = (dict(zip(names, _known(row.tolist()), strict=True)) for row in (inputs, assessed.inputs[0]))
    return [
        *checks,
        _check("investigation_chance", assessed.chances[0], stored.investigation_chance),
        _check("inputs", now, then),
    ]


def _past(live: Live, claim: Claim, inputs: Sequence[float], reply: Reply) -> Past:
    """What earlier claims said then. Today's history would say otherwise."""
    pairs = zip(live.model.inputs, inputs, strict=True)
    past = Past({source.name: np.array([value]) for source, value in pairs if isinstance(source, Remembered)})
    duplicates = live.model.memory.duplicates if live.model.memory else None
    if duplicates and (
        duplicates.is_suspect_copy(claim, reply["similar_claims"])
        or (reply["basis"] == "duplicate" and ERASED_TWIN in reply["warnings"])
    ):
        past.copies.add(0)
    return past


def _was_held(connection: Connection, stored: replays.Stored) -> bool:
    """Whether a fraud verdict stood at the time, or a case had opened since the last verdict."""
    verdicts = [
        row
        for row in labels.of_claim(connection, stored.claim_id)
        if row.source == "verdict" and row.recorded_at < stored.decided_at
    ]
    referred = [
        e.at for e in cases.events(connection, stored.claim_id) if e.action == "referred" and e.at < stored.decided_at
    ]
    opened = [*referred, *replays.sent_to_investigation(connection, stored.claim_id, stored.sequence)]
    if not verdicts:
        return bool(opened)
    return verdicts[-1].verdict == "fraud" or any(at >= verdicts[-1].recorded_at for at in opened)


def _column(stored: replays.Stored, name: str) -> list[Any]:
    return [getattr(stored, name)] if name in ALSO_COLUMNS else []


def _known(row: Sequence[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in row]


def _check(name: str, replayed: Any, *copies: Any) -> Check:
    wrong = [copy for copy in copies if not _same(_unworded(name, copy), _unworded(name, replayed))]
    return {"name": name, "matches": not wrong, "stored": (wrong or copies)[0], "replayed": replayed}


def _unworded(name: str, value: Any) -> Any:
    """A reason is its field, value and contribution. Another release may put those in other words."""
    if name == "reasons":
        return [reason | {"text": ""} for reason in value]
    if name == "false_positive" and value:
        return value | {"reasons": _unworded("reasons", value["reasons"])}
    return value


def _same(one: Any, other: Any) -> bool:
    """A sum's last bits differ between a batch and a lone claim, and an imported claim may be sent in another case."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return fold(one) == fold(other) if isinstance(one, str) and isinstance(other, str) else one == other
