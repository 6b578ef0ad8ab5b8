"""claimtriage keys"""

from typing import Annotated, Literal

import typer

from claimtriage.cli.common import AsJson, database, note, print_table

app = typer.Typer(help="Create, list and revoke API keys.", no_args_is_help=True)


@app.command()
def create(name: str, role: Annotated[Literal["scorer", "investigator", "admin"], typer.Option()]) -> None:
    """Print a new key. Only its hash is stored, so it cannot be shown again."""
    from claimtriage.service import access

    with database() as opened:
        typer.echo(access.create_key(opened, name, access.Role(role)))


@app.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """Show each key's name and role."""
    from claimtriage.service import access

    with database() as opened:
        print_table(access.list_keys(opened), as_json, empty="There are no keys yet.")


@app.command()
def revoke(name: str) -> None:
    """End a key at once, on every worker."""
    from claimtriage.service import access

    with database() as opened:
        access.revoke_key(opened, name)
    note(f"Revoked {name}.")
