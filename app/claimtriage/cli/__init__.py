"""The command line. Commands import what they need when they run, so that each starts quickly."""

import sys

import typer

from claimtriage.cli import (
    accountability,
    comparing,
    importing,
    keys,
    models,
    policy,
    reporting,
    retraining,
    serving,
    training,
    verdicts,
    webhooks,
)
from claimtriage.errors import TriageError

app = typer.Typer(
    help="Live insurance-claim triage.", no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for command in (serving.demo, training.init, training.train, training.score, training.evaluate, serving.serve):
    app.command()(command)
app.command()(comparing.compare)
for commands in (importing, retraining, reporting, accountability):
    app.add_typer(commands.app)
app.add_typer(keys.app, name="keys")
app.add_typer(models.app, name="models")
app.add_typer(policy.app, name="policy")
app.add_typer(verdicts.app, name="verdicts")
app.add_typer(webhooks.app, name="webhooks")


def main() -> None:
    try:
        app()
    except TriageError as error:
        cause = str(error.__cause__ or "").partition("\n")[0]
        sys.exit(f"error: {error}: {cause}" if cause else f"error: {error}")
    except OSError as error:
        if "libgomp" in str(error) or "libomp" in str(error):
            sys.exit("error: training needs OpenMP: 'apt-get install libgomp1', or on macOS 'brew install libomp'")
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
