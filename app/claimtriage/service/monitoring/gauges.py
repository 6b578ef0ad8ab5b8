"""The figures that /metrics shows besides its counters. All come from the database, so any worker can give them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from claimtriage.claims.values import DAY
from claimtriage.errors import ModelError
from claimtriage.monitoring.missed import Estimate
from claimtriage.monitoring.report import MonitoringReport
from claimtriage.service.deployment import Deployment
from claimtriage.service.monitoring.reporting import backlog
from claimtriage.service.monitoring.shelf import for_a_scrape
from claimtriage.store import outbox
from claimtriage.training.rates import Rate


class Gauge(NamedTuple):
    name: str
    text: str
    labels: tuple[str, ...]
    values: dict[tuple[str, ...], float | None]  # by the labels' values; what is unknown is not shown


def read_gauges(deployment: Deployment) -> Iterator[Gauge]:
    now = datetime.now(UTC)
    with deployment.database.read() as connection:
        queue, events = backlog(connection, now), outbox.backlog(connection)
    yield _one("open_cases", "Cases that wait for a verdict.", queue.open)
    yield _one("overdue_cases", "Open cases past their due date.", queue.overdue)
    yield _one("oldest_case_seconds", "The age of the oldest open case.", (queue.oldest_days or 0) * DAY)
    yield _one("mean_case_seconds", "The mean age of the open cases.", (queue.mean_age_days or 0) * DAY)
    yield _one("webhooks_waiting", "Events not yet delivered.", events.waiting)
    yield _one("webhooks_failed", "Events that were given up on.", events.failed)
    waited = (now - (events.oldest or now)).total_seconds()
    yield _one("oldest_webhook_seconds", "The age of the oldest event not yet delivered.", waited)
    with suppress(ModelError):
        yield _one("model_version", "The live model.", deployment.live().model_version)
        if report := for_a_scrape(deployment):
            yield from _of_report(report)


def _of_report(report: MonitoringReport) -> Iterator[Gauge]:
    yield _one("report_timestamp_seconds", "When the 30-day figures were worked out.", report.as_of.timestamp())
    for name, text in (
        ("estimated", "Confirmed frauds' stakes less the cost of investigating, over 30 days."),
        ("recovered", "Money recorded as recovered, over 30 days."),
        ("cost", "The cost of investigating, over 30 days."),
    ):
        figures = {source: getattr(own, name) for source, own in report.sources.items()}
        yield Gauge(f"savings_{name}", text, ("source",), {(source,): figures[source] for source in figures})
    yield _interval("precision", "The share of alerts that are fraud, over 30 days.", report.precision.observed)
    yield _one("predicted_precision", "What the model predicted for those alerts.", report.precision.predicted)
    yield _interval("missed_frauds", "Frauds among auto-accepted claims by audits, over 30 days.", report.missed.frauds)
    yield _interval("missed_money", "What those frauds were worth.", report.missed.money)
    drift = report.drift
    yield _one("score_drift", "The population stability index of the fraud probability.", drift.score.index)
    indexes = {moved.field: moved.index for moved in drift.fields if moved.level != "follows_time"}
    yield Gauge("field_drift", "The population stability index.", ("field",), {(f,): indexes[f] for f in indexes})
    yield _one("stopped_fields", "Fields that the latest claims all but lack.", len(drift.stopped))
    yield Gauge("field_stopped", "1 for each such field.", ("field",), {(one.field,): 1 for one in drift.stopped})
    rates: dict[tuple[str, ...], float | None] = {
        (field, group.label, name, bound): value
        for field, groups in report.groups.items()
        for group in groups
        for name in ("flagged", "false_alarms", "false_positive", "false_negative")
        for (bound,), value in _bounds(getattr(group, name)).items()
    }
    yield Gauge("group_rate", "Rates by protected group, over 30 days.", ("field", "group", "rate", "bound"), rates)


def _one(name: str, text: str, value: float | None) -> Gauge:
    return Gauge(name, text, (), {(): value})


def _interval(name: str, text: str, figure: Rate | Estimate | None) -> Gauge:
    return Gauge(name, text, ("bound",), _bounds(figure))


def _bounds(figure: Rate | Estimate | None) -> dict[tuple[str, ...], float | None]:
    return {("estimate",): figure.value, ("low",): figure.low, ("high",): figure.high} if figure else {}
