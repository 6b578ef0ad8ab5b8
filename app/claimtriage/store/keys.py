"""API keys and the console's sessions. Only their digests are stored."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from claimtriage.store.tables.access import api_keys, secrets, sessions

_ACTIVE = api_keys.c.revoked_at.is_(None)


def add(connection: sa.Connection, name: str, digest: str, role: str, at: datetime) -> None:
    connection.execute(api_keys.insert().values(name=name, digest=digest, role=role, created_at=at))


def revoke(connection: sa.Connection, name: str, at: datetime) -> None:
    connection.execute(api_keys.update().where(api_keys.c.name == name, _ACTIVE).values(revoked_at=at))


def active(connection: sa.Connection, digest: str) -> sa.Row[str, str] | None:
    query = sa.select(api_keys.c.name, api_keys.c.role).where(api_keys.c.digest == digest, _ACTIVE)
    return connection.execute(query).first()


def revoked_names(connection: sa.Connection) -> frozenset[str]:
    return frozenset(connection.scalars(sa.select(api_keys.c.name).where(~_ACTIVE)))


def every(connection: sa.Connection) -> Sequence[sa.Row[*tuple[Any, ...]]]:
    shown = api_keys.c["name", "role", "created_at", "revoked_at"]
    return connection.execute(sa.select(*shown).order_by(api_keys.c.created_at)).all()


def add_session(connection: sa.Connection, digest: str, key_name: str, expires_at: datetime) -> None:
    connection.execute(sessions.insert().values(digest=digest, key_name=key_name, expires_at=expires_at))


def remove_session(connection: sa.Connection, digest: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == digest))


def remove_expired_sessions(connection: sa.Connection, now: datetime) -> None:
    connection.execute(sessions.delete().where(sessions.c.expires_at <= now))


def signed_in(connection: sa.Connection, digest: str, now: datetime) -> sa.Row[str, str] | None:
    query = sa.select(api_keys.c.name, api_keys.c.role).join_from(sessions, api_keys)
    return connection.execute(query.where(sessions.c.digest == digest, sessions.c.expires_at > now, _ACTIVE)).first()


def deployment_secret(connection: sa.Connection) -> bytes:
    """Random bytes that are made with the database and never leave it."""
    return connection.execute(sa.select(secrets.c.secret).filter_by(name="deployment")).scalar_one()
