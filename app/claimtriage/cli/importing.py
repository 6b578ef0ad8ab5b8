"""claimtriage importing"""

import typer

app = typer.Typer()
