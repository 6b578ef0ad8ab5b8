"""Model versions: compare, retrain, shadow, promote and roll back."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from claimtriage.api.routes.common import Deployed
from claimtriage.api.routes.models import CARD_HEADERS, Number, OptionalNumber
from claimtriage.console.pages import link, redirect, render
from claimtriage.console.visitors import Admin, Form
from claimtriage.errors import ConflictError, ModelError, NotFoundError
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import jobs, shadows, versions
from claimtriage.service.learning.cards import card_of, report_of

router = APIRouter()
PAGE = "/console/models"
LATEST = 10  # versions and changes, unless all are asked for


@router.get(PAGE)
def show(request: Request, deployment: Deployed, version: OptionalNumber = None, every: bool = False) -> Response:
    return _page(request, deployment, version, every)


@router.get(f"{PAGE}/retraining")
def show_progress(request: Request, deployment: Deployed) -> Response:
    return render(request, "models_retraining.html", job=_latest_job(deployment))


@router.get(f"{PAGE}/{{version}}/card")
def show_card(version: Number, deployment: Deployed) -> Response:
    return HTMLResponse(card_of(deployment, version), headers=CARD_HEADERS)


@router.post(f"{PAGE}/retraining")
def retrain(request: Request, deployment: Deployed, caller: Admin, form: Form) -> Response:
    try:
        jobs.start_job(deployment, caller.name, promote="promote" in form)
    except ConflictError as error:
        return redirect(request, PAGE, f"Not started: {error}.", "warn")
    return redirect(request, PAGE)


@router.post(f"{PAGE}/{{version}}/promote")
def promote(request: Request, version: Number, deployment: Deployed, caller: Admin) -> Response:
    try:
        return _switched(request, versions.promote(deployment, version, caller.name))
    except (ConflictError, ModelError) as error:
        return _page(request, deployment, version, refusal=error)


@router.post(f"{PAGE}/{{version}}/rollback")
def roll_back(request: Request, version: Number, deployment: Deployed, caller: Admin, form: Form) -> Response:
    try:
        return _switched(request, versions.roll_back(deployment, caller.name, version, force="force" in form))
    except (ConflictError, ModelError) as error:
        forcible = version if isinstance(error, versions.UnfitError) else None
        return _page(request, deployment, refusal=error, forcible=forcible)


@router.post(f"{PAGE}/{{version}}/shadow")
def start_shadow(request: Request, version: Number, deployment: Deployed, caller: Admin) -> Response:
    try:
        shadows.start_shadow(deployment, version, caller.name)
    except (ConflictError, ModelError) as error:
        return _page(request, deployment, version, refusal=error)
    return redirect(request, PAGE, f"Version {version} now scores live claims in the shadow. It decides nothing.")


@router.post(f"{PAGE}/shadow/stop")
def stop_shadow(request: Request, deployment: Deployed, caller: Admin) -> Response:
    stopped = shadows.stop_shadow(deployment, caller.name)
    return redirect(request, link(PAGE, version=stopped.version), "The shadow has stopped. Its result is kept.")


def _switched(request: Request, switched: versions.Switched) -> Response:
    message = " ".join([f"Version {switched.version} is live.", *(f"Note: {text}." for text in switched.warnings)])
    return redirect(request, PAGE, message, "warn" if switched.warnings else "good")


def _latest_job(deployment: Deployment) -> jobs.Job | None:
    return next(iter(jobs.latest_jobs(deployment.database, 1)), None)


def _page(
    request: Request,
    deployment: Deployment,
    chosen: int | None = None,
    every: bool = False,
    refusal: ConflictError | ModelError | None = None,
    forcible: int | None = None,
) -> Response:
    listed, changes = versions.list_versions(deployment)[::-1], versions.list_changes(deployment)
    matching = [one for one in listed if (one["version"] == str(chosen) if chosen else one["shadow"])]
    if chosen and not matching:
        raise NotFoundError(f"there is no model version {chosen}")
    challenger = next(iter(matching or listed), None)
    shown = [
        one
        for at, one in enumerate(listed)
        if every or at < LATEST or one["live"] or one["rollback"] or one is challenger
    ]
    shadow = None
    with suppress(NotFoundError):
        shadow = shadows.shadow_result(deployment, int(challenger["version"])) if challenger else None
    serving = versions.live_model(deployment) and deployment.live().model_version
    return render(
        request,
        "models.html",
        refusal.status if refusal else 200,
        versions=shown,
        reports={one["version"]: report_of(deployment, int(one["version"])) for one in shown},
        changes=changes if every else changes[:LATEST],
        more=not every and (len(shown) < len(listed) or len(changes) > LATEST),
        went_live=next((change for change in changes if change["action"] in ("promote", "rollback")), None),
        challenger=challenger,
        shadow=shadow,
        job=_latest_job(deployment),
        fault=deployment.fault,
        serving=serving,
        refusal=refusal,
        forcible=forcible,
    )
