"""Intervals against the truth of seeded synthetic worlds, and drift against planted shifts."""

from datetime import date

import numpy as np
import pytest

from claimtriage.claims.schema import Schema
from claimtriage.claims.spec import Spec
from claimtriage.claims.values import DAY, Column, Kind
from claimtriage.decision.audits import audit_chance, audit_sizes, usual_amount
from claimtriage.monitoring import drift
from claimtriage.monitoring.casebook import SOURCES, VERDICTS, Casebook, Tally
from claimtriage.monitoring.groups import FIFTHS, Evidence, rates_of
from claimtriage.monitoring.missed import missed_fraud
from claimtriage.monitoring.periods import Period
from claimtriage.monitoring.savings import precision
from claimtriage.monitoring.sheets import Sheet
from claimtriage.training.bins import Bin

WORLDS = 300
COVERAGE = 0.95 - 2 * (0.95 * 0.05 / WORLDS) ** 0.5  # less two standard errors of the simulation


def casebook(source, fraud, worked, chance=1.0, stake=1.0, saving=0.0):
    verdict = np.where(fraud, VERDICTS.index("fraud"), VERDICTS.index("legitimate")) * worked
    order = np.arange(len(fraud))
    columns = order, order, SOURCES.index(source), verdict, ~worked, saving, 0.5, chance, stake, 1, 0, 0, 0
    return Casebook(*(np.array(np.broadcast_to(column, len(fraud)), float) for column in columns))


