"""One deployment as a process sees it: the database, and the model and policy that are live."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from claimtriage.decision.policy import Policy
from claimtriage.decision.rules import RuleBook
from claimtriage.errors import ModelError, NotFoundError, RemovedError
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.service.renaming import with_later_names
from claimtriage.settings import Settings
from claimtriage.store import keys, versions
from claimtriage.store.database import Database

RELOAD_SECONDS = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Live:
    model: Model
    model_version: int
    policy: Policy
    policy_version: int
    revoked: frozenset[str] = frozenset()
    secret: bytes = b""

    @cached_property
    def rules(self) -> RuleBook:
        return RuleBook(self.policy.rules, self.policy.lists, self.model.schema)


class Deployment:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.database = settings, Database(settings.database_url)
        self.models_dir = settings.models_dir
        self.fault: str | None = None  # why the promoted model is not the one being served
        self.shadow: tuple[Model, int] | None = None  # the model that this process scores in the shadow, and its id
        self._live: Live | None = None
        self._seen: tuple[object, ...] = ()
        self._loaded_at: int | None = None  # the promotion for which the model was loaded
        self._retry_at = 0.0
        self._reloading = threading.Lock()

    def live(self) -> Live:
        with self.database.read() as connection:
            return self.live_at(connection, versions.pulse(connection))

    def live_at(self, connection: Connection, pulse: versions.Pulse) -> Live:
        state = pulse.promotion, pulse.policy_version, pulse.revoked_keys
        with self._reloading:
            if state != self._seen or (self.fault and time.monotonic() > self._retry_at):
                self._reload(connection, pulse)
                self._seen = state
            if self._live is None:
                raise ModelError(self.fault or "there is no model yet; run 'claimtriage train'")
            return self._live

    def load(self, connection: Connection, version: int) -> tuple[Model, bundle.Files]:
        """A version from its folder or, where that is missing or damaged, from the database's copy."""
        checksum = versions.manifest_checksum(connection, version)
        if checksum is None:
            raise NotFoundError(f"there is no model version {version}; see 'claimtriage models list'")
        require_kept(connection, version)
        folder = self.models_dir / str(version)
        try:
            return _unpack(bundle.read_folder(folder), checksum)
        except (ModelError, OSError) as error:
            if folder.exists():
                log.warning("%s: %s; trying the database's copy", folder, error)
        try:
            return _unpack(versions.files(connection, version), checksum)
        except ModelError as error:
            raise ModelError(f"model version {version} cannot be loaded: {error}") from None

    def load_to_score(self, connection: Connection, version: int) -> Model:
        return with_later_names(connection, self.load(connection, version)[0], version)

    def _reload(self, connection: Connection, pulse: versions.Pulse) -> None:
        if pulse.model_version is None or pulse.policy_version is None:
            return
        serving = (self._live.model, self._live.model_version) if self._live else None
        try:
            if self._loaded_at != pulse.promotion:
                serving = self.load_to_score(connection, pulse.model_version), pulse.model_version
            self.fault = None
        except ModelError as error:
            self.fault, self._retry_at = str(error), time.monotonic() + RELOAD_SECONDS
            log.error(self.fault)
            serving = serving or self._fall_back(connection)
        if serving:
            policy = versions.policy(connection, pulse.policy_version)
            revoked, secret = keys.revoked_names(connection), keys.deployment_secret(connection)
            self._live = Live(*serving, policy, pulse.policy_version, revoked, secret)
            self._loaded_at = None if self.fault else pulse.promotion

    def _fall_back(self, connection: Connection) -> tuple[Model, int] | None:
        for version in versions.succession(connection)[1:]:
            with suppress(ModelError):
                return self.load_to_score(connection, version), version
        return None


def require_kept(connection: Connection, version: int) -> None:
    if removal := versions.removals(connection).get(version):
        raise RemovedError(f"model version {version} was removed by {removal.author} on {removal.at:%Y-%m-%d}")


def _unpack(files: bundle.Files, checksum: str) -> tuple[Model, bundle.Files]:
    try:
        return bundle.unpack(files, checksum), files
    except ModelError:
        raise
    except Exception as error:  # however another release's files fail here, the old model must stay live
        raise ModelError(f"this release fails on it with {type(error).__name__}") from None
