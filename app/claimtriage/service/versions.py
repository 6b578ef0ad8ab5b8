"""Register, list and promote model versions."""

from datetime import UTC, datetime
from typing import Any

from claimtriage.decision.policy import Policy
from claimtriage.errors import ModelError
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.service.deployment import Deployment
from claimtriage.service.indexing import catch_up
from claimtriage.store import versions


def live_policy(deployment: Deployment) -> Policy | None:
    with deployment.database.read() as connection:
        version = versions.pulse(connection).policy_version
        return versions.policy(connection, version) if version else None


def live_model(deployment: Deployment) -> Model | None:
    try:
        return deployment.live().model
    except ModelError:
        return None


def register(deployment: Deployment, files: bundle.Files, first_policy: Policy, author: str) -> tuple[int, int]:
    """Returns the new version and the live one. A deployment's first version goes live and seeds its policy."""
    checksum, now = bundle.checksum(files[bundle.MANIFEST]), datetime.now(UTC)
    catch_up(deployment.database, bundle.unpack(files, checksum))
    with deployment.database.write() as connection:
        live = versions.pulse(connection).model_version
        version = versions.add_model(connection, files, checksum, author, now)
        bundle.write_folder(deployment.models_dir / str(version), files)
        if live is None:
            versions.add_policy(connection, first_policy, author, now)
            versions.promote(connection, version, author, now)
    return version, live or version


def promote(deployment: Deployment, version: int, author: str) -> None:
    with deployment.database.read() as connection:
        model, _ = deployment.load(connection, version)
    catch_up(deployment.database, model)
    with deployment.database.write() as connection:
        versions.promote(connection, version, author, datetime.now(UTC))


def list_versions(deployment: Deployment) -> list[dict[str, Any]]:
    with deployment.database.read() as connection:
        live = versions.pulse(connection).model_version
        return [
            {
                "version": str(row.version),
                "live": row.version == live,
                "created_at": row.created_at,
                "author": row.author,
            }
            for row in versions.every_model(connection)
        ]
