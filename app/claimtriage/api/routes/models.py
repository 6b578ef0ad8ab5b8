"""Model versions and retraining."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import HTMLResponse

from claimtriage.api.routes.common import Admin, Deployed
from claimtriage.service.learning import jobs, removal, shadows, versions
from claimtriage.service.learning.cards import card_of

router = APIRouter()
LAST_NUMBER = 2**31 - 1
Number = Annotated[int, Path(ge=1, le=LAST_NUMBER)]
OptionalNumber = Annotated[int | None, Query(ge=1, le=LAST_NUMBER)]
CARD_HEADERS = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}


@router.get("/models")
def get_models(deployment: Deployed, _: Admin) -> list[versions.Version]:
    """Every version, oldest first."""
    return versions.list_versions(deployment)


@router.get("/models/history")
def get_model_history(deployment: Deployed, _: Admin) -> list[versions.VersionChange]:
    """Who promoted, rolled back, shadowed or removed which version, newest first."""
    return versions.list_changes(deployment)


@router.get("/models/{version}/card", response_class=HTMLResponse)
def get_model_card(version: Number, deployment: Deployed, _: Admin) -> HTMLResponse:
    """A version's model card."""
    return HTMLResponse(card_of(deployment, version), headers=CARD_HEADERS)


@router.post("/models/{version}/promote")
def promote_model(version: Number, deployment: Deployed, caller: Admin) -> versions.Switched:
    """Make a version live on every worker. 409 if it would refuse recent traffic, or cannot apply a rule."""
    return versions.promote(deployment, version, caller.name)


@router.post("/models/rollback")
def roll_back_model(deployment: Deployed, caller: Admin) -> versions.Switched:
    """Go back to the version that was live before. Each call goes one further back."""
    return versions.roll_back(deployment, caller.name)


@router.post("/models/{version}/rollback")
def roll_back_to_model(version: Number, deployment: Deployed, caller: Admin, force: bool = False) -> versions.Switched:
    """Go back to an earlier live version; a retry is safe. `force` overrides the checks of a promotion."""
    return versions.roll_back(deployment, caller.name, version, force=force)


@router.post("/models/{version}/remove")
def remove_model(version: Number, deployment: Deployed, caller: Admin) -> removal.Removed:
    """Delete a version's files for good, so that its decisions cannot be replayed. 409 if it is live or the shadow."""
    return removal.remove_version(deployment, version, caller.name)


@router.post("/models/{version}/shadow")
def start_shadow(version: Number, deployment: Deployed, caller: Admin) -> shadows.ShadowResult:
    """Score live traffic with this version too, off the requests' path. It replaces any other shadow."""
    return shadows.start_shadow(deployment, version, caller.name)


@router.get("/models/shadow")
def get_shadow(deployment: Deployed, _: Admin, version: OptionalNumber = None) -> shadows.ShadowResult:
    """How the latest shadow, or a version's latest, compares with the version that was live."""
    return shadows.shadow_result(deployment, version)


@router.delete("/models/shadow")
def stop_shadow(deployment: Deployed, caller: Admin) -> shadows.ShadowResult:
    """Stop the shadow. Its result is kept, and later verdicts still count."""
    return shadows.stop_shadow(deployment, caller.name)


@router.post("/retraining", status_code=202)
def start_retraining(deployment: Deployed, caller: Admin, response: Response, promote: bool = False) -> jobs.Job:
    """Start `retrain` in a process of its own; 409 while one runs. With `promote`, a gain goes live."""
    job = jobs.start_job(deployment, caller.name, promote=promote)
    response.headers["Location"] = f"/retraining/{job.id}"
    return job


@router.get("/retraining")
def get_retraining_jobs(
    deployment: Deployed, _: Admin, limit: Annotated[int, Query(ge=1, le=100)] = 10
) -> list[jobs.Job]:
    """The latest jobs, newest first."""
    return jobs.latest_jobs(deployment.database, limit)


@router.get("/retraining/{job_id}")
def get_retraining_job(job_id: Number, deployment: Deployed, _: Admin) -> jobs.Job:
    """A job's progress, and then its result or why it failed."""
    return jobs.find_job(deployment.database, job_id)
