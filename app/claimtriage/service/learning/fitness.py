"""Whether a version is fit to go live: it has to read what callers send, and what the policy's rules ask."""

from collections import Counter
from datetime import timedelta
from typing import NamedTuple

from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.claims.schema import Claim, Payload
from claimtriage.claims.values import fold_name
from claimtriage.decision.policy import Policy
from claimtriage.decision.rules import RuleBook
from claimtriage.errors import InputError
from claimtriage.model.model import Model
from claimtriage.store import traffic

RECENT_CLAIMS, RECENT_SPAN = 5_000, timedelta(days=7)


class Faults(NamedTuple):
    summary: str  # empty if there are none
    fields: dict[str, str]


def accept(model: Model, payload: Payload, required: list[str]) -> Claim:
    """A stored claim as `/score` would read it with this model live, or its refusal."""
    payload = model.schema.payload(payload)
    model.schema.claim_id(payload)
    return model.schema.read(payload, required)


def never_stored(model: Model, live: Model | None) -> list[str]:
    """Required fields that the live version drops on arrival, so that no stored claim says whether they are sent."""
    dropped = set(map(fold_name, live.schema.spec.columns.ignore if live else ()))
    return [name for name in model.required if fold_name(name) in dropped]


def traffic_faults(connection: Connection, model: Model, live: Model | None) -> Faults:
    """Only a claim's latest revision counts, so a sender can correct one. No value is quoted, as this is kept."""
    rows, unseen = traffic.latest(connection, RECENT_CLAIMS), never_stored(model, live)
    recent = {row.claim_id: row.payload for row in reversed(rows) if rows[0].decided_at - row.decided_at < RECENT_SPAN}
    required, refused, counts = [name for name in model.required if name not in unseen], 0, Counter[tuple[str, str]]()
    for payload in recent.values():
        try:
            accept(model, from_json(payload), required)
        except InputError as error:
            refused += 1
            counts.update(
                (name, "missing" if cause.startswith(("is missing", "the claim's id is missing")) else "unreadable")
                for name, cause in error.fields.items()
            )
    fields: dict[str, str] = {}
    for (name, kind), count in counts.most_common():
        fields[name] = f"{fields[name]} and {kind} in {count:,}" if name in fields else f"is {kind} in {count:,}"
    causes = ", ".join(f"{name} {cause}" for name, cause in fields.items())
    summary = f"would refuse {refused:,} of the latest {len(recent):,} claims ({causes})"
    return Faults(summary if refused else "", fields)


def rule_faults(policy: Policy, model: Model) -> Faults:
    faults = RuleBook(policy.rules, policy.lists, model.schema).faults
    summary = " and ".join(f"cannot apply the rule {name!r}" for name in faults)
    return Faults(summary, {f"rule {name}": cause for name, cause in faults.items()})
