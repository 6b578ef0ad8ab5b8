"""claimtriage reporting"""

import typer

app = typer.Typer()
