"""The queue: cases searched, filtered and paged."""

import math
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from claimtriage.claims.schema import is_id
from claimtriage.errors import InputError
from claimtriage.service.access import Caller
from claimtriage.service.accountability.access_log import log_access
from claimtriage.service.casework.search import index_words, search_words
from claimtriage.service.casework.summaries import SOURCE_MARKS, CaseSummary, Mark, Source, live_schema, summarise
from claimtriage.service.deployment import Deployment
from claimtriage.store import cases, queue

MOST_SEARCH_WORDS = 8
_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)


class QueueQuery(BaseModel):
    search: Annotated[str, Field(max_length=200, description="Beginnings of words in the claim's id or text.")] = ""
    status: Literal["open", "closed"] = "open"
    assigned: Literal["mine", "unassigned"] | None = None
    mark: Annotated[list[Mark], Field(description="A case must have each one.")] = []
    source: Source | None = None
    overdue: Annotated[bool, Field(description="Only those past their due date, or closed after it.")] = False
    limit: Annotated[int, Field(ge=1, le=1000)] = 50
    cursor: str | None = None


class CasePage(TypedDict):
    items: list[CaseSummary]
    order: Annotated[queue.Order, Field(description="The largest saving, the earliest due or the last closed first.")]
    next_cursor: Annotated[str | None, Field(description="Pass it as `cursor` for the next page.")]


def list_cases(deployment: Deployment, caller: Caller, query: QueueQuery) -> CasePage:
    schema, now, wanted = live_schema(deployment), datetime.now(UTC), _wanted(caller, query)
    after = _position(query.cursor, wanted.order) if query.cursor else None
    behind = bool(wanted.words) and (schema is None or index_words(deployment.database, schema))
    with deployment.database.read() as connection:
        if behind and is_id(search := query.search.strip()) and cases.statuses(connection, [search]):
            wanted = wanted._replace(words=(), claim_id=search)  # a whole id needs no index of words
        rows = queue.find(connection, wanted, now, query.limit + 1, after)
    items = [summarise(row, schema, now) for row in rows[: query.limit]]
    shown = f"{len(items)} {query.status} case{'s' * (len(items) != 1)}"
    log_access(deployment.database, caller.name, "view queue", detail=shown)
    cursor = _cursor(rows[query.limit - 1], wanted.order) if len(rows) > query.limit else None
    return {"items": items, "order": wanted.order, "next_cursor": cursor}


def _wanted(caller: Caller, query: QueueQuery) -> queue.Wanted:
    marks, search = set[str](query.mark), query.search.strip()
    words = search_words(search)[:MOST_SEARCH_WORDS]
    return queue.Wanted(
        closed=query.status == "closed",
        holder=caller.name if query.assigned == "mine" else None,
        free=query.assigned == "unassigned",
        sources=[*marks & SOURCE_MARKS, *filter(None, [query.source])],
        flags=sorted(marks - SOURCE_MARKS),
        overdue=query.overdue,
        words=words,
        claim_id=None if words or not search else search.replace("\0", " "),  # with no word, it can only be an id
    )


def _cursor(row: queue.Row, order: queue.Order) -> str:
    key, sequence = (getattr(row, name) for name in queue.KEYS[order])
    return f"{key if order == 'saving' else (key - _EPOCH) // _TICK}_{sequence}".replace("+", "")


def _position(cursor: str, order: queue.Order) -> queue.Position:
    key, _, sequence = cursor.partition("_")
    with suppress(ValueError, OverflowError):
        if math.isfinite(float(key)) and 0 < int(sequence) < 2**63:
            return float(key) if order == "saving" else _EPOCH + int(key) * _TICK, int(sequence)
    raise InputError.of({"cursor": "must be the next_cursor of an earlier page"})
