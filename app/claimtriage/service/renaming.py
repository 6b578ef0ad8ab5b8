"""An earlier version, under the column names that callers and the store have moved on to since it was live."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from pydantic_core import from_json
from sqlalchemy import Connection

from claimtriage.claims.schema import Schema
from claimtriage.claims.values import fold_name
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.store import versions


def with_later_names(connection: Connection, model: Model, version: int, at: datetime | None = None) -> Model:
    """It takes up the aliases of the later versions that have been live, by now or by that moment."""
    spec, known, added = model.schema.spec, _own_names(model.schema), {}
    for other, name in _later_aliases(connection, version, at):
        for old, new in ((other, name), (name, other)):
            if fold_name(old) in known and fold_name(new) not in known and new not in spec.derived:
                added[new] = known[fold_name(new)] = known[fold_name(old)]
    if not added:
        return model
    return replace(model, schema=replace(model.schema, spec=spec.model_copy(update={"aliases": spec.aliases | added})))


def forgotten_names(model: Model, live: Model | None) -> list[str]:
    """Those that the live version has for this one's columns, and this one lacks.

    Claims are stored under one name, so they do not show which is sent.
    """
    known, pairs = _own_names(model.schema), live.schema.spec.aliases.items() if live else ()
    shared = (pair for pair in pairs if any(fold_name(name) in known for name in pair))
    return [name for pair in shared for name in pair if fold_name(name) not in known]


def _own_names(schema: Schema) -> dict[str, str]:
    """From every folded name that the version knows, to the one that its spec uses."""
    roles, aliases = schema.spec.columns, schema.spec.aliases
    own = {fold_name(name): name for name in (*schema.by_name, roles.label, *roles.ignore)}
    return {fold_name(other): name for other, name in aliases.items()} | own


def _later_aliases(connection: Connection, version: int, at: datetime | None) -> Iterator[tuple[str, str]]:
    changes = versions.every_promotion(connection)
    for later in sorted({one.version for one in changes if one.version > version and (not at or one.created_at <= at)}):
        if file := versions.one_file(connection, later, bundle.MODEL):
            with suppress(ValueError, KeyError):  # a damaged version must not stand in a rollback's way
                yield from from_json(file)["schema"]["spec"]["aliases"].items()
        elif (removal := versions.removals(connection).get(later)) and removal.spec:
            yield from removal.spec.aliases.items()
