"""One case, and the work on it. A claim's id travels in the query or the form, where any text is safe."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError

from claimtriage.api.routes.common import Deployed
from claimtriage.console import case_view, waterfall
from claimtriage.console.filters import day, sentence
from claimtriage.console.pages import HOME, TEMPLATES, link, redirect, render
from claimtriage.console.visitors import Fields, Form, Investigator
from claimtriage.errors import ConflictError, InputError, TriageError
from claimtriage.service.access import Caller
from claimtriage.service.casework import assignment, handling, referrals
from claimtriage.service.casework.case_file import case_file
from claimtriage.service.casework.verdicts import Feedback
from claimtriage.service.deployment import Deployment

CASE = "/console/case"
ClaimId = Annotated[str, Query(alias="id")]
Action = Callable[[Deployment, Caller, str, Fields], str]
REFUSALS = ConflictError, InputError, ValidationError
router = APIRouter()
TEMPLATES.globals["waterfall_steps"] = waterfall.steps
TEMPLATES.filters |= {"value": case_view.value, "when": case_view.when}


@router.get(CASE)
def show_case(request: Request, deployment: Deployed, me: Investigator, claim_id: ClaimId) -> Response:
    return _page(request, deployment, me, claim_id, Fields())


@router.get(f"{CASE}/print")
def print_case(request: Request, deployment: Deployed, me: Investigator, claim_id: ClaimId) -> Response:
    view = case_view.arrange(case_file(deployment, me, claim_id, "print case"))
    return render(request, "case_print.html", now=datetime.now(UTC), **view)


@router.post(f"{CASE}/next")
def next_case(request: Request, deployment: Deployed, me: Investigator, form: Form) -> Response:
    if case := assignment.next_case(deployment, me, form.get("once")):
        return redirect(request, link(CASE, id=case["claim_id"]))
    return redirect(request, form.get("back", HOME), "No case is free.", "warn")


@router.post(f"{CASE}/verdict")
def give_verdict(request: Request, deployment: Deployed, me: Investigator, form: Form) -> Response:
    """A first verdict leads to the next case. A correction leads back to where its author was."""
    claim_id, seen = form.get("claim_id", ""), form.get("seen", "")
    try:
        feedback = _feedback(form)
        handling.judge(deployment, me, feedback, int(seen) if seen.isdecimal() and len(seen) < 9 else 0)
    except REFUSALS as error:
        return _page(request, deployment, me, claim_id, form, _refusal(error))
    message = f"{claim_id}: {feedback.verdict}."
    if form.get("correcting"):
        return redirect(request, link(CASE, id=form.get("then") or claim_id), message)
    if case := assignment.next_case(deployment, me, form.get("once")):
        return redirect(request, link(CASE, id=case["claim_id"], after=claim_id), message)
    return redirect(request, HOME, f"{message} No other case is free.")


def _action(name: str) -> Callable[[Action], Action]:
    """A form that leads back to its page with a message, or to the case with what was typed if it is refused."""

    def register(act: Action) -> Action:
        @router.post(f"{CASE}/{name}", name=act.__name__)
        def submit(request: Request, deployment: Deployed, me: Investigator, form: Form) -> Response:
            claim_id, back = form.get("claim_id", ""), form.get("back")
            try:
                return redirect(request, back or link(CASE, id=claim_id), act(deployment, me, claim_id, form))
            except REFUSALS as error:
                if back:
                    return redirect(request, back, sentence(str(_refusal(error))), "warn")
                return _page(request, deployment, me, claim_id, form, _refusal(error))

        return act

    return register


@_action("take")
def take(deployment: Deployment, me: Caller, claim_id: str, _: Fields) -> str:
    assignment.take_case(deployment, me, claim_id)
    return f"{claim_id} is yours."


@_action("release")
def release(deployment: Deployment, me: Caller, claim_id: str, _: Fields) -> str:
    assignment.release_case(deployment, me, claim_id)
    return f"{claim_id} is back in the queue."


@_action("hand-over")
def hand_over(deployment: Deployment, me: Caller, claim_id: str, form: Fields) -> str:
    return f"{claim_id} is with {assignment.hand_over(deployment, me, claim_id, form.get('to', ''))['assignee']}."


@_action("note")
def add_note(deployment: Deployment, me: Caller, claim_id: str, form: Fields) -> str:
    handling.add_note(deployment, me, handling.Note(claim_id=claim_id, note=form.get("note", "")))
    return "The note is saved."


@_action("due-date")
def set_due_date(deployment: Deployment, me: Caller, claim_id: str, form: Fields) -> str:
    due = handling.DueDate.model_validate({"claim_id": claim_id, "due_on": form.get("due_on", "")})
    handling.set_due_date(deployment, me, due)
    return f"It is due on {day(due.due_on)}."


@_action("report")
def record_report(deployment: Deployment, me: Caller, claim_id: str, form: Fields) -> str:
    given = {name: form.get(name) or None for name in ("reported_on", "reference")}
    case = handling.record_report(
        deployment, me, handling.AuthorityReport.model_validate(given | {"claim_id": claim_id})
    )
    return "The report is recorded." if case["reported_on"] else "No report is recorded."


@_action("refer")
def refer(deployment: Deployment, me: Caller, claim_id: str, form: Fields) -> str:
    referrals.refer(deployment, me, referrals.Referral(claim_id=claim_id, note=form.get("note", "").strip() or None))
    return f"{claim_id} is in the queue."


def _feedback(form: Fields) -> Feedback:
    """The kind of fraud and the amount stay in the form from an earlier verdict, so a correction drops them."""
    given: dict[str, object] = {name: form.get(name, "").strip() or None for name in Feedback.model_fields}
    if given["verdict"] != "fraud":
        given["fraud_kind"] = None
    if given["verdict"] == "legitimate":
        given["recovered_amount"] = None
    with suppress(ValueError):  # what is no number is left for Feedback to refuse
        given["recovered_amount"] = given["recovered_amount"] and float(str(given["recovered_amount"]))
    return Feedback.model_validate(given)


def _page(
    request: Request, deployment: Deployment, me: Caller, claim_id: str, typed: Fields, fault: TriageError | None = None
) -> Response:
    view, names = case_view.arrange(case_file(deployment, me, claim_id)), assignment.colleagues(deployment)
    return render(
        request, "case.html", fault.status if fault else 200, colleagues=names, typed=typed, fault=fault, **view
    )


def _refusal(error: TriageError | ValidationError) -> TriageError:
    return InputError.invalid(error.errors()) if isinstance(error, ValidationError) else error
