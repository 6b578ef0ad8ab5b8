"""claimtriage accountability"""

import typer

app = typer.Typer()
