"""What the actions on a case share: one transaction, an entry in the history, and the case as it then is."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection

from claimtriage.claims.schema import Schema
from claimtriage.errors import ConflictError
from claimtriage.service.access import Caller
from claimtriage.service.casework.summaries import CaseSummary, find_case, live_schema, summarise
from claimtriage.service.deployment import Deployment
from claimtriage.store import cases, queue

HOLD = timedelta(days=7)  # a case that its holder leaves alone for so long is free again
RETRY = timedelta(hours=1)


class Desk:
    """One person's work under the write lock, which is what keeps two people from getting the same case."""

    def __init__(self, connection: Connection, caller: Caller, schema: Schema | None) -> None:
        self.connection, self.caller, self.schema, self.now = connection, caller, schema, datetime.now(UTC)

    def case(self, claim_id: str) -> queue.Row:
        return find_case(self.connection, claim_id, self.now)

    def open_case(self, claim_id: str) -> queue.Row:
        case = self.case(claim_id)
        if case.status != "open":
            raise ConflictError("this case is closed; refer the claim to open it again")
        return case

    def record(self, case: queue.Row, action: cases.Action, detail: str | None = None, **changes: object) -> None:
        """Change a case and say so in its history. Whatever the holder does renews the hold."""
        if changes.get("assignee") or case.holder == self.caller.name:
            changes["held_until"] = self.now + HOLD
        if changes:
            cases.change(self.connection, case.claim_id, **changes)
        cases.add_event(self.connection, case.claim_id, self.now, self.caller.name, action, detail)

    def just_did(self, case: queue.Row, action: cases.Action, detail: str | None) -> bool:
        """Whether this would repeat the caller's last entry, as a retry or a double click does."""
        own = [event for event in cases.events(self.connection, case.claim_id) if event.author == self.caller.name]
        return bool(own) and (own[-1].action, own[-1].detail) == (action, detail) and self.now - own[-1].at < RETRY

    def summary(self, claim_id: str) -> CaseSummary:
        return summarise(self.case(claim_id), self.schema, self.now)


@contextmanager
def at_desk(deployment: Deployment, caller: Caller) -> Iterator[Desk]:
    schema = live_schema(deployment)  # before the lock, since it may load a model
    with deployment.database.write() as connection:
        yield Desk(connection, caller, schema)
