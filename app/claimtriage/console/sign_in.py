"""Exchanging a key for a session, and ending it."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.console.pages import HOME, csrf_field, redirect, render, set_cookie
from claimtriage.console.visitors import SESSION_COOKIE, Fields, read_form
from claimtriage.errors import UnauthorizedError
from claimtriage.service import access

SIGN_IN = "/console/sign-in"
VISIT_COOKIE = "claimtriage_visit"  # ties the sign-in form to a browser that has no session yet
MAX_FORM = 8 * 1024  # anyone may send this one
public, router = APIRouter(), APIRouter()


async def _form(request: Request) -> Fields:
    return await read_form(request, VISIT_COOKIE, MAX_FORM)


@public.get(SIGN_IN)
def ask_for_key(request: Request, next: str = HOME) -> Response:
    return _page(request, next)


@public.post(SIGN_IN)
def sign_in(request: Request, deployment: Deployed, form: Annotated[Fields, Depends(_form)]) -> Response:
    wanted = form.get("next", HOME)
    try:
        token = access.sign_in(deployment.database, form.get("key", "").strip())
    except UnauthorizedError:
        return _page(request, wanted, "That key is unknown or has been revoked.")
    if replaced := request.cookies.get(SESSION_COOKIE):
        access.sign_out(deployment.database, replaced)
    response = redirect(request, wanted)
    set_cookie(request, response, SESSION_COOKIE, token, int(access.SESSION.total_seconds()))
    return response


@router.post("/console/sign-out")
def sign_out(request: Request, deployment: Deployed) -> Response:
    access.sign_out(deployment.database, request.cookies[SESSION_COOKIE])
    response = redirect(request, SIGN_IN, "You are signed out.")
    response.delete_cookie(SESSION_COOKIE, path=HOME)
    return response


def _page(request: Request, wanted: str, fault: str | None = None) -> Response:
    visit = request.cookies.get(VISIT_COOKIE) or secrets.token_urlsafe(32)
    response = render(request, "sign_in.html", 403 if fault else 200, csrf=csrf_field(visit), next=wanted, fault=fault)
    if visit != request.cookies.get(VISIT_COOKIE):
        set_cookie(request, response, VISIT_COOKIE, visit)
    return response
