"""The command that learns from what the deployment has seen."""

from pathlib import Path
from typing import Annotated

import typer

from claimtriage.cli.common import AsJson, Scheduler, author, deployment, print_json, progress

app = typer.Typer()


@app.command()
def retrain(
    promote: Annotated[bool, typer.Option("--promote", help="Make it live if it beats the live version.")] = False,
    spec: Annotated[Path | None, typer.Option(help="A changed spec, instead of the live version's.")] = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Train a challenger on the stored claims and verdicts, and compare it with the live version."""
    from claimtriage.claims.spec import load_spec

    loaded = load_spec(spec) if spec else None
    from claimtriage.cli import wording
    from claimtriage.cluster import spread_over
    from claimtriage.service.learning import retraining

    with deployment() as state, spread_over(scheduler):
        retrained = retraining.retrain(state, author(), progress(), promote=promote, spec=loaded)
    if as_json:
        print_json(retrained)
    else:
        typer.echo(wording.retraining(retrained))
