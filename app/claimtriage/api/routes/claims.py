"""Stored decisions and claims, and verdicts on them."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool

from claimtriage.api.bodies import idempotency_key
from claimtriage.api.openapi import IDEMPOTENCY_KEY
from claimtriage.api.routes.common import Anyone, Deployed, Investigator, sent, takes
from claimtriage.service.casework import records
from claimtriage.service.casework.verdicts import Feedback, Verdict, record_verdict

router = APIRouter()


@router.post("/feedback", status_code=201, openapi_extra=takes(Feedback) | {"parameters": [IDEMPOTENCY_KEY]})
async def post_feedback(request: Request, deployment: Deployed, caller: Investigator) -> Verdict:
    """Record a verdict and close the claim's case. The latest verdict stands."""
    feedback, key = await sent(request, Feedback), idempotency_key(dict(request.headers.raw))
    return await run_in_threadpool(record_verdict, deployment.database, caller, feedback, key)


@router.get("/decisions/{decision_id}", response_model_exclude_unset=True)
def get_decision(decision_id: str, deployment: Deployed, caller: Anyone) -> records.DecisionFile:
    """The stored reply, with the claim and its verdicts."""
    return records.decision_file(deployment.database, caller, decision_id)


@router.get("/claims/{claim_id:path}", response_model_exclude_unset=True)
def get_claim(claim_id: str, deployment: Deployed, caller: Anyone) -> records.ClaimFile:
    """A claim's revisions, decisions, case and verdicts."""
    return records.claim_file(deployment.database, caller, claim_id)
