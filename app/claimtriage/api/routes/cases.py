"""The queue, and the work on a case."""

from typing import Annotated

from fastapi import APIRouter, Query

from claimtriage.api.routes.common import Deployed, Investigator
from claimtriage.service import records

router = APIRouter()


@router.get("/cases")
def get_cases(
    deployment: Deployed, _: Investigator, limit: Annotated[int, Query(ge=1, le=1000)] = 50, cursor: str | None = None
) -> records.CasePage:
    """Open investigations, the largest expected saving first."""
    return records.open_cases(deployment.database, limit, cursor)
