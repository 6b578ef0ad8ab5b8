"""Answering with a page, or with a redirect and a message for the next page."""

import secrets
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote, urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from claimtriage.console.filters import FILTERS
from claimtriage.console.visitors import CSRF_FIELD, SESSION_COOKIE, csrf_token
from claimtriage.service.access import Caller, Role

HOME = "/console"
FLASH_COOKIE = "claimtriage_flash"
MAX_FLASH = 300  # characters, which fit in a cookie however they are encoded


class Section(NamedTuple):
    name: str
    path: str
    role: Role | None  # None for anyone


SECTIONS = (
    Section("Queue", HOME, Role.INVESTIGATOR),
    Section("Overview", "/console/overview", Role.ADMIN),
    Section("Models", "/console/models", Role.ADMIN),
    Section("Policy", "/console/policy", Role.ADMIN),
    Section("Try a claim", "/console/try", None),
    Section("Access log", "/console/access-log", Role.ADMIN),
)


def link(path: str, **query: Any) -> str:
    """An address with its query encoded. Empty values are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "", [])}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


TEMPLATES = Environment(
    loader=PackageLoader("claimtriage.console"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= FILTERS
TEMPLATES.globals["link"] = link


def render(request: Request, template: str, /, status_code: int = 200, **context: Any) -> HTMLResponse:
    """Every template also gets `me`, `request`, and `csrf`, the hidden field that each posted form needs.

    `once` is an idempotency key, for a form that would take two cases if it were sent twice.
    """
    me: Caller | None = getattr(request.state, "caller", None)
    # A poll must not use up the message that is meant for the next page.
    flash = "" if "x-poll" in request.headers else unquote(request.cookies.get(FLASH_COOKIE, ""))
    frame = {
        "request": request,
        "me": me,
        "csrf": csrf_field(request.cookies.get(SESSION_COOKIE, "")),
        "once": Markup('<input type="hidden" name="once" value="{}">').format(secrets.token_hex(16)),
        "sections": [section for section in SECTIONS if me and (not section.role or me.may(section.role))],
        "current_section": max((s.path for s in SECTIONS if request.scope["path"].startswith(s.path)), key=len),
        "flash": flash.partition(":")[::2] if flash else None,
    }
    response = HTMLResponse(TEMPLATES.get_template(template).render(frame | context), status_code)
    if flash:
        response.delete_cookie(FLASH_COOKIE, path=HOME)
    return response


def redirect(request: Request, to: str, message: str = "", tone: Literal["good", "warn", "bad"] = "good") -> Response:
    """To a page of the console, and never anywhere else, so `to` may come from the user."""
    path = to.partition("#")[0].partition("?")[0]
    inside = f"{path}/".startswith(f"{HOME}/") and ".." not in unquote(path).split("/")
    response = RedirectResponse(to if inside else HOME, 303)
    if message:
        set_cookie(request, response, FLASH_COOKIE, quote(f"{tone}:{message[:MAX_FLASH]}", safe=""), seconds=60)
    return response


def csrf_field(cookie: str) -> Markup:
    return Markup('<input type="hidden" name="{}" value="{}">').format(CSRF_FIELD, csrf_token(cookie))


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int | None = None) -> None:
    # Behind a TLS proxy the browser's own Origin tells, even if the proxy does not. A false sign only harms its sender.
    signs = request.scope["scheme"], request.headers.get("origin", ""), request.headers.get("x-forwarded-proto", "")
    secure = any(sign.startswith("https") for sign in signs)
    response.set_cookie(name, value, seconds, path=HOME, secure=secure, httponly=True, samesite="lax")
