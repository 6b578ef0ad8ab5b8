"""Whether the service works."""

from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from claimtriage.api import problems
from claimtriage.api.gateway import explain
from claimtriage.api.routes.common import Deployed
from claimtriage.errors import ModelError, UnavailableError
from claimtriage.service.deployment import Deployment

router = APIRouter()


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    model_version: str
    database: Literal["ok"]
    detail: str | None = None


@router.get("/health", response_model=Health)
async def get_health(request: Request, deployment: Deployed) -> Response:
    """Whether claims can be scored: 503 without a model, or without a database that can be written."""
    return await to_thread.run_sync(_health, deployment, limiter=request.app.state.health_threads)


def _health(deployment: Deployment) -> Response:
    try:
        version, fault = str(deployment.live().model_version), deployment.fault
        deployment.database.check_writing()
    except UnavailableError as error:
        problem = problems.describe(explain(error))
        database = "ok" if isinstance(error, ModelError) else "unavailable"
        state = {"model_version": None, "database": database}
        return JSONResponse({**problem, **state}, 503, problems.HEADERS[503], problems.MEDIA_TYPE)
    health = Health(status="degraded" if fault else "ok", model_version=version, database="ok", detail=fault)
    return JSONResponse(health.model_dump(exclude_none=True))


@router.get("/health/live")
async def get_liveness() -> dict[str, str]:
    """Whether the process answers at all."""
    return {"status": "ok"}
