"""Reports and metrics."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST

from claimtriage.api.routes.common import Admin, Deployed
from claimtriage.monitoring.report import MonitoringReport
from claimtriage.service.monitoring import shelf
from claimtriage.service.monitoring.gauges import read_gauges

router = APIRouter()


@router.get("/report")
def get_report(
    deployment: Deployed,
    _: Admin,
    since: Annotated[date | None, Query(description="The first day, in UTC.")] = None,
    until: Annotated[date | None, Query(description="The last day; today if left out.")] = None,
    days: Annotated[int | None, Query(ge=1, description="In place of `since`; 30 if neither is given.")] = None,
) -> MonitoringReport:
    """Savings, precision, calibration, backlog, missed fraud, drift and group rates, for a period's claims."""
    return shelf.report(deployment, since, until, days)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(request: Request, deployment: Deployed, _: Admin) -> Response:
    """Prometheus metrics: counters summed over the workers, and gauges of the whole deployment."""
    return Response(request.app.state.metrics.render(read_gauges(deployment)), media_type=CONTENT_TYPE_LATEST)
