"""Show and change the costs that decide what is investigated."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection

from claimtriage.claims.spec import Costs
from claimtriage.decision.policy import POLICY
from claimtriage.errors import InputError
from claimtriage.store import versions
from claimtriage.store.database import Database


def show(database: Database) -> dict[str, Any]:
    with database.read() as connection:
        return _in_force(connection)


def change(database: Database, changes: Mapping[str, float], author: str) -> dict[str, Any]:
    """Add a policy version that keeps the costs that are not named. Workers use it from their next batch."""
    with database.write() as connection:
        before = _in_force(connection)
        del before["version"]
        try:
            costs = {name: before[name] for name in Costs.model_fields}
            after = before | Costs.model_validate(costs | dict(changes)).model_dump()
        except ValidationError as error:
            raise InputError.of({str(fault["loc"][0]): fault["msg"] for fault in error.errors()}) from None
        if after != before:
            versions.add_policy(connection, POLICY.validate_python(after), author, datetime.now(UTC))
        return _in_force(connection)


def _in_force(connection: Connection) -> dict[str, Any]:
    version = versions.pulse(connection).policy_version
    if version is None:
        raise InputError("there is no policy yet; the first 'claimtriage train' takes it from the spec's [costs]")
    return {"version": str(version)} | POLICY.dump_python(versions.policy(connection, version))
