"""Show and change the policy. A change is proposed, may be tried (see `what_if`), and is then saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from claimtriage.claims.values import as_text, quote
from claimtriage.decision.edits import differences, patched, read_policy, written
from claimtriage.decision.policy import POLICY, Policy
from claimtriage.decision.rules import RuleBook
from claimtriage.errors import ConflictError, InputError, NotFoundError
from claimtriage.service.deployment import Deployment
from claimtriage.store import policies, versions
from claimtriage.store.database import Database

PAGE = 20
ABOUT = "version", "author", "created_at"  # shown with a policy, so they may come back with an edit of it


class PolicyChange(TypedDict):
    version: str
    created_at: datetime
    author: str
    changes: list[str]


class PolicyHistory(TypedDict):
    versions: list[PolicyChange]
    before: Annotated[int | None, Field(description="Pass it back for the next page; null on the last.")]


@dataclass(frozen=True)
class Proposal:
    version: int  # of `live`
    live: Policy
    draft: Policy

    @cached_property
    def changes(self) -> list[str]:
        return differences(self.live, self.draft)


def show(database: Database, version: int | None = None) -> dict[str, Any]:
    """A version, or the one in force."""
    with database.read() as connection:
        newest = _newest(connection)
        if version is not None and not 1 <= version <= newest:
            raise NotFoundError(f"there is no such policy version; the newest is {newest}")
        (row,) = policies.up_to(connection, version or newest, 1)
    about = {"author": row.author, "created_at": row.created_at}
    return {"version": str(row.version)} | written(POLICY.validate_python(row.policy)) | about


def history(database: Database, before: int | None = None) -> PolicyHistory:
    """Who changed what and when, the newest first."""
    with database.read() as connection:
        newest = _newest(connection)
        rows = policies.up_to(connection, newest if before is None else min(max(before - 1, 0), newest), PAGE + 1)
    pairs = pairwise(POLICY.validate_python(row.policy) for row in rows)
    changes = [*(differences(old, new) for new, old in pairs), ["first policy, from the spec"]]
    page = [
        PolicyChange(version=str(row.version), created_at=row.created_at, author=row.author, changes=changed)
        for row, changed in zip(rows[:PAGE], changes, strict=False)
    ]
    return PolicyHistory(versions=page, before=rows[PAGE - 1].version if len(rows) > PAGE else None)


def propose(deployment: Deployment, edit: object, *, whole: bool = False) -> Proposal:
    """Check a whole policy, or a patch to the one in force. Its `version`, if any, is the one that its author saw."""
    if not isinstance(edit, Mapping):
        raise InputError("a policy must be a JSON object")
    with deployment.database.read() as connection:
        version = _newest(connection)
        live = versions.policy(connection, version)
    wanted = {key: value for key, value in edit.items() if key not in ABOUT}
    proposal = Proposal(version, live, read_policy(wanted if whole else patched(live, wanted)))
    if _seen_version(edit) not in (None, version) and proposal.changes:
        raise _overtaken(version)
    if proposal.draft.rules and (proposal.draft.rules, proposal.draft.lists) != (live.rules, live.lists):
        _check_rules(deployment, proposal)
    return proposal


def save(database: Database, proposal: Proposal, author: str) -> dict[str, Any]:
    """Workers use it from their next batch. An unchanged policy makes no version."""
    if not proposal.changes:
        return show(database, proposal.version)
    with database.write() as connection:
        if (newest := _newest(connection)) != proposal.version:
            raise _overtaken(newest)
        versions.add_policy(connection, proposal.draft, author, datetime.now(UTC))
    return show(database, proposal.version + 1)


def _check_rules(deployment: Deployment, proposal: Proposal) -> None:
    draft, schema = proposal.draft, deployment.live().model.schema
    if faults := RuleBook(draft.rules, draft.lists, schema).faults:
        for name in proposal.live.lists.keys() - draft.lists.keys():
            with_it = RuleBook(draft.rules, {**draft.lists, name: proposal.live.lists[name]}, schema)
            if readers := sorted(faults.keys() - with_it.faults.keys()):
                cause = f"rule {readers[0]!r} reads the list {name!r}; change or remove the rule first"
                raise InputError(cause, {f"lists.{name}": cause})
        fields = {f"rules.{at}.when": faults[rule.name] for at, rule in enumerate(draft.rules) if rule.name in faults}
        raise InputError("; ".join(f"rule {name!r}: {cause}" for name, cause in faults.items()), fields)


def _newest(connection: Connection) -> int:
    version = versions.pulse(connection).policy_version
    if version is None:
        raise InputError("there is no policy yet; the first 'claimtriage train' takes it from the spec's [costs]")
    return version


def _seen_version(edit: Mapping[str, Any]) -> int | None:
    seen = edit.get("version")
    try:
        return None if seen is None else int(as_text(seen) or "")
    except ValueError:
        raise InputError.of({"version": f"expected a version's number, got {quote(seen)}"}) from None


def _overtaken(newest: int) -> ConflictError:
    return ConflictError(f"the policy has changed since this edit began; make the edit again on version {newest}")
