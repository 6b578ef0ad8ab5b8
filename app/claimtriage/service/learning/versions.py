"""Register, list, promote and roll back model versions."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.decision.policy import Policy
from claimtriage.errors import ConflictError, ModelError
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.service.deployment import Deployment, require_kept
from claimtriage.service.indexing import catch_up
from claimtriage.service.learning import fitness
from claimtriage.service.renaming import forgotten_names
from claimtriage.store import shadows, versions


class UnfitError(ConflictError):
    """A version would refuse recent traffic, or cannot apply a rule."""


class Version(TypedDict):
    version: str
    live: bool
    shadow: bool
    rollback: bool  # whether the next rollback goes to it
    created_at: datetime
    author: str


class VersionChange(TypedDict):
    at: datetime
    author: str
    action: Literal["promote", "rollback", "shadow", "stop_shadow", "remove"]
    version: str
    replaced: str | None
    note: str | None


@dataclass(frozen=True)
class Switched:
    version: str
    replaced: str | None  # None if it was live already
    warnings: list[str]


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


def promote(deployment: Deployment, version: int, author: str) -> Switched:
    """Refused if the version would refuse recent traffic, or cannot apply one of the policy's rules."""
    return _switch(deployment, version, author, "promote", force=False)


def roll_back(deployment: Deployment, author: str, version: int | None = None, *, force: bool = False) -> Switched:
    """To the version that was live before, or to a named one further back. The live one need not load.

    It is checked like a promotion, but a bad live version can be the greater harm, so `force` overrides that.
    """
    with deployment.database.read() as connection:
        line, removed = versions.succession(connection), versions.removals(connection)
    if version is None and len(line) < 2:
        raise ConflictError(
            "no earlier version is left to roll back to; 'claimtriage models promote' takes any version"
        )
    try:
        return _switch(deployment, version or line[1], author, "rollback", force)
    except ModelError as error:
        if version is None and (further := [one for one in line[2:] if one not in (*line[:2], *removed)]):
            raise type(error)(f"{error}; to go further back, name a version, such as {further[0]}") from None
        raise


def list_versions(deployment: Deployment) -> list[Version]:
    """Those that have not been removed."""
    with deployment.database.read() as connection:
        removed = versions.removals(connection)
        line, shadow = versions.succession(connection), shadows.running(connection)
        return [
            {
                "version": str(row.version),
                "live": row.version in line[:1],
                "shadow": shadow is not None and row.version == shadow.version,
                "rollback": row.version in line[1:2],
                "created_at": row.created_at,
                "author": row.author,
            }
            for row in versions.every_model(connection)
            if row.version not in removed
        ]


def list_changes(deployment: Deployment) -> list[VersionChange]:
    """Newest first."""
    with deployment.database.read() as connection:
        promotions, trials = versions.every_promotion(connection), shadows.every(connection)
        changes = [
            VersionChange(at=at, author=author, action="remove", version=str(version), replaced=None, note=None)
            for version, (at, author, _) in versions.removals(connection).items()
        ]
    for row in trials:
        start = VersionChange(
            at=row.started_at, author=row.author, action="shadow", version=str(row.version), replaced=None, note=None
        )
        changes.append(start)
        if row.stopped_at:
            changes.append(start | {"at": row.stopped_at, "author": row.stopped_by, "action": "stop_shadow"})
    for row, replaced in zip(promotions, [None, *(str(row.version) for row in promotions)], strict=False):
        at, version = row.created_at, str(row.version)
        changes.append(
            VersionChange(
                at=at, author=row.author, action=row.action, version=version, replaced=replaced, note=row.note
            )
        )
    return sorted(changes, key=lambda change: change["at"])[::-1]


def _switch(deployment: Deployment, version: int, author: str, action: str, force: bool) -> Switched:
    live = live_model(deployment)
    with deployment.database.read() as connection:
        model = deployment.load_to_score(connection, version)
        on_traffic = fitness.traffic_faults(connection, model, live)
        if not _is_due(connection, version, action):
            return Switched(str(version), None, [])
        _check(connection, version, model, on_traffic, action, force)
    catch_up(deployment.database, model)
    with deployment.database.write() as connection:  # the policy and the live version may have changed meanwhile
        if not _is_due(connection, version, action):
            return Switched(str(version), None, [])
        overridden = _check(connection, version, model, on_traffic, action, force)
        replaced, shadow, now = versions.pulse(connection).model_version, shadows.running(connection), datetime.now(UTC)
        shadows.stop(connection, author, now)
        versions.promote(connection, version, author, now, action, overridden and f"forced, though {overridden}")
    warnings = [overridden] if overridden else []
    if unseen := fitness.never_stored(model, live):
        warnings.append(f"version {replaced} did not store {', '.join(unseen)}, which callers must now send")
    if names := forgotten_names(model, live):
        warnings.append(f"version {version} has no alias for {', '.join(names)}, which callers may still send")
    if shadow and shadow.version != version:
        warnings.append(f"the shadow of version {shadow.version} has stopped, as it was set against version {replaced}")
    return Switched(str(version), str(replaced), warnings)


def _is_due(connection: Connection, version: int, action: str) -> bool:
    """False if the version is live already, so that a request which is sent twice acts once."""
    require_kept(connection, version)
    line = versions.succession(connection)
    if action == "rollback" and version not in line:
        earlier = ", ".join(map(str, dict.fromkeys(line[1:]))) or "none"
        raise ConflictError(f"version {version} was not live before this one (those that were: {earlier}); promote it")
    return line[0] != version


def _check(
    connection: Connection, version: int, model: Model, on_traffic: fitness.Faults, action: str, force: bool
) -> str | None:
    """Returns what `force` overrides."""
    on_rules = fitness.rule_faults(versions.policy(connection, versions.pulse(connection).policy_version or 0), model)
    if not (faults := [found.summary for found in (on_traffic, on_rules) if found.summary]):
        return None
    summary = f"version {version} {' and '.join(faults)}"
    if force:
        return summary
    causes = "".join(f"; {rule}: {cause}" for rule, cause in on_rules.fields.items())
    advice = "force the rollback to accept that" if action == "rollback" else "it was not promoted"
    raise UnfitError(f"{summary}{causes}; {advice}", on_traffic.fields | on_rules.fields)
