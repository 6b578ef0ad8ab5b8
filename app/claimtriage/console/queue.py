"""The queue. All that selects its cases is in the address, under the API's names."""

from fastapi import APIRouter, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.console.pages import HOME, redirect, render
from claimtriage.console.visitors import Anyone
from claimtriage.service.access import Role
from claimtriage.service.casework.assignment import colleagues
from claimtriage.service.casework.queue import QueueQuery, list_cases

VIEWS = {
    "All open": {},
    "Mine": {"assigned": "mine"},
    "Unassigned": {"assigned": "unassigned"},
    "Overdue": {"overdue": "true"},
    "Closed": {"status": "closed"},
}
IN_VIEW = "status", "assigned", "overdue"
router = APIRouter()


@router.get(HOME)
def show_queue(request: Request, deployment: Deployed, caller: Anyone) -> Response:
    if not caller.may(Role.INVESTIGATOR):
        return redirect(request, "/console/try")
    asked = {name: value for name, value in request.query_params.items() if value and name in QueueQuery.model_fields}
    query = QueueQuery.model_validate(asked | {"mark": list(filter(None, request.query_params.getlist("mark")))})
    return render(
        request,
        "queue.html",
        page=list_cases(deployment, caller, query),
        query=query,
        views=VIEWS,
        view={name: asked[name] for name in IN_VIEW if name in asked},
        narrowed={"search": query.search, "mark": query.mark, "source": query.source, "limit": asked.get("limit")},
        colleagues=colleagues(deployment),
    )
