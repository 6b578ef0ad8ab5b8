"""The console's pages, who may see each, and its errors."""

from collections.abc import AsyncIterator
from http import HTTPStatus
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from claimtriage.api.gateway import explain
from claimtriage.console import access_log, case, models, overview, policy, queue, sign_in, trying
from claimtriage.console.pace import Pace
from claimtriage.console.pages import HOME, link, redirect, render
from claimtriage.console.visitors import checked_form, needs
from claimtriage.errors import InputError, ModelError, TriageError, UnauthorizedError
from claimtriage.service.access import Role
from claimtriage.service.casework.upkeep import arriving
from claimtriage.service.deployment import Deployment

ROUTERS = (
    (sign_in.router, tuple(Role)),
    (trying.router, tuple(Role)),
    (queue.router, tuple(Role)),
    (case.router, (Role.INVESTIGATOR,)),
    (overview.router, (Role.ADMIN,)),
    (models.router, (Role.ADMIN,)),
    (policy.router, (Role.ADMIN,)),
    (access_log.router, (Role.ADMIN,)),
)
TITLES = {403: "Not allowed", 404: "Not found", 409: "That has changed", 410: "Erased", 422: "That needs correcting"}


def create_console(deployment: Deployment) -> FastAPI:
    pace = Pace()

    async def take_turn(scoring: Annotated[bool, Depends(lambda: arriving(deployment))]) -> AsyncIterator[None]:
        async with pace.turn(give_way=scoring):
            yield

    console = FastAPI(openapi_url=None, redirect_slashes=False)
    for kind in (Exception, TriageError, HTTPException, RequestValidationError, ValidationError):
        console.add_exception_handler(kind, _error_page)
    console.state.deployment = deployment
    console.mount(f"{HOME}/static", StaticFiles(directory=Path(__file__).with_name("static")))
    console.include_router(sign_in.public)
    for router, roles in ROUTERS:
        guards = [needs(*roles), Depends(checked_form), Depends(take_turn, scope="function")]
        console.include_router(router, dependencies=guards)
    return console


def _error_page(request: Request, error: Exception) -> Response:
    if isinstance(error, UnauthorizedError):
        return _to_sign_in(request)
    if isinstance(error, HTTPException) and (error.status_code, request.method) == (405, "GET"):
        return redirect(request, HOME)  # a refused form leaves its own address in the browser
    if isinstance(error, RequestValidationError | ValidationError):
        error = InputError.invalid(error.errors())
    if isinstance(error, HTTPException):
        status, detail = error.status_code, "there is no such page"
    else:
        refusal = explain(error)
        status, detail = refusal.status, str(refusal)
    title = TITLES.get(status, HTTPStatus(status).phrase.capitalize())
    if isinstance(error, ModelError):
        title = "This page needs a model"
    return render(request, "error.html", status, title=title, detail=detail)


def _to_sign_in(request: Request) -> Response:
    """Signing in leads back to the page that was asked for, or that held the form."""
    if request.method == "GET":
        path, query = request.scope["raw_path"].decode("latin-1"), request.scope["query_string"].decode("latin-1")
        message = ""
    else:
        path, query = urlsplit("//host/" + request.headers.get("referer", "").split("/", 3)[-1])[2:4]
        message = "Your session had ended, so that was not saved. Sign in and try again."
    wanted = f"{path}?{query}" if query else path
    return redirect(request, link(sign_in.SIGN_IN, next=None if wanted == HOME else wanted), message, "warn")
