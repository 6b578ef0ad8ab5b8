"""Every stored model version, since what was stored under any of them has to be read."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from claimtriage.claims.schema import Schema
from claimtriage.claims.spec import Spec
from claimtriage.errors import ModelError
from claimtriage.features.clusters import Kinds
from claimtriage.features.history.events import Stream
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.service.deployment import Deployment
from claimtriage.store import versions


class Version(NamedTuple):
    number: int
    created_at: datetime
    model: Model | None  # None if it no longer loads
    files: bundle.Files


class Reading(NamedTuple):
    """How a version files claims away, without the weight of its learners."""

    schema: Schema
    streams: list[Stream]
    kinds: Kinds | None

    @classmethod
    def of(cls, model: Model) -> "Reading":
        return cls(model.schema, model.streams, model.memory.kinds if model.memory else None)


def removed_specs(deployment: Deployment) -> list[Spec]:
    with deployment.database.read() as connection:
        return [removal.spec for removal in versions.removals(connection).values() if removal.spec]


def every_version(deployment: Deployment) -> Iterator[Version]:
    """Those not removed, the newest first, and one at a time in memory."""
    with deployment.database.read() as connection:
        removed = versions.removals(connection)
        rows = [row for row in versions.every_model(connection) if row.version not in removed]
    for row in reversed(rows):
        with deployment.database.read() as connection:
            try:
                version = Version(row.version, row.created_at, *deployment.load(connection, row.version))
            except ModelError:
                version = Version(row.version, row.created_at, None, versions.files(connection, row.version))
        yield version
