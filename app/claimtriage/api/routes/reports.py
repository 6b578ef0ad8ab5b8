"""Reports and metrics."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from claimtriage.api.routes.common import Admin, Deployed
from claimtriage.errors import ModelError
from claimtriage.store import cases

router = APIRouter()


@router.get("/metrics", response_class=Response)
def get_metrics(request: Request, deployment: Deployed, _: Admin) -> Response:
    """Prometheus metrics, summed over the workers."""
    with deployment.database.read() as connection:
        gauges = {"open_cases": cases.count_open(connection)}
    with suppress(ModelError):
        gauges["model_version"] = deployment.live().model_version
    return Response(request.app.state.metrics.render(**gauges), media_type=CONTENT_TYPE_LATEST)
