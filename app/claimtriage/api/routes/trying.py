"""Trying a claim."""

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool

from claimtriage.api.bodies import MAX_BODY, Body
from claimtriage.api.openapi import COMPONENT, json_body
from claimtriage.api.routes.common import Anyone, Deployed
from claimtriage.service.deciding import trying
from claimtriage.service.deciding.assessment import Assessment

router = APIRouter()


@router.post("/score/try", openapi_extra={"requestBody": json_body({"$ref": COMPONENT.format(model="Claim")})})
async def try_claim(request: Request, deployment: Deployed, _: Anyone) -> Assessment:
    """What /score would say of a claim, before audits and capacity. Nothing is recorded, so never pay on it."""
    with Body(dict(request.headers.raw), request.receive, MAX_BODY) as body:
        return await run_in_threadpool(trying.try_claim, deployment, await body.json())
