"""claimtriage report"""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from claimtriage.cli.common import AsJson, deployment, print_json, print_table

if TYPE_CHECKING:
    from claimtriage.monitoring.report import MonitoringReport

app = typer.Typer()
DAY = ["%Y-%m-%d"]


@app.command()
def report(
    since: Annotated[datetime | None, typer.Option(formats=DAY, metavar="DATE", help="The first day, in UTC.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=DAY, metavar="DATE", help="The last day.")] = None,
    days: Annotated[int | None, typer.Option(help="How many days, in place of --since.", show_default="30")] = None,
    as_json: AsJson = False,
) -> None:
    """Show savings, precision, backlog, missed fraud, drift and group rates for a period's claims."""
    from claimtriage.service.monitoring import shelf

    with deployment() as state:
        found = shelf.report(state, since.date() if since else None, until.date() if until else None, days)
    if as_json:
        print_json(found)
    else:
        _print_report(found)


def _print_report(report: "MonitoringReport") -> None:
    from claimtriage.monitoring import wording
    from claimtriage.monitoring.wording import share
    from claimtriage.training.rates import Rate

    def rate(found: Rate | None) -> str:
        return f"{share(found.value)} ({wording.between(found)})" if found else "-"

    def section(title: str, rows: list[dict[str, str]]) -> None:
        if rows:
            typer.echo(f"\n{title}")
            print_table([{name: _printable(text) for name, text in row.items()} for row in rows])

    typer.echo("\n".join(_headlines(report)))
    section(
        "By source",
        [
            {
                "source": wording.SOURCES.get(source, source),
                **{name: f"{getattr(own, name):,}" for name in ("cases", "open", "frauds")},
                "hit rate": rate(own.hit_rate),
                **{name: f"{getattr(own, name):,.0f}" for name in ("cost", "estimated", "recovered")},
            }
            for source, own in report.sources.items()
        ],
    )
    section(
        f"By {report.step}",
        [
            {
                "from": str(step.since),
                "claims": f"{step.claims:,}",
                "cases": f"{step.savings.cases:,}",
                "estimated": f"{step.savings.estimated:,.0f}",
                "recovered": f"{step.savings.recovered:,.0f}",
                "precision": rate(step.precision.observed),
                "predicted": share(step.precision.predicted),
                "backlog": f"{step.backlog:,}",
                "median age": "-" if step.median_age_days is None else f"{step.median_age_days:.1f} days",
            }
            for step in report.over_time
            if step.claims or step.savings.cases or step.backlog
        ],
    )
    section(
        "Calibration",
        [
            {
                "probability": f"{band.low:.0%} to {band.high:.0%}",
                "verdicts": f"{band.verdicts:,}",
                "predicted": share(band.predicted),
                "observed": rate(band.observed),
            }
            for band in report.calibration
        ],
    )
    drift = report.drift
    steady = sum(moved.level == "steady" for moved in drift.fields)
    typer.echo(f"\n{wording.drift_basis(drift)}" + f" Steady fields: {steady}." * bool(steady))
    section(
        "Drift",
        [
            {"field": m.field, "is": wording.LEVELS[m.level], "index": f"{m.index:.2f}", "most": wording.shift(m)}
            for m in (drift.score, *drift.fields)
            if m.index is not None and (m.shift or m is drift.score)
        ],
    )
    section(
        "Fields that stopped arriving",
        [{"field": s.field, "in training": share(s.filled_before), "now": share(s.filled_now)} for s in drift.stopped],
    )
    for field, groups in report.groups.items():
        section(
            f"By {field}, with 95% intervals",
            [
                {
                    "group": group.label,
                    "sampled": f"{group.claims:,}",
                    "flagged": rate(group.flagged),
                    "false alarms": rate(group.false_alarms),
                    "legitimate flagged": rate(group.false_positive),
                    "frauds accepted": rate(group.false_negative),
                }
                for group in groups
            ],
        )


def _headlines(report: "MonitoringReport") -> list[str]:
    money, queue, missed = report.savings, report.backlog, report.missed
    lines = [
        f"{report.since} to {report.until}: {'about ' * report.counts_sampled}{report.claims:,} claims "
        f"and {money.cases:,} cases.\n",
        f"Estimated saving  {money.estimated:,.0f}: {money.found:,.0f} of confirmed fraud, "
        f"less {money.cost:,.0f} for investigations and audits",
        f"Recovered         {money.recovered:,.0f}"
        + (f", or {money.recovered_net:,.0f} after those costs" if money.recovered else ": no verdict records any"),
        f"Still expected    {money.expected:,.0f} from cases with no verdict yet",
        f"Backlog now       {queue.open:,} open, {queue.overdue:,} overdue"
        + (f"; the oldest opened {queue.oldest_days:.1f} days ago" if queue.open else ""),
        f"Missed fraud      {missed.summary}",
    ]
    if missed.frauds and missed.beyond_audits:
        lines.append(f"{'':18}That leaves out {missed.beyond_audits:,} accepted claims that no audit could draw.")
    if missed.found_later:
        lines.append(f"{'':18}Confirmed by other means: {missed.found_later:,}, worth {missed.found_later_money:,.0f}.")
    if pilot := report.observed:
        lines.append(
            f"Observe mode      {pilot.claims:,} more claims, with {pilot.alerts:,} alerts expected to save "
            f"{pilot.expected_saving:,.0f}. Of the frauds confirmed since, {pilot.frauds_flagged:,} were flagged "
            f"and {pilot.frauds_accepted:,} accepted"
        )
    return lines


def _printable(text: str) -> str:
    """A claim's value must not steer the terminal."""
    return "".join(character if character.isprintable() else "\N{REPLACEMENT CHARACTER}" for character in text)
