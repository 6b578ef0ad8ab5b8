"""The policy, and its what-if. Only a draft that has been tried can be saved."""

import hashlib
from typing import Any

from fastapi import APIRouter, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.console.pages import redirect, render
from claimtriage.console.policy_form import ListRow, PolicyForm, RuleRow
from claimtriage.console.visitors import Admin, Form
from claimtriage.decision.policy import POLICY
from claimtriage.errors import ConflictError, InputError
from claimtriage.service.deployment import Deployment
from claimtriage.service.policy import policies, what_if_text
from claimtriage.service.policy.what_if import DAYS, what_if

PAGE = "/console/policy"
PERIODS = {str(days): days for days in (7, DAYS, 90, 365)}
router = APIRouter()


@router.get(PAGE)
def show_policy(
    request: Request,
    deployment: Deployed,
    before: int | None = None,
    start: int | None = None,
) -> Response:
    """`start` is an earlier version to fill the form from."""
    deployment.live()  # with no model there is no policy either, and the model is what to ask for
    live = policies.show(deployment.database)
    shown = live if start is None else policies.show(deployment.database, start)
    form = PolicyForm.showing(shown | {"version": live["version"]}, start)
    return _page(request, deployment, form, before=before)


@router.post(PAGE)
def edit_policy(request: Request, deployment: Deployed, caller: Admin, fields: Form) -> Response:
    form, action = PolicyForm.posted(fields), fields.get("action")
    days = PERIODS.get(fields.get("days", ""), DAYS)
    if action in ("add-rule", "add-list"):
        form.rules += [RuleRow()] * (action == "add-rule")
        form.lists += [ListRow()] * (action == "add-list")
        return _page(request, deployment, form, days=days, added=action)
    try:
        draft = form.draft(policies.show(deployment.database, form.start))
        proposal = policies.propose(deployment, draft, whole=True)
        digest = hashlib.sha256(POLICY.dump_json(proposal.draft)).hexdigest()
        if action == "save" and fields.get("tried") == digest:
            saved = policies.save(deployment.database, proposal, caller.name)
            return redirect(request, PAGE, f"Policy version {saved['version']} is in force.")
    except InputError as error:
        return _page(request, deployment, form, 422, days=days, errors=form.place(error.fields or {"": str(error)}))
    except ConflictError:
        form.version = policies.show(deployment.database)["version"]
        return _page(request, deployment, form, 409, days=days)
    tried = what_if(deployment, proposal, days)
    return _page(request, deployment, form, days=days, tried=tried, digest=digest, edited=action == "save")


def _page(
    request: Request,
    deployment: Deployment,
    form: PolicyForm,
    status: int = 200,
    before: int | None = None,
    **outcome: Any,
) -> Response:
    live, database = deployment.live(), deployment.database
    schema = live.model.schema
    context = {
        "form": form,
        "live": policies.show(database),
        "base": policies.show(database, form.start),
        "history": policies.history(database, before),
        "faults": live.rules.faults,
        "columns": [name for name in schema.by_name if name not in schema.spec.columns.protected],
        "periods": [(days, f"The latest {days} days") for days in PERIODS],
        "words": what_if_text,
        "overtaken": status == 409,
        "before": before,
    }
    quiet = {"days": DAYS, "errors": {}, "tried": None, "added": None}
    return render(request, "policy.html", status, **context | quiet | outcome)
