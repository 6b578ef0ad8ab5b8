"""The command that compares ways to model a table, and its tables."""

import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from claimtriage.cli.common import AsJson, File, Scheduler, SpecFile, note, print_json, print_table, progress

if TYPE_CHECKING:
    from claimtriage.service.learning.comparing import Compared
    from claimtriage.training.agreement import Agreement
    from claimtriage.training.comparison import Comparison, Standing

AGREEMENT = (
    "The leaders, pair by pair. A lead whose interval holds 0 may be luck. McNemar's test counts wrong decisions, "
    "whatever they cost. Q is 1 for two models that err on the same claims, and 0 for independent errors."
)


def compare(
    file: File,
    spec: SpecFile,
    test: Annotated[Path | None, typer.Option(help="Later labelled claims to measure on. They choose nothing.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="ROW", help="Run this row alone; * stands for any text. Repeatable.")
    ] = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Compare learners, committees and resampling with the ensemble that train would serve. Nothing is stored."""
    from claimtriage.claims.spec import load_spec

    loaded = load_spec(spec)
    from claimtriage.cluster import spread_over
    from claimtriage.service.learning.comparing import compare_files

    with spread_over(scheduler):
        compared = compare_files(file, loaded, test, only or [], progress())
    for warning in compared.warnings:
        note(warning)
    if as_json:
        print_json(compared)
        return
    comparison = compared.comparison
    _say(_basis(comparison, test))
    typer.echo()
    print_table([_standing(standing) for standing in comparison.standings])
    typer.echo()
    _say(_remarks(compared))
    if comparison.agreements:
        _say(["", AGREEMENT, ""])
        print_table([_agreement(pair) for pair in comparison.agreements])


def _basis(comparison: "Comparison", test: Path | None) -> Iterator[str]:
    from claimtriage.training.report import VALIDATION

    leader = comparison.standings[0]
    worth = leader.test or leader.out_of_fold
    claims = f"{worth.claims:,} claims with {worth.frauds:,} frauds"
    yield f"Validated {VALIDATION[comparison.validation].format(comparison.folds)}."
    if comparison.learned_from < comparison.labelled:
        yield (
            f"Every row learned from a sample of {comparison.learned_from:,} of the {comparison.labelled:,} labelled "
            "claims, and is weighted back to them all. 'claimtriage train' learns from more."
        )
    if test:
        yield f"Measured on {test.name}: {claims}. The rows are in the order of their out-of-fold savings."
    else:
        yield (
            f"Measured out of fold: {claims}. The same folds chose the fields and settings and calibrated each row, "
            "so these figures lean high: give later claims as --test."
        )
    yield (
        f"Investigating perfectly, the best case, saves {worth.savings_perfect:,.0f}, "
        f"and investigating all {worth.savings_investigating_all:,.0f}."
    )


def _remarks(compared: "Compared") -> Iterator[str]:
    from claimtriage.training.contenders import SERVED

    yield "Calibration is the gap, in points, between predicted and observed fraud in a typical tenth of the claims."
    yield "The time is for one claim of a batch, with reasons. Partitions are 40:60, unless a name ends in 50 or 30."
    for standing in compared.comparison.standings:
        if standing.name == SERVED:
            yield f"'{SERVED}' is the ensemble that 'claimtriage train' builds: {', '.join(standing.members)}."
    if compared.leaks:
        yield f"Left out as suspected leaks: {', '.join(compared.leaks)}."
    for name, extra in compared.not_installed.items():
        yield f"{name} was not run: install claimtriage with [{extra}]."


def _standing(standing: "Standing") -> dict[str, str]:
    worth = standing.test or standing.out_of_fold
    return {
        "model": standing.name,
        **({"out of fold": f"{standing.out_of_fold.savings:,.0f}"} if standing.test else {}),
        "savings": f"{worth.savings:,.0f}",
        "95% interval": _interval(worth.savings_interval),
        "of best": _figure(worth.share_of_perfect, ".1%"),
        "ROC-AUC": _figure(worth.roc_auc, ".3f"),
        "avg precision": _figure(worth.average_precision, ".3f"),
        "calibration": f"{100 * worth.calibration_error:.1f}",
        "microseconds": f"{standing.microseconds:,.1f}",
    }


def _agreement(pair: "Agreement") -> dict[str, str]:
    return {
        "first": pair.first,
        "second": pair.second,
        "lead": f"{pair.savings_lead:+,.0f}",
        "95% interval": _interval(pair.savings_lead_interval),
        "alone right": f"{pair.only_first_right:,} : {pair.only_second_right:,}",
        "McNemar p": "<0.001" if pair.mcnemar_p < 0.001 else f"{pair.mcnemar_p:.3f}",
        "Q": _figure(pair.q_statistic, ".3f"),
    }


def _interval(bounds: tuple[float, float]) -> str:
    return "{:,.0f} to {:,.0f}".format(*bounds)


def _figure(value: float | None, style: str) -> str:
    return "n/a" if value is None else format(value, style)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        typer.echo(textwrap.fill(line, 116, break_on_hyphens=False))
