"""claimtriage retraining"""

import typer

app = typer.Typer()
