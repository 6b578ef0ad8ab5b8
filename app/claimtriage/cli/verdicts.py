"""claimtriage verdicts"""

import typer

app = typer.Typer()
