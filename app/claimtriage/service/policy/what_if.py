"""Try a draft policy on stored decisions. It only reads, so scoring goes on meanwhile."""

import math
import threading
from collections.abc import Collection
from datetime import date
from typing import Annotated

import numpy as np
from pydantic import Field
from pydantic_core import from_json
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.schema import Claim, Schema
from claimtriage.claims.values import DAY
from claimtriage.decision.audits import audit_sizes
from claimtriage.decision.capacity import RECENT_ALERTS, days_before
from claimtriage.decision.effects import Changes, Effect, changes, days_with_decisions, effect
from claimtriage.decision.rules import RuleBook
from claimtriage.decision.trials import CaseEvent, Period, Stored, run_trial
from claimtriage.errors import InputError
from claimtriage.model.model import Model
from claimtriage.service.deployment import Deployment
from claimtriage.service.policy.policies import Proposal
from claimtriage.store import alerts, policies
from claimtriage.store.policies import Span
from claimtriage.store.traffic import hold_still

DAYS, MAX_DAYS = 30, 366
MAX_DECISIONS = 100_000
MAX_RULE_CHECKS = 2_000_000  # decisions times the rules of both policies
_DAY = DAY * 1000
_one_at_a_time = threading.Lock()  # bounds a worker's memory


class WhatIf(TypedDict):
    """Both policies are valued at the draft's costs, so that their savings compare."""

    version: Annotated[str, Field(description="Of the live policy. Send it with the draft to save what was tried.")]
    edits: list[str]
    first_day: date | None
    last_day: date | None
    days: Annotated[int, Field(description="UTC days that have decisions.")]
    decisions: int
    cap: int
    capped: Annotated[bool, Field(description="Whether the period was cut short to stay within the cap.")]
    verdicts: Annotated[int, Field(description="Claims with a verdict of fraud or legitimate.")]
    frauds: int
    unlike_record: Annotated[int, Field(description="Decisions that the live policy makes otherwise than was stored.")]
    live: Effect
    draft: Effect
    changed: Changes


def what_if(deployment: Deployment, proposal: Proposal, days: int = DAYS, until: date | None = None) -> WhatIf:
    """The period is `days` long, and ends with the latest decision, or the latest up to `until`."""
    if not 1 <= days <= MAX_DAYS:
        raise InputError.of({"days": f"must be from 1 to {MAX_DAYS}"})
    live, both = deployment.live(), (proposal.live, proposal.draft)
    books = [RuleBook(policy.rules, policy.lists, live.model.schema) for policy in both]
    cap = min(MAX_DECISIONS, MAX_RULE_CHECKS // max(sum(len(policy.rules) for policy in both), 1))
    with _one_at_a_time:
        with deployment.database.read() as connection:
            hold_still(connection)
            span, capped = _span(connection, days, until, cap)
            period, verdicts = _read(connection, live.model, span, cap, books[0].columns | books[1].columns)
        before = run_trial(proposal.live, books[0], live.secret, period)
        after = run_trial(proposal.draft, books[1], live.secret, period) if proposal.changes else before
        stored = period.decisions
        return WhatIf(
            version=str(proposal.version),
            edits=proposal.changes,
            first_day=stored[0].at.date() if stored else None,
            last_day=stored[-1].at.date() if stored else None,
            days=days_with_decisions(period),
            decisions=len(stored),
            cap=cap,
            capped=capped,
            verdicts=len(verdicts),
            frauds=sum(verdict == "fraud" for verdict in verdicts.values()),
            unlike_record=sum(one.outcome != ruling[:2] for one, ruling in zip(stored, before.rulings, strict=True)),
            live=effect(before, period, proposal.draft, verdicts),
            draft=effect(after, period, proposal.draft, verdicts),
            changed=changes(before, after, period, proposal.draft, verdicts),
        )


def _span(connection: Connection, days: int, until: date | None, cap: int) -> tuple[Span, bool]:
    """Whole days, since capacity is by the day: the latest that fit the cap, or the start of one that does not."""
    end = max(((until or date.max) - date(1970, 1, 1)).days + 1, 0) * _DAY
    last_day = (policies.time_from_last(connection, Span(0, end)) or 0) // _DAY
    span = Span(max(last_day + 1 - days, 0) * _DAY, min((last_day + 1) * _DAY, end))
    too_early = policies.time_from_last(connection, span, cap)
    if too_early is None:
        return span, False
    return Span(min(too_early // _DAY + 1, last_day) * _DAY, span.end), True


def _read(
    connection: Connection, model: Model, span: Span, cap: int, columns: Collection[str]
) -> tuple[Period, dict[str, str]]:
    """Also each claim's standing verdict, where that is fraud or legitimate."""
    amount = model.schema.spec.columns.amount or ""
    wanted = {amount, *columns} - {""}
    parts = policies.decided(connection, span, cap, with_alerts=model.releases)
    stored = sorted(_stored(model, wanted, row) for part in parts for row in part)
    day = span.start // _DAY
    ids = list(dict.fromkeys(one.claim_id for one in stored))
    verdicts = policies.verdicts(connection, ids)
    events = [CaseEvent(at, claim_id, verdict == "fraud") for at, claim_id, verdict in verdicts]
    revised = list({one.claim_id for one in stored if one.revision > 1})
    openings = policies.referrals(connection, ids) + policies.sent_before(connection, revised, span)
    events += [CaseEvent(at, claim_id, True) for at, claim_id in openings]
    amounts = np.array([one.claim.get(amount) for one in stored], np.float64)
    period = Period(
        stored,
        sorted(events, key=lambda event: event.at),
        amounts,
        audit_sizes(amounts, model.usual_amount),
        np.array([one.probability for one in stored]),
        {past: alerts.counts(connection, past)[0] for past in days_before(day)},
        policies.worths_before(connection, day, RECENT_ALERTS),
    )
    standing = {claim_id: verdict for _, claim_id, verdict in verdicts}
    return period, {claim_id: verdict for claim_id, verdict in standing.items() if verdict != "inconclusive"}


def _stored(model: Model, columns: Collection[str], row: policies.Row) -> Stored:
    sequence, decision_id, at, author, probability, decision, basis, claim_id, revision, text, reply_text = row
    payload, reply = from_json(text), from_json(reply_text) if reply_text else {}
    unfamiliar, copy, second = basis == "unfamiliar", basis == "duplicate", reply.get("false_positive")
    if basis == "rule":  # which hid whether the claim was either
        claim, duplicates = model.schema.read_stored(payload), model.memory and model.memory.duplicates
        unfamiliar = model.is_unfamiliar(claim, model.schema.unknowns(claim, model.used))
        copy = bool(duplicates and duplicates.is_suspect_copy(claim, reply["similar_claims"]))
    false_alarm = second["probability"] if second and second["informative"] and model.releases else math.nan
    head = at, sequence, decision_id, claim_id, revision, author.startswith("cli:"), (decision, basis)
    return Stored(*head, probability, _some_of(model.schema, payload, columns), false_alarm, unfamiliar, copy)


def _some_of(schema: Schema, payload: dict[str, object], columns: Collection[str]) -> Claim:
    """Like `Schema.read_stored`, but quicker for a few columns of a wide table."""
    claim: Claim = {}
    payload = schema.restated(payload)
    for name in columns:
        try:
            claim[name] = schema.by_name[name].read(payload.get(name))
        except ValueError:
            claim[name] = None
    return claim
