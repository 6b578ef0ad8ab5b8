"""Model versions and policies, and which of each is live."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import TypeAdapter

from claimtriage.claims.spec import Spec
from claimtriage.decision.policy import POLICY, Policy
from claimtriage.store.direct import run
from claimtriage.store.tables.models import model_files, model_versions, policies, promotions


class Pulse(NamedTuple):
    """All that a worker has to ask to learn whether what it holds is still current."""

    promotion: int | None
    model_version: int | None
    policy_version: int | None
    revoked_keys: int
    last_sequence: int
    last_label: int
    webhooks: int
    last_erasure: int


class Removal(NamedTuple):
    """The one file that a removed version keeps."""

    at: datetime
    author: str
    spec: Spec | None  # claims are still stored under its names; None if the version did not load


_REMOVAL, _REMOVAL_FILE = TypeAdapter(Removal), "removed.json"
_PULSE = """
    SELECT (SELECT max(id) FROM promotions), (SELECT version FROM promotions ORDER BY id DESC LIMIT 1),
        (SELECT max(version) FROM policies), (SELECT count(revoked_at) FROM api_keys),
        (SELECT coalesce(max(n), 0) FROM (
            SELECT max(sequence) AS n FROM claim_revisions UNION ALL SELECT max(sequence) FROM erased_revisions
        ) AS given),
        (SELECT coalesce(max(id), 0) FROM labels),
        (SELECT count(*) FROM webhooks WHERE removed_at IS NULL), (SELECT coalesce(max(id), 0) FROM erasures)
"""


def pulse(connection: sa.Connection) -> Pulse:
    return Pulse(*run(connection, _PULSE).fetchone())


def add_model(connection: sa.Connection, files: Mapping[str, bytes], checksum: str, author: str, at: datetime) -> int:
    version = (connection.scalar(sa.select(sa.func.max(model_versions.c.version))) or 0) + 1
    row = {"version": version, "created_at": at, "author": author, "manifest_checksum": checksum}
    connection.execute(model_versions.insert(), row)
    connection.execute(model_files.insert(), [{"version": version, "name": n, "content": files[n]} for n in files])
    return version


def promote(
    connection: sa.Connection, version: int, author: str, at: datetime, action: str = "promote", note: str | None = None
) -> None:
    change = {"version": version, "author": author, "created_at": at, "action": action, "note": note}
    connection.execute(promotions.insert(), change)


def every_promotion(connection: sa.Connection) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return connection.execute(sa.select(promotions).order_by(promotions.c.id)).all()


def succession(connection: sa.Connection) -> list[int]:
    """The live version, then those that rollbacks would go to in turn. A rollback undoes the promotions after it."""
    line: list[int] = []
    for change in every_promotion(connection):
        if change.action == "rollback":
            del line[: line.index(change.version)]
        elif line[:1] != [change.version]:
            line.insert(0, change.version)
    return line


def every_model(connection: sa.Connection) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    return connection.execute(sa.select(model_versions).order_by(model_versions.c.version)).all()


def manifest_checksum(connection: sa.Connection, version: int) -> str | None:
    return connection.scalar(sa.select(model_versions.c.manifest_checksum).where(model_versions.c.version == version))


def files(connection: sa.Connection, version: int) -> dict[str, bytes]:
    rows = connection.execute(sa.select(model_files).where(model_files.c.version == version))
    return {row.name: row.content for row in rows}


def one_file(connection: sa.Connection, version: int, name: str) -> bytes | None:
    return connection.scalar(sa.select(model_files.c.content).filter_by(version=version, name=name))


def remove(connection: sa.Connection, version: int, removal: Removal) -> None:
    connection.execute(model_files.delete().filter_by(version=version))
    content = _REMOVAL.dump_json(removal)
    connection.execute(model_files.insert().values(version=version, name=_REMOVAL_FILE, content=content))


def removals(connection: sa.Connection) -> dict[int, Removal]:
    rows = connection.execute(sa.select(model_files).filter_by(name=_REMOVAL_FILE))
    return {row.version: _REMOVAL.validate_json(row.content) for row in rows}


def add_policy(connection: sa.Connection, policy: Policy, author: str, at: datetime) -> None:
    version, stored = (pulse(connection).policy_version or 0) + 1, POLICY.dump_python(policy, mode="json")
    connection.execute(policies.insert().values(version=version, policy=stored, author=author, created_at=at))


def policy(connection: sa.Connection, version: int) -> Policy:
    return POLICY.validate_python(connection.scalar(sa.select(policies.c.policy).where(policies.c.version == version)))
