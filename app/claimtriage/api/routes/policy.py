"""The policy, and trying a draft of it."""

from datetime import date, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from claimtriage.api.bodies import MAX_BATCH_BODY, Body
from claimtriage.api.openapi import COMPONENT, json_body
from claimtriage.api.routes.common import Admin, Deployed
from claimtriage.decision.edits import WrittenPolicy
from claimtriage.service.deployment import Deployment
from claimtriage.service.policy import policies
from claimtriage.service.policy.what_if import DAYS, MAX_DAYS, WhatIf, what_if

router = APIRouter()


class PolicyVersion(WrittenPolicy):
    version: str
    author: str
    created_at: datetime


def _takes_policy(*, whole: bool) -> dict[str, Any]:
    schema = PolicyVersion.model_json_schema(ref_template=COMPONENT)
    keys = schema["properties"]
    keys["version"]["description"] = "The version that the edit starts from; 409 if it is not in force."
    for key in () if whole else keys.values():
        key.pop("default", None)  # a generated client would send it, and so reset the setting
    if not whole:
        keys["lists"]["additionalProperties"] = {"anyOf": [keys["lists"]["additionalProperties"], {"type": "null"}]}
    schema["required"] = ["investigation", "average_claim"] if whole else []
    schema["examples"] = [{"investigation": 200, "average_claim": 2000, "audit_share": 0.02}]
    return {"requestBody": json_body(schema | {"title": "Policy" if whole else "PolicyPatch"})}


async def _proposal(request: Request, deployment: Deployment, whole: bool) -> policies.Proposal:
    with Body(dict(request.headers.raw), request.receive, MAX_BATCH_BODY) as body:  # watch lists are long
        return await run_in_threadpool(policies.propose, deployment, await body.json(), whole=whole)


@router.get("/policy", response_model=PolicyVersion)
def get_policy(deployment: Deployed, _: Admin, version: int | None = None) -> Any:
    """The policy in force, or an earlier version."""
    return policies.show(deployment.database, version)


@router.put("/policy", response_model=PolicyVersion, openapi_extra=_takes_policy(whole=True))
async def put_policy(request: Request, deployment: Deployed, caller: Admin) -> Any:
    """Replace the whole policy. A key that is left out takes its default."""
    proposal = await _proposal(request, deployment, whole=True)
    return await run_in_threadpool(policies.save, deployment.database, proposal, caller.name)


@router.patch("/policy", response_model=PolicyVersion, openapi_extra=_takes_policy(whole=False))
async def patch_policy(request: Request, deployment: Deployed, caller: Admin) -> Any:
    """Change the keys that are sent. `rules` replaces all rules; `lists` only those named, and null removes one."""
    proposal = await _proposal(request, deployment, whole=False)
    return await run_in_threadpool(policies.save, deployment.database, proposal, caller.name)


@router.post("/policy/what-if", openapi_extra=_takes_policy(whole=False))
async def post_what_if(
    request: Request,
    deployment: Deployed,
    _: Admin,
    days: Annotated[int, Query(ge=1, le=MAX_DAYS)] = DAYS,
    until: Annotated[date | None, Query(description="The period's last day; by default the latest.")] = None,
    whole: Annotated[bool, Query(description="The body is that of a PUT, not of a PATCH.")] = False,
) -> WhatIf:
    """Try a draft on stored decisions, beside the policy in force. Nothing is saved."""
    return await run_in_threadpool(what_if, deployment, await _proposal(request, deployment, whole), days, until)


@router.get("/policy/history")
def get_policy_history(deployment: Deployed, _: Admin, before: int | None = None) -> policies.PolicyHistory:
    """Who changed what and when, the newest first."""
    return policies.history(deployment.database, before)
