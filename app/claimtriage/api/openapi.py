"""The OpenAPI document: FastAPI's own, plus the scoring routes with the live model's fields."""

from contextlib import suppress
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from claimtriage.api import problems
from claimtriage.api.batcher import MAX_BATCH
from claimtriage.api.bodies import MAX_KEY_LENGTH
from claimtriage.api.scoring import BATCH, SCORE
from claimtriage.claims.schema import MAX_KEYS
from claimtriage.claims.values import Kind
from claimtriage.errors import UnavailableError
from claimtriage.model.model import Model
from claimtriage.service.assessment import Reply

Json = dict[str, Any]
COMPONENT = "#/components/schemas/{model}"
IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A retry with the same key gets the first answer, whatever has happened since.",
    "schema": {"type": "string", "maxLength": MAX_KEY_LENGTH},
}
TYPES = {Kind.NUMBER: ["number", "string"], Kind.DATE: ["string"], Kind.CATEGORY: ["string", "number", "boolean"]}


def json_body(schema: Json) -> Json:
    return {"required": True, "content": {"application/json": {"schema": schema}}}


def document(app: FastAPI) -> Json:
    found = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    schemas = found["components"]["schemas"]
    for shape in (Reply, problems.Problem):
        schema = TypeAdapter(shape).json_schema(ref_template=COMPONENT, mode="serialization")
        schemas |= schema.pop("$defs") | {shape.__name__: schema}
    schemas["Claim"] = {"type": "object"}
    with suppress(UnavailableError):
        schemas["Claim"] = _claim(app.state.deployment.live().model)
    claim, reply, problem = ({"$ref": COMPONENT.format(model=name)} for name in ("Claim", "Reply", "Problem"))
    claims = {"type": "array", "items": claim, "maxItems": MAX_BATCH}
    replies = {"type": "array", "items": {"anyOf": [reply, problem]}}
    found["paths"] = {
        SCORE: _scoring("score", "Score one claim and record the decision.", claim, reply),
        BATCH: _scoring("score_batch", "Score claims in order. A bad one gets a problem document.", claims, replies),
    } | found["paths"]
    for path in found["paths"].values():
        for operation in path.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                body["schema"] = dict(body["schema"])  # the route's own is read again for the next document
                schemas |= body["schema"].pop("$defs", {})
            operation["responses"].pop("422", None)
            content = {problems.MEDIA_TYPE: {"schema": problem}}
            operation["responses"]["default"] = {"description": "A problem document.", "content": content}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    return found


def _scoring(name: str, description: str, body: Json, reply: Json) -> Json:
    operation = {
        "operationId": name,
        "summary": name.replace("_", " ").title(),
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
