"""Who viewed or exported what."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.console.pages import render
from claimtriage.service.accountability.access_log import read_log

PAGE = 100
router = APIRouter()


@router.get("/console/access-log")
def show_log(
    request: Request,
    deployment: Deployed,
    author: str = "",
    claim_id: str = "",
    before: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
) -> Response:
    wanted = {"author": author.strip() or None, "claim_id": claim_id.strip() or None}
    entries = read_log(deployment.database, wanted["author"], wanted["claim_id"], before, PAGE + 1)
    older = entries[PAGE - 1]["id"] if len(entries) > PAGE else None
    return render(request, "access_log.html", entries=entries[:PAGE], wanted=wanted, before=before, older=older)
