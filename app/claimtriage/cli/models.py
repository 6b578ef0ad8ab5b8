"""claimtriage models"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claimtriage.cli.common import AsJson, author, confirmed, deployment, note, print_json, print_table
from claimtriage.errors import InputError

if TYPE_CHECKING:
    from claimtriage.service.learning.shadows import ShadowResult
    from claimtriage.service.learning.versions import Switched

app = typer.Typer(help="List model versions, try them and choose the live one.", no_args_is_help=True)
LAST_VERSION = 2**31 - 1
Version = Annotated[int, typer.Argument(min=1, max=LAST_VERSION)]
JOB_NICENESS = 10


def _optional(text: str) -> Any:
    return typer.Argument(min=1, max=LAST_VERSION, help=text)


@app.command("list")
def list_versions(as_json: AsJson = False) -> None:
    """Show every version, and which one is live."""
    from claimtriage.service.learning import versions

    with deployment() as state:
        print_table(versions.list_versions(state), as_json, empty="There is no model yet.")


@app.command()
def promote(version: Version) -> None:
    """Make a version live on every worker, without a restart, unless it would refuse recent traffic."""
    from claimtriage.service.learning import versions

    with deployment() as state:
        _tell(versions.promote(state, version, author()))


@app.command()
def rollback(
    version: Annotated[int | None, _optional("By default the one that was live before.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Even if it would refuse claims, or miss a rule.")] = False,
) -> None:
    """Go back to an earlier live version. Run it again to go further back."""
    from claimtriage.service.learning import versions

    with deployment() as state:
        _tell(versions.roll_back(state, author(), version, force=force))


@app.command()
def shadow(
    version: Annotated[int | None, _optional("Left out, the latest shadow's result is shown.")] = None,
    stop: Annotated[bool, typer.Option("--stop", help="Stop the shadow, and show its result.")] = False,
    as_json: AsJson = False,
) -> None:
    """Have the running server score live traffic with a version too. Its scores decide nothing."""
    from claimtriage.service.learning import shadows

    if stop and version:
        raise InputError("--stop takes no version, as only one shadow runs at a time")
    with deployment() as state:
        if version:
            result = shadows.start_shadow(state, version, author())
        else:
            result = shadows.stop_shadow(state, author()) if stop else shadows.shadow_result(state)
    if as_json:
        print_json(result)
    else:
        typer.echo("\n".join(_shadow_lines(result)))


@app.command()
def remove(version: Version, yes: Annotated[bool, typer.Option("--yes", help="Without asking.")] = False) -> None:
    """Delete a version's files for good, as after an erasure. Its decisions stay, but can no longer be replayed."""
    from claimtriage.service.learning.removal import remove_version

    if not (yes or confirmed(f"Remove version {version} for good? Its decisions can then not be replayed.")):
        raise InputError("nothing was removed; add --yes to confirm")
    with deployment() as state:
        removed = remove_version(state, version, author())
    for warning in removed.warnings:
        note(f"warning: {warning}")
    note(f"Version {version} is removed.")


@app.command()
def history(as_json: AsJson = False) -> None:
    """Show who promoted, rolled back, shadowed or removed which version, and when."""
    from claimtriage.service.learning import versions

    with deployment() as state:
        print_table(versions.list_changes(state), as_json, empty="There is no model yet.")


@app.command()
def card(
    version: Annotated[int | None, _optional("By default the live one.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default model-card-VERSION.html.")] = None,
) -> None:
    """Write a version's model card, one self-contained HTML file, and print its path."""
    from claimtriage.service.learning.cards import write_card

    with deployment() as state:
        typer.echo(write_card(state, version, out))


@app.command(hidden=True)
def run_job(job: Version) -> None:
    """Do a retraining job that the server has started."""
    from logging.config import dictConfig

    from claimtriage.api.logs import CONFIG

    if hasattr(os, "nice"):
        os.nice(JOB_NICENESS)  # before any import starts a thread, as each thread has its own
    dictConfig(CONFIG)
    from claimtriage.service.learning import jobs

    with deployment() as state:
        jobs.run_job(state, job)


def _tell(switched: "Switched") -> None:
    for warning in switched.warnings:
        note(f"warning: {warning}")
    place = f"in place of version {switched.replaced}" if switched.replaced else "already"
    note(f"Version {switched.version} is live {place}.")


def _shadow_lines(result: "ShadowResult") -> Iterator[str]:
    state = "is shadowing" if result.running else "shadowed"
    yield f"Version {result.version} {state} version {result.live_version} from {result.started_at:%Y-%m-%d %H:%M} UTC."
    yield f"Claims     {result.scored:,} scored, {result.waiting:,} waiting, {result.skipped:,} skipped"
    if result.refused:
        fields = ", ".join(f"{name} in {count:,}" for name, count in result.refused_fields.items())
        yield f"Refusals   it would refuse {result.refused:,} more ({fields})"
    if result.agreement is None:
        if result.running:
            yield "A running server scores claims as they come; see the result with 'claimtriage models shadow'."
        return
    yield f"Agreement  {result.agreement:.1%} of decisions; mean probability gap {result.mean_probability_gap:.3f}"
    yield (
        f"Alerts     {result.alerts:,} against {result.live_alerts:,} live: "
        f"it would add {result.alerts_added:,} and drop {result.alerts_dropped:,}"
    )
    if not (savings := result.savings):
        yield "Savings    unknown until these claims have verdicts"
        return
    low, high = savings.gain_interval
    yield (
        f"Savings    {savings.shadow:z,.0f} against {savings.live:z,.0f} live, by {savings.verdicts:,} verdicts: "
        f"a gain of {savings.gain:z,.0f} (95% interval {low:z,.0f} to {high:z,.0f})"
    )
    if result.alerts_added and not savings.verdicts_on_added:
        yield "           None of the added alerts has been audited, so what they would save is left out."
