"""Results in plain words."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from claimtriage.service.learning.retraining import Retrained
    from claimtriage.service.learning.training import Registered
    from claimtriage.training.evaluation import Worth
    from claimtriage.training.report import Data, FalseAlarms, Summary


def training(registered: Registered) -> str:
    report, version = registered.report, registered.version
    data = report.data
    lines = [
        _read(data),
        f"{registered.new_claims:,} were new to the database.",
        *[f"{registered.erased_claims:,} more were left out, as they were erased."] * bool(registered.erased_claims),
        *(
            f"{count:,} have the label {text!r}, which is in neither list."
            for text, count in data.unlisted_labels.items()
        ),
        *unreadable(data.unreadable_cells),
        *_findings(report),
    ]
    if registered.costs_ignored:
        lines.append("The spec's costs differ from those in force, which training used and never changes.")
    lines.append("To change the costs: claimtriage policy set --help")
    return _filled([*lines, *_next_steps(version, registered.live_version)])


def retraining(retrained: Retrained) -> str:
    sources, challenge = retrained.sources, retrained.challenge
    lines = [
        _read(retrained.report.data),
        f"Of the outcomes, {sources.imported:,} are of imported claims, {sources.investigated:,} of alerts, "
        f"{sources.audited:,} of audits and {sources.reported:,} of other decided claims. The figures below weigh "
        "each by how many claims it stands for.",
        *_findings(retrained.report),
        challenge.summary,
    ]
    if challenge.challenger and challenge.champion:
        for name, found in (
            ("the challenger", challenge.challenger),
            (f"version {challenge.champion_version}", challenge.champion),
        ):
            lines.append(_row(name, found.savings, f"{found.investigated:,} alerts, {found.frauds_found:,} frauds"))
    if challenge.unverified:
        lines.append(_row("unverified changes", -challenge.unverified, "where no outcome tells who is right"))
    if retrained.refusal:
        lines.append(f"It was not promoted: {retrained.refusal}")
    return _filled([*lines, *_next_steps(retrained.version, retrained.live_version)])


def _read(data: Data) -> str:
    return (
        f"Read {data.claims:,} claims: {data.frauds:,} frauds, {data.legitimate:,} legitimate and "
        f"{data.unlabelled:,} without a label to learn from."
    )


def _findings(report: Summary) -> list[str]:
    alerts, policy = report.alerts_a_period, report.policy
    return [
        f"Validated {report.validated}.",
        f"Costs in force: {policy.investigation:,.2f} an investigation, an average claim of "
        f"{policy.average_claim:,.2f} and a recovery rate of {policy.recovery_rate:g}.",
        "",
        *worth(report.worth),
        f"Expect about {alerts:{',.0f' if alerts >= 1 else '.1g'}} alerts per {report.period}.",
        "The same folds chose the model, so these figures lean high: run 'claimtriage evaluate' on later claims.",
        "",
        *_model(report),
        *_false_alarms(report.false_positive),
        *(f"Caution: {caution}" for caution in report.cautions),
        "",
    ]


def _next_steps(version: int, live_version: int) -> Iterator[str]:
    yield f"For a reviewer: claimtriage models card {version}"
    if version == live_version:
        yield f"Version {version} is live."
    else:
        yield f"Version {live_version} stays live. To switch: claimtriage models promote {version}"


def _filled(lines: Iterable[str]) -> str:
    return "\n".join(textwrap.fill(line, 116, subsequent_indent="  ", break_on_hyphens=False) for line in lines)


def worth(worth: Worth) -> Iterator[str]:
    low, high = worth.savings_interval
    yield f"Savings on {worth.claims:,} claims with {worth.frauds:,} frauds, after the cost of investigating:"
    yield _row("investigating none", 0)
    yield _row("investigating all", worth.savings_investigating_all)
    yield _row("this model", worth.savings, f"95% interval {low:,.0f} to {high:,.0f}")
    yield _row("investigating perfectly", worth.savings_perfect)
    for capacity in worth.capacities:
        yield _row(f"this model, best {capacity.share:.0%} only", capacity.savings, f"{capacity.investigated:,} alerts")
    yield f"Its {worth.investigated:,} alerts hold {worth.frauds_found:,} of the frauds."
    if worth.roc_auc is not None:
        yield f"ROC-AUC {worth.roc_auc:.3f}, average precision {worth.average_precision:.3f}."
    yield (
        f"Calibration: it predicts {worth.predicted_rate:.1%} fraud where there is {worth.fraud_rate:.1%}, "
        f"and is off by {100 * worth.calibration_error:.1f} points in a typical tenth of the claims."
    )


def unreadable(cells: Mapping[str, int]) -> list[str]:
    return [f"Unreadable cells, taken as unknown: {_list(f'{n:,} in {name}' for name, n in cells.items())}."] * bool(
        cells
    )


def _model(report: Summary) -> Iterator[str]:
    yield f"Members: {_list(f'{name} {share:.0%}' for name, share in report.members.items())} of the spread in scores."
    yield f"Fields used, the strongest first: {_list(report.fields_used)}."
    if report.fields_also_read:
        yield f"Also used, to work out those: {_list(report.fields_also_read)}."
    yield f"Fields dropped, as they did not help on unseen claims: {_list(report.fields_dropped)}."
    if not report.leaks:
        yield "Suspected leaks: none."
        return
    yield "Suspected leaks, left out (name one under keep if it is known when a claim arrives):"
    yield from (f"  {name}: {cause}" for name, cause in report.leaks.items())


def _false_alarms(meta: FalseAlarms) -> Iterator[str]:
    if meta.roc_auc is None:
        yield "The false-positive model is not informative: there were too few alerts to measure it on."
        return
    yield (
        f"The false-positive model is {'informative' if meta.informative else 'not informative'}: on {meta.alerts:,} "
        f"alerts that it had not seen, it ranks false alarms at ROC-AUC {meta.roc_auc:.3f}, and the plain probability "
        f"at {meta.plain_roc_auc:.3f}. It {'orders' if meta.informative else 'does not order'} the queue."
    )
    if meta.informative:
        yield (
            f"Releasing the alerts that it finds not worth their cost is {'on' if meta.releases else 'off'}. On those "
            f"alerts it spares {meta.spared:,} investigations and loses {meta.frauds_lost:,} frauds, which changes "
            f"the savings by {meta.release_savings:+,.0f}."
        )


def _row(name: str, savings: float, remark: str = "") -> str:
    return f"  {name:<28}{savings:>14,.0f}   {remark}".rstrip()


def _list(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"
