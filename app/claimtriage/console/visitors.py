"""Who is asking, and what their form says."""

import hashlib
import hmac
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import ImmutableMultiDict

from claimtriage.api.bodies import MAX_BODY, Body
from claimtriage.api.routes.common import Deployed
from claimtriage.errors import ForbiddenError, InputError, MalformedError
from claimtriage.service import access
from claimtriage.service.access import Caller, Role

SESSION_COOKIE = "claimtriage_session"
CSRF_FIELD = "_csrf"
MAX_FIELDS = 5_000
Fields = ImmutableMultiDict[str, str]


def _signed_in(request: Request, deployment: Deployed) -> Caller:
    request.state.caller = access.resume(deployment.database, request.cookies.get(SESSION_COOKIE, ""))
    return request.state.caller


Anyone = Annotated[Caller, Depends(_signed_in)]


def needs(*roles: Role) -> Any:
    async def check(caller: Anyone) -> Caller:
        return caller.require(*roles)

    return Depends(check)


Investigator = Annotated[Caller, needs(Role.INVESTIGATOR)]
Admin = Annotated[Caller, needs(Role.ADMIN)]


def csrf_token(cookie: str) -> str:
    """Only a page that was served to the cookie's holder can know this, and it does not give the cookie away."""
    return hmac.new(cookie.encode(), b"form", hashlib.sha256).hexdigest()


async def read_form(request: Request, cookie: str, limit: int) -> Fields:
    """The posted fields, if they come from a page of ours that was served with this cookie."""
    with Body(dict(request.headers.raw), request.receive, limit) as body:
        sent = await body.read()
    return await run_in_threadpool(_checked, request, sent, request.cookies.get(cookie, ""))


def _checked(request: Request, sent: bytes, secret: str) -> Fields:
    try:
        pairs = parse_qsl(sent.decode(), keep_blank_values=True, errors="strict", max_num_fields=MAX_FIELDS)
    except ValueError:
        raise MalformedError(f"a form must be UTF-8 text of at most {MAX_FIELDS:,} fields") from None
    proof = dict(pairs).get(CSRF_FIELD, "")
    foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
    if foreign or not secret or not hmac.compare_digest(proof.encode(), csrf_token(secret).encode()):
        raise ForbiddenError("this form is out of date or came from another site; reload its page and try again")
    _refuse_nul(pairs)
    return Fields([(name, value.replace("\r\n", "\n")) for name, value in pairs if name != CSRF_FIELD])


async def checked_form(request: Request, _: Anyone) -> Fields:
    """Runs before every page, whether or not the page asks for it."""
    _refuse_nul([("address", request.scope["path"]), *request.query_params.multi_items()])
    return Fields() if request.method == "GET" else await read_form(request, SESSION_COOKIE, MAX_BODY)


Form = Annotated[Fields, Depends(checked_form)]


def _refuse_nul(pairs: list[tuple[str, str]]) -> None:
    """PostgreSQL can neither store nor compare it."""
    for name, value in pairs:
        if "\0" in name + value:
            raise InputError.of({name.replace("\0", ""): "may not hold a NUL character"})
