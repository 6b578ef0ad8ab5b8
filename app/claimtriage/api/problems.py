"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping
from http import HTTPStatus

from pydantic_core import to_json
from starlette.responses import Response
from typing_extensions import TypedDict

from claimtriage.errors import TriageError

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
CAUSES = {
    400: "The body is not JSON in UTF-8.",
    401: "The key is missing, wrong or revoked.",
    403: "The key's role may not use this route.",
    404: "What the request names is not stored.",
    408: "The body did not arrive in time.",
    409: "Someone else was first, or the request no longer fits what is stored.",
    410: "The claim was erased, or the model version removed.",
    413: "The body, the batch or the claim is over its limit.",
    422: "A value to correct, named in `errors`.",
    500: "A fault in the service. Nothing was acknowledged.",
    503: "No model, no database, or overload. Nothing was acknowledged, and a retry is safe.",
}


class FieldFault(TypedDict):
    field: str
    detail: str


class Problem(TypedDict):
    type: str
    title: str
    status: int
    detail: str
    errors: list[FieldFault]


def describe(error: TriageError, status: int | None = None) -> Problem:
    status = status or error.status
    faults = [FieldFault(field=field, detail=cause) for field, cause in error.fields.items()]
    title = HTTPStatus(status).phrase
    return Problem(type="about:blank", title=title, status=status, detail=str(error), errors=faults)


def response(error: TriageError, status: int | None = None, headers: Mapping[str, str] | None = None) -> Response:
    problem = describe(error, status)
    return Response(to_json(problem), problem["status"], headers or HEADERS.get(problem["status"]), MEDIA_TYPE)
