"""The queue, and the work on a case."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from claimtriage.api.bodies import idempotency_key
from claimtriage.api.openapi import IDEMPOTENCY_KEY
from claimtriage.api.routes.common import Deployed, Investigator, sent, takes
from claimtriage.service.casework import assignment, handling
from claimtriage.service.casework.case_file import CaseFile, case_file
from claimtriage.service.casework.handling import AuthorityReport, DueDate, HandOver, Note, OnCase
from claimtriage.service.casework.queue import CasePage, QueueQuery, list_cases
from claimtriage.service.casework.referrals import Referral, refer
from claimtriage.service.casework.summaries import CaseSummary

router = APIRouter()
RETRIABLE = {"parameters": [IDEMPOTENCY_KEY]}


class NextCase(TypedDict):
    case: CaseSummary | None


@router.get("/cases")
def get_cases(deployment: Deployed, caller: Investigator, query: Annotated[QueueQuery, Query()]) -> CasePage:
    """Open investigations, the largest expected saving first; or those that the search and filters leave."""
    return list_cases(deployment, caller, query)


@router.get("/case", name="get_case_by_query", response_model_exclude_unset=True)
@router.get("/cases/{claim_id:path}", response_model_exclude_unset=True)
def get_case(claim_id: str, deployment: Deployed, caller: Investigator) -> CaseFile:
    """A claim's whole file: its case, duplicates, parties, notes and history. A query carries any id safely."""
    return case_file(deployment, caller, claim_id)


@router.post("/cases", status_code=201, openapi_extra=takes(Referral) | RETRIABLE)
async def refer_claim(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Refer any stored claim to investigation."""
    referral, key = await sent(request, Referral), idempotency_key(dict(request.headers.raw))
    return await run_in_threadpool(refer, deployment, caller, referral, key)


@router.post("/cases/next", openapi_extra=RETRIABLE)
def take_next_case(request: Request, deployment: Deployed, caller: Investigator) -> NextCase:
    """Take the case whose turn it is; null when none is free."""
    return {"case": assignment.next_case(deployment, caller, idempotency_key(dict(request.headers.raw)))}


@router.post("/cases/take", openapi_extra=takes(OnCase))
async def take_case(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Take a case; 409 if another has it."""
    return await run_in_threadpool(assignment.take_case, deployment, caller, (await sent(request, OnCase)).claim_id)


@router.post("/cases/release", openapi_extra=takes(OnCase))
async def release_case(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Put a case back in the queue."""
    return await run_in_threadpool(assignment.release_case, deployment, caller, (await sent(request, OnCase)).claim_id)


@router.post("/cases/hand-over", openapi_extra=takes(HandOver))
async def hand_over_case(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Give a case to a colleague."""
    asked = await sent(request, HandOver)
    return await run_in_threadpool(assignment.hand_over, deployment, caller, asked.claim_id, asked.to)


@router.get("/investigators")
def get_investigators(deployment: Deployed, _: Investigator) -> list[str]:
    """The names to which a case can be handed."""
    return assignment.colleagues(deployment)


@router.post("/cases/notes", status_code=201, openapi_extra=takes(Note))
async def add_case_note(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Add a note to a case's history."""
    return await run_in_threadpool(handling.add_note, deployment, caller, await sent(request, Note))


@router.post("/cases/due-date", openapi_extra=takes(DueDate))
async def set_case_due_date(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Change the day by which an open case is due."""
    return await run_in_threadpool(handling.set_due_date, deployment, caller, await sent(request, DueDate))


@router.post("/cases/report", openapi_extra=takes(AuthorityReport))
async def record_case_report(request: Request, deployment: Deployed, caller: Investigator) -> CaseSummary:
    """Keep the date and reference of a report to the authorities. Nothing is sent to them."""
    return await run_in_threadpool(handling.record_report, deployment, caller, await sent(request, AuthorityReport))
