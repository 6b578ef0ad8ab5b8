"""The OpenAPI document: FastAPI's own, plus the scoring routes, every refusal, and the live model's fields."""

import re
from contextlib import suppress
from copy import deepcopy
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from claimtriage.api import problems
from claimtriage.api.batcher import MAX_BATCH
from claimtriage.api.bodies import BATCH, MAX_KEY_LENGTH, SCORE
from claimtriage.claims.schema import MAX_KEYS
from claimtriage.claims.values import Kind
from claimtriage.errors import UnavailableError
from claimtriage.model.model import Model
from claimtriage.service.deciding.assessment import Reply

Json = dict[str, Any]
COMPONENT = "#/components/schemas/{model}"
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the first answer, whatever has happened since.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}
TYPES = {Kind.NUMBER: ["number", "string"], Kind.DATE: ["string"], Kind.CATEGORY: ["string", "number", "boolean"]}
# Each tag's description, and how its paths begin. The first that fits a path is its tag.
TAGS = {
    "scoring": ("Decide claims.", ("/score",)),
    "claims": ("Stored claims and decisions, and verdicts on them.", ("/claims", "/decisions", "/feedback")),
    "cases": ("The queue, and the work on a case.", ("/case", "/investigators")),
    "policy": ("Costs, audits, capacity and rules.", ("/policy",)),
    "models": ("Model versions and retraining.", ("/models", "/retraining")),
    "monitoring": ("Health, reports and metrics.", ("/health", "/report", "/metrics")),
    "webhooks": ("Where events are sent.", ("/webhooks",)),
    "accountability": ("Exports, erasures and the access log.", ("/export", "/erasures", "/access-log")),
}
# The routes that can refuse for what is stored. Every other status follows from a route's key, parameters and body.
REFUSALS = {
    404: r".*\{.*|POST /(feedback|erasures|cases(?!/next).*)|GET /(case|policy)|.* /models/shadow",
    409: r"POST /(cases/(take|release|hand-over|due-date)|models/.*|retraining|webhooks(/.*/test)?)|P.* /policy.*",
    410: r"POST /(score|cases/next)|GET .*/(replay|card)|POST /models/(.*/)?(promote|rollback|shadow)",
}


def json_body(schema: Json) -> Json:
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def document(app: FastAPI) -> Json:
    if app.openapi_schema is None:  # made once: anyone may ask for it, and scoring waits while it is made
        app.openapi_schema = _without_model(app)
    found, claim = app.openapi_schema, {"type": "object"}
    with suppress(UnavailableError):
        claim = _claim(app.state.deployment.live().model)
    components = found["components"]
    return found | {"components": components | {"schemas": components["schemas"] | {"Claim": claim}}}


def _without_model(app: FastAPI) -> Json:
    tags = [{"name": name, "description": description} for name, (description, _) in TAGS.items()]
    found = deepcopy(
        get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes, tags=tags)
    )
    schemas = found["components"]["schemas"]
    for shape in (Reply, problems.Problem):
        _named(TypeAdapter(shape).json_schema(ref_template=COMPONENT, mode="serialization"), schemas)
    claims = {"type": "array", "items": _ref("Claim"), "maxItems": MAX_BATCH}
    replies = {"type": "array", "items": {"anyOf": [_ref("Reply"), _ref("Problem")]}}
    found["paths"] = {
        SCORE: _scoring("score", "Score one claim and record the decision.", _ref("Claim"), _ref("Reply")),
        BATCH: _scoring("score_batch", "Score claims in order. A bad one gets a problem document.", claims, replies),
    } | found["paths"]
    for path, operations in found["paths"].items():
        for method, operation in operations.items():
            operation["tags"] = [next(name for name, (_, starts) in TAGS.items() if path.startswith(starts))]
            operation["summary"] = re.split(r"[.;:](?: |$)", operation["description"])[0]
            operation["responses"] |= {str(s): _refusal(s) for s in _statuses(f"{method.upper()} {path}", operation)}
            for body in operation.get("requestBody", {}).get("content", {}).values():
                body["schema"] = _named(body["schema"], schemas)
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    found["components"]["responses"] = {_name(status): _response(status) for status in problems.CAUSES}
    return found


def _ref(name: str) -> Json:
    return {"$ref": COMPONENT.format(model=name)}


def _named(schema: Json, schemas: Json) -> Json:
    """A reference to the schema, which moves to `schemas`, so that a generated client has one class for it."""
    if "title" not in schema:
        return schema
    for name, part in (*schema.pop("$defs", {}).items(), (schema["title"], schema)):
        schemas.setdefault(name, part)
    return _ref(schema["title"]) | {key: schema[key] for key in schema.keys() & {"examples"}}


def _statuses(route: str, operation: Json) -> list[int]:
    statuses = [status for status, routes in REFUSALS.items() if re.fullmatch(routes, route)]
    statuses += [401, 403] * ("security" in operation) + [400, 408, 413] * ("requestBody" in operation)
    statuses += [422] * ("requestBody" in operation or "parameters" in operation)
    return sorted([*statuses, 500, 503])


def _name(status: int) -> str:
    return f"Problem{status}"  # Python's own names for statuses differ between its releases


def _refusal(status: int) -> Json:
    return {"$ref": f"#/components/responses/{_name(status)}"}


def _response(status: int) -> Json:
    headers = {name: {"schema": {"type": "string"}} for name in problems.HEADERS.get(status, ())}
    content = {problems.MEDIA_TYPE: {"schema": _ref("Problem")}}
    return {"description": problems.CAUSES[status], "headers": headers, "content": content}


def _scoring(name: str, description: str, body: Json, reply: Json) -> Json:
    operation = {
        "operationId": name,
        "description": description,
        "security": [{"HTTPBearer": []}],
        "parameters": [IDEMPOTENCY_KEY],
        "requestBody": json_body(body),
        "responses": {"200": {"description": "Committed to disk.", "content": json_body(reply)["content"]}},
    }
    return {"post": operation}


def _claim(model: Model) -> Json:
    schema, ids = model.schema, model.schema.spec.columns.id
    return {
        "type": "object",
        "maxProperties": MAX_KEYS,
        "required": [*ids, *model.required],
        "properties": {
            column.name: {
                "type": sorted(
                    {*TYPES[column.kind], *["boolean"] * bool(column.flag), *["null"] * (column.name not in ids)}
                ),
                "description": f"A {column.kind}; {'a model input' if column.name in model.used else 'stored'}.",
            }
            for column in schema.columns
        },
        "examples": [schema.example(model.used)],
    }
