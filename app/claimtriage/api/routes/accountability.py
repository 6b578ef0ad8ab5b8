"""Exports, replays, erasures and the access log."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from claimtriage.api.routes.common import Admin, Deployed, Investigator, sent, takes
from claimtriage.service.accountability import erasing
from claimtriage.service.accountability.access_log import Access, read_log
from claimtriage.service.accountability.erasure_plan import ErasureRequest, Findings, plan_erasure
from claimtriage.service.accountability.replaying import Replay, replay

router = APIRouter()
MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
FILES = {media_type: {"schema": {"type": "string", "format": "binary"}} for media_type in MEDIA_TYPES.values()}


class ErasureReply(Findings):
    erasure: Annotated[erasing.Erasure | None, Field(description="Null without `confirm`: nothing was erased.")]


@router.get("/export", response_class=StreamingResponse, responses={200: {"content": FILES}})
def get_export(
    deployment: Deployed,
    caller: Admin,
    of: Literal["decisions", "verdicts"] = "decisions",
    kind: Annotated[Literal["csv", "parquet"], Query(alias="format")] = "csv",
    since: date | None = None,
    until: date | None = None,
) -> StreamingResponse:
    """Each decision with its claim's fields and latest verdict, or each verdict. Days are in UTC, and included."""
    from claimtriage.service.accountability.exporting import Export  # with Polars, which scoring never needs

    headers = {"Content-Disposition": f'attachment; filename="{of}.{kind}"', "Cache-Control": "no-store"}
    export = Export(deployment, caller.name, of, since, until)
    return StreamingResponse(export.stream(kind), media_type=MEDIA_TYPES[kind], headers=headers)


@router.get("/decisions/{decision_id}/replay")
def get_replay(decision_id: str, deployment: Deployed, caller: Investigator) -> Replay:
    """Decide the claim again with the model and policy of the time, and compare."""
    return replay(deployment, decision_id, caller.name)


@router.post("/erasures", openapi_extra=takes(ErasureRequest))
async def post_erasure(request: Request, deployment: Deployed, caller: Admin) -> ErasureReply:
    """Show what erasing a claim or a party would remove and, with `confirm`, remove it for good."""
    asked = await sent(request, ErasureRequest)
    plan = await run_in_threadpool(plan_erasure, deployment, asked, caller.name)
    record = await run_in_threadpool(erasing.erase, deployment.database, plan, caller.name) if asked.confirm else None
    return {**plan.findings, "erasure": record}


@router.get("/erasures")
def get_erasures(deployment: Deployed, _: Admin) -> list[erasing.Erasure]:
    """The record of erasures, the oldest first."""
    return erasing.list_erasures(deployment.database)


@router.get("/access-log")
def get_access_log(
    deployment: Deployed,
    _: Admin,
    author: str | None = None,
    claim_id: str | None = None,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="The last id of the previous page.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> list[Access]:
    """Who viewed or exported what, the newest first."""
    return read_log(deployment.database, author, claim_id, before, limit)
