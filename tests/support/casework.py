"""Shorthands for work on cases."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from claimtriage.store import cases, versions
from tests.support.servers import bearer, body

AWKWARD_IDS = (
    "2024/07/1",
    "a b?c#d&e=f+g",
    ".",
    "..",
    "../notes",
    "next",
    "100%",
    "%2F",
    "受付-1",
    "<i>'\"",
    "x" * 200,
)


def act(api, action, claim_id, key=None, **details):
    """The response to an action on a case; "" refers the claim."""
    return api.post(f"/cases/{action}".rstrip("/"), json={"claim_id": claim_id, **details}, headers=bearer(key))


def next_id(api, headers=None):
    case = body(api.post("/cases/next", headers=headers))["case"]
    return case and case["claim_id"]


def file_of(api, claim_id):
    return api.read("/case", claim_id=claim_id)


def deeds(api, claim_id):
    """What people did, oldest first."""
    history = file_of(api, claim_id)["history"]
    return [(entry["author"], entry["action"], entry["detail"]) for entry in history if entry["author"]]


def listed(api, **query):
    """The ids on every page, two to a page."""
    pages = [api.read("/cases", limit=2, **query)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(api.read("/cases", limit=2, cursor=cursor, **query))
    return [case["claim_id"] for page in pages for case in page["items"]]


def set_policy(site, **changes):
    policy = replace(site.live().policy, **changes)
    with site.database.write() as connection:
        versions.add_policy(connection, policy, "test", datetime.now(UTC))


def alter(site, claim_id, **values):
    with site.database.write() as connection:
        cases.change(connection, claim_id, **values)


def days_ago(days):
    return datetime.now(UTC) - timedelta(days)
