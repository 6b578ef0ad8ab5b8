"""claimtriage webhooks"""

import typer

app = typer.Typer()
