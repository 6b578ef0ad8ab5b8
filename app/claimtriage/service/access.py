"""API keys, their roles, and the sessions that the console exchanges them for."""

import hashlib
import re
import secrets
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from claimtriage.errors import ForbiddenError, InputError, NotFoundError, UnauthorizedError, did_you_mean
from claimtriage.store import keys
from claimtriage.store.database import Database

BAD_KEY = "send a valid API key as 'Authorization: Bearer KEY'"
SESSION = timedelta(hours=12)  # a working day


class Role(StrEnum):
    SCORER = "scorer"
    INVESTIGATOR = "investigator"
    ADMIN = "admin"


class Caller(NamedTuple):
    name: str
    role: Role

    def may(self, *roles: Role) -> bool:
        return self.role is Role.ADMIN or self.role in roles

    def require(self, *roles: Role) -> "Caller":
        if not self.may(*roles):
            needed = " or ".join(dict.fromkeys([*roles, Role.ADMIN]))
            raise ForbiddenError(f"this needs a key with the role {needed}, not {self.role}")
        return self


def create_key(database: Database, name: str, role: Role) -> str:
    if not re.fullmatch(r"\w[\w .@+'-]{0,63}", name):
        raise InputError("a key's name has up to 64 letters, digits, spaces and .@+'-_ and starts with no mark")
    key = f"ct_{secrets.token_urlsafe(32)}"
    with database.write() as connection:
        if any(row.name == name for row in keys.every(connection)):
            raise InputError(f"the name {name!r} is taken; names sign decisions and verdicts, so none is used twice")
        keys.add(connection, name, _digest(key), role, datetime.now(UTC))
    return key


def revoke_key(database: Database, name: str) -> None:
    with database.write() as connection:
        names = [row.name for row in keys.every(connection)]
        if name not in names:
            raise NotFoundError(f"there is no key named {name!r}{did_you_mean(name, names)}")
        keys.revoke(connection, name, datetime.now(UTC))


def list_keys(database: Database) -> list[dict[str, Any]]:
    with database.read() as connection:
        return [row._asdict() for row in keys.every(connection)]


def authenticate(database: Database, key: str) -> Caller:
    if key:
        with database.read() as connection:
            if found := keys.active(connection, _digest(key)):
                return Caller(found.name, Role(found.role))
    raise UnauthorizedError(BAD_KEY)


def sign_in(database: Database, key: str) -> str:
    """A new session's token."""
    caller, token, now = authenticate(database, key), secrets.token_urlsafe(32), datetime.now(UTC)
    with database.write() as connection:
        keys.remove_expired_sessions(connection, now)
        keys.add_session(connection, _digest(token), caller.name, now + SESSION)
    return token


def sign_out(database: Database, token: str) -> None:
    with database.write() as connection:
        keys.remove_session(connection, _digest(token))


def resume(database: Database, token: str) -> Caller:
    """Whose session this is, unless it has expired or its key is revoked."""
    if token:
        with database.read() as connection:
            if found := keys.signed_in(connection, _digest(token), datetime.now(UTC)):
                return Caller(found.name, Role(found.role))
    raise UnauthorizedError("sign in first")


def _digest(key: str) -> str:
    """A key or token is 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(key.encode()).hexdigest()
