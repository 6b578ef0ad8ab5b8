"""The manager's figures."""

from datetime import date
from functools import partial

from fastapi import APIRouter, Request, Response

from claimtriage.api.routes.common import Deployed
from claimtriage.console.pages import render
from claimtriage.console.plots import Plot, Series
from claimtriage.errors import InputError
from claimtriage.monitoring import wording
from claimtriage.monitoring.periods import USUAL_DAYS
from claimtriage.monitoring.report import MonitoringReport
from claimtriage.service.monitoring import shelf
from claimtriage.training.charts import compact, percent
from claimtriage.training.rates import Rate

PRESETS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "12 months"}
LABELS = {"day": "{0.day} {0:%b}", "week": "{0.day} {0:%b}", "month": "{0:%b %Y}", "year": "{0:%Y}"}
VERDICTS_A_DAY = 20  # with fewer, the hit rate is drawn over seven days

router = APIRouter()


@router.get("/console/overview")
def overview(
    request: Request, deployment: Deployed, since: str = "", until: str = "", days: int | None = None
) -> Response:
    chosen = None if since or until else days or USUAL_DAYS
    page = partial(render, request, "overview.html", presets=PRESETS, days=chosen, wording=wording)
    try:
        report = shelf.report(deployment, _day("since", since), _day("until", until), days)
    except InputError as error:
        return page(422, report=None, since=since, until=until, error=error)
    plots, pooled = _plots(report), _days_are_thin(report)
    return page(report=report, since=report.since, until=report.until, error=None, plots=plots, pooled=pooled)


def _day(name: str, text: str) -> date | None:
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InputError.of({name: "must be a date, such as 2030-01-31"}) from None


def _days_are_thin(report: MonitoringReport) -> bool:
    return report.step == "day" and report.precision.verdicts < VERDICTS_A_DAY * len(report.over_time)


def _plots(report: MonitoringReport) -> dict[str, Plot]:
    labels = [LABELS[report.step].format(step.since) for step in report.over_time]
    steps, bands = report.over_time, [band for band in report.calibration if band.observed]
    money = [
        Series("Estimated saving", [step.savings.estimated for step in steps]),
        Series("Recovered", [step.savings.recovered for step in steps]),
    ]
    precisions = [(_days_are_thin(report) and step.week_precision) or step.precision for step in steps]
    hits = [
        _rates("Found to be fraud", [precision.observed for precision in precisions]),
        Series("Predicted", [precision.predicted for precision in precisions]),
    ]
    calibration = [
        _rates("Found to be fraud", [band.observed for band in bands]),
        Series("Predicted", [band.predicted for band in bands]),
    ]
    return {
        "money": Plot(labels, money, compact, bars=True),
        "hits": Plot(labels, hits, percent),
        "backlog": Plot(labels, [Series("Open cases", [step.backlog for step in steps])], compact, bars=True, least=4),
        "age": Plot(labels, [Series("Median age", [step.median_age_days for step in steps])], compact, least=4),
        "calibration": Plot([f"{100 * b.low:g}\N{EN DASH}{percent(b.high)}" for b in bands], calibration, percent),
    }


def _rates(name: str, rates: list[Rate | None]) -> Series:
    return Series(name, [r.value if r else None for r in rates], [(r.low, r.high) if r else None for r in rates])