@pytest.mark.parametrize(
    ("fraud_rate", "shares", "tail"),
    [
        (0.002, (0.02, 0.02), 1),
        (0.01, (0.02, 0.02), 1),
        (0.01, (0.01, 0.1), 1),
        (0.05, (0.05, 0.05), 1),
        (0.05, (0.05, 0.05), 1.5),
        (0.02, (0.6, 0.6), 1),
    ],
)
@pytest.mark.parametrize("sized", [False, True])
def test_the_missed_fraud_interval_holds_the_truth(fraud_rate, shares, tail, sized):
    """Fraud leans to large claims, the audit share may change midway, and a third of the audits are never worked."""
    random, size, results = np.random.default_rng(1), 5000, []
    for _ in range(WORLDS):
        stakes, chances = random.lognormal(6, tail, size), np.repeat(shares, size // 2)
        if sized:
            chances = audit_chance(chances, audit_sizes(stakes, usual_amount(stakes, np.ones(size))))
        fraud = random.random(size) < fraud_rate * np.sqrt(stakes) / np.sqrt(stakes).mean()
        drawn = random.random(size) < chances
        book = casebook("audit", fraud[drawn], random.random(drawn.sum()) < 2 / 3, chances[drawn], stakes[drawn])
        paid = stakes[~drawn]
        tally = Tally(
            accepted=len(paid), auditable=len(paid), auditable_stakes=paid.sum(), auditable_squares=paid @ paid
        )
        missed = missed_fraud(book, book.weights(), tally)
        truths = fraud[~drawn].sum(), (fraud * stakes)[~drawn].sum()
        pairs = zip((missed.frauds, missed.money), truths, strict=True)
        results.append([(e.low <= truth <= e.high, e.value, truth, e.high) for e, truth in pairs])
    covered, estimated, true, high = np.mean(results, axis=0).T
    assert (covered >= COVERAGE).all(), covered
    assert estimated == pytest.approx(true, rel=0.1 if fraud_rate > 0.01 else 0.3)
    assert fraud_rate < 0.02 or tail > 1 or (high < 3 * true).all()  # and it is not merely wide


def test_precision_allows_for_alerts_that_were_never_worked():
    """The valuable half is all fraud and all worked. Of the other half, all legitimate, one in five is."""
    valuable = np.arange(1000) < 500
    book = casebook("cost", valuable, valuable | (np.arange(1000) % 5 == 4), saving=-np.arange(1000))
    assert precision(book, book.weights()).observed.value == pytest.approx(0.5)


@pytest.mark.parametrize("size", [2000, 10_000])
def test_group_error_rates_hold_the_truth(size):
    random, results = np.random.default_rng(2), []
    for _ in range(WORLDS):
        fraud = random.random(size) < 0.03
        flagged = random.random(size) < np.where(fraud, 0.7, 0.05)
        audited, everyone = ~flagged & (random.random(size) < 0.02), np.ones(size, bool)
        rates = rates_of(Bin("all", everyone), Evidence(everyone, flagged, fraud, 1.0 * flagged, 49.0 * audited))
        pairs = (rates.false_positive, 0.05), (rates.false_negative, 0.3)
        results.append([(rate.low <= truth <= rate.high, rate.value) for rate, truth in pairs])
    covered, estimated = np.mean(results, axis=0).T
    assert (covered >= COVERAGE).all(), covered
    assert size < 10_000 or estimated == pytest.approx([0.05, 0.3], rel=0.15)


def test_numbers_are_grouped_in_bands():
    ages = np.repeat(np.arange(20.0, 70), 4)
    found = Sheet([]).binned(Kind.NUMBER, np.append(ages, 104), FIFTHS)
    assert [band.label for band in found] == ["up to 30", "31 – 40", "41 – 50", "51 – 60", "from 61"]


def scores(random, size, shift=0.0):
    return 1 / (1 + np.exp(3 - shift - random.normal(size=size)))


@pytest.mark.parametrize("size", [200, 50_000])
def test_the_verdict_on_drift_does_not_follow_the_sample_size(size):
    random = np.random.default_rng(3)
    before = scores(random, 4000)
    for shift, level in ((0, "steady"), (0.1, "steady"), (1, "large")):
        levels = [drift.of_score(before, scores(random, size, shift)).level for _ in range(50 if size == 200 else 2)]
        assert levels.count(level) >= 0.96 * len(levels)
    assert drift.of_score(before, scores(random, 199, 3)).level == "too_few"


def test_what_moves_with_the_calendar_raises_no_alarm():
    random = np.random.default_rng(4)
    kinds = dict.fromkeys(("sent", "treated", "billed"), Kind.DATE) | dict.fromkeys(("serial", "year"), Kind.NUMBER)
    kinds |= dict.fromkeys(("month", "invoice", "provider", "channel"), Kind.CATEGORY)
    spec = {"columns": {"label": "fraud", "time": "sent", "entities": "provider"}}
    spec = Spec.model_validate(spec | {"costs": {"investigation": 1, "average_claim": 1}})
    schema = Schema(spec, tuple(Column(*pair) for pair in kinds.items()), {})

    def claims(days, lag, channels):
        for day in days:
            yield {
                "sent": day * DAY,
                "treated": (day - random.integers(30)) * DAY,
                "billed": (day - random.integers(lag)) * DAY,
                "serial": 100 * day,
                "year": 2000 + day // 365,
                "month": f"month {day % 365 // 31}",
                "invoice": f"invoice {day}",
                "provider": f"provider {day // 100}",
                "channel": str(random.choice(channels)),
            }

    sheet = Sheet(schema.columns)
    before = sheet.read(claims(np.linspace(0, 1094, 3000), 10, ["post", "web"]))
    now = sheet.read(claims(np.linspace(1100, 1130, 500), 90, ["Post", "web", "app"]))
    assert {moved.field: moved.level for moved in drift.of_fields(schema, [], sheet, before, now)} == {
        "billed": "large",
        "channel": "large",
        "treated": "steady",
        "invoice": "steady",
        **dict.fromkeys(("serial", "year", "month"), "follows_time"),
    }


@pytest.mark.parametrize(("days", "step", "count"), [(31, "day", 31), (32, "week", 5), (365, "month", 13)])
def test_steps_cover_a_period_exactly(days, step, count):
    period = Period.asked(date(2024, 3, 1), days=days)
    steps = period.steps()
    assert (period.step, len(steps), sum(one.days for one in steps)) == (step, count, days)
    assert [one.start for one in steps] == [period.start] + [one.end for one in steps[:-1]]
