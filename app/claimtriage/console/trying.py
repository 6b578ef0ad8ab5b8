"""Try a claim: a form made from the live schema."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from fastapi import APIRouter, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.claims.schema import MANY_CATEGORIES, Schema
from claimtriage.claims.values import DAY, Kind, show
from claimtriage.console.pages import render
from claimtriage.console.visitors import Form
from claimtriage.errors import InputError
from claimtriage.model.model import Model
from claimtriage.service.deciding.assessment import Assessment
from claimtriage.service.deciding.trying import try_claim

PREFIX = "claim."  # keeps a column's name apart from the form's own fields
router = APIRouter()


class Box(NamedTuple):
    """A column on the form."""

    name: str
    label: str
    value: str
    placeholder: str | None
    options: list[tuple[str, str]] | None


@router.get("/console/try")
def show_example(request: Request, deployment: Deployed) -> Response:
    model = deployment.live().model
    return _page(request, model, _example(model))


@router.post("/console/try")
def show_decision(request: Request, deployment: Deployed, form: Form) -> Response:
    model = deployment.live().model
    typed = {name: form.get(PREFIX + name, "").strip() for name in model.schema.by_name}
    claim = {name: text or None for name, text in typed.items() if text or name in model.used}
    try:
        return _page(request, model, typed, reply=try_claim(deployment, claim))
    except InputError as error:
        return _page(request, model, typed, fault=error)


def _page(
    request: Request,
    model: Model,
    typed: Mapping[str, str],
    reply: Assessment | None = None,
    fault: InputError | None = None,
) -> Response:
    schema, roles = model.schema, model.schema.spec.columns
    deciding = {*model.used, roles.amount, roles.time}
    boxes = [
        Box(PREFIX + name, name, typed.get(name, ""), _placeholder(schema, name), _options(schema, name))
        for name in schema.by_name
    ]
    used, others = ([box for box in boxes if (box.label in deciding) == wanted] for wanted in (True, False))
    return render(
        request, "try.html", fault.status if fault else 200, used=used, others=others, reply=reply, fault=fault
    )


def _placeholder(schema: Schema, name: str) -> str | None:
    if name in schema.spec.columns.entities:
        return "A stored or new id"
    return "YYYY-MM-DD" if schema.by_name[name].kind is Kind.DATE else None


def _options(schema: Schema, name: str) -> list[tuple[str, str]] | None:
    """Never a list of parties, nor of values so rare that they could point to people."""
    profile = schema.profiles.get(name)
    if not profile or profile.rare or name in schema.spec.columns.entities:
        return None
    if not 0 < len(profile.categories) <= MANY_CATEGORIES:
        return None
    return [("", "(blank)"), *((category, category) for category in sorted(profile.categories, key=str.casefold))]


def _example(model: Model) -> dict[str, str]:
    """A typical claim, moved to today, since a claim sees no history that is later than itself."""
    schema, roles = model.schema, model.schema.spec.columns
    typical, sent = schema.read(schema.example(model.used)), schema.by_name.get(roles.time or "")
    then = typical.get(sent.name) if sent and sent.kind is Kind.DATE else None
    shift = (time.time() // DAY - then // DAY) * DAY if isinstance(then, float) else 0
    texts = {}
    for name, value in typical.items():
        column = schema.by_name[name]
        if value is not None and name not in roles.id:
            moved = float(value) + shift if column.kind is Kind.DATE else value
            text = str(show(column.kind, moved))
            texts[name] = text.replace(".", ",") if column.decimal_comma and column.kind is Kind.NUMBER else text
    return texts
