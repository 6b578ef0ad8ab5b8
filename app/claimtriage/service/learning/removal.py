"""Remove a model version's files, which may hold the values of claims that have since been erased."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from claimtriage.errors import ConflictError, ModelError
from claimtriage.model import bundle
from claimtriage.service.accountability.erasing import scrub
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning.versions import live_model
from claimtriage.store import shadows, traces, versions


@dataclass(frozen=True)
class Removed:
    version: str
    warnings: list[str]


def remove_version(deployment: Deployment, version: int, author: str) -> Removed:
    """Its number, its decisions and its place in the history stay. Run again, it removes this machine's folder."""
    live_model(deployment)
    if deployment.fault:  # workers may be serving this very version in its stead
        raise ConflictError(f"{deployment.fault}; roll back before you remove a version")
    spec = None
    with deployment.database.read() as connection, suppress(ModelError):
        spec = deployment.load(connection, version)[0].schema.spec
    with deployment.database.write() as connection:
        _require_idle(connection, version)
        if version not in versions.removals(connection):
            versions.remove(connection, version, versions.Removal(datetime.now(UTC), author, spec))
            traces.remove_clusters(connection, version, None)
        checksum = versions.manifest_checksum(connection, version) or ""
    warnings, folder = [], deployment.models_dir / str(version)
    try:
        bundle.remove_folder(folder, checksum)
    except FileNotFoundError:
        warnings.append(f"there is no folder {folder} here; if another machine has one, remove the version there too")
    except (ModelError, OSError) as error:
        warnings.append(f"{folder} is still there: {error}")
    if not scrub(deployment.database):
        warnings.append("stray bytes may remain in the database; run 'claimtriage compact' at a quiet time")
    return Removed(str(version), warnings)


def _require_idle(connection: Connection, version: int) -> None:
    if versions.pulse(connection).model_version == version:
        raise ConflictError(f"version {version} is live; promote another first")
    if (shadow := shadows.running(connection)) and shadow.version == version:
        raise ConflictError(f"version {version} is the shadow; stop that first")
