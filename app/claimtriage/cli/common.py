"""What the commands share: the deployment, and the ways of printing."""

import getpass
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic_core import to_json

if TYPE_CHECKING:
    from claimtriage.service.deployment import Deployment
    from claimtriage.store.database import Database

File = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Parquet or Excel table of claims.")]
SpecFile = Annotated[Path, typer.Option("--spec", help="The TOML file that says what the table's columns mean.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


@contextmanager
def deployment() -> Iterator["Deployment"]:
    from claimtriage.service.deployment import Deployment
    from claimtriage.settings import Settings

    opened = Deployment(Settings())
    with closing(opened.database):
        yield opened


@contextmanager
def database() -> Iterator["Database"]:
    """For a command that needs no model, and so starts sooner."""
    from claimtriage.settings import Settings
    from claimtriage.store.database import Database

    with closing(Database(Settings().database_url)) as opened:
        yield opened


def author() -> str:
    try:
        return f"cli:{getpass.getuser()}"
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "cli:unknown"


def confirmed(question: str) -> bool:
    """False where nobody is there to ask."""
    return sys.stdin.isatty() and typer.confirm(question, err=True)


def note(text: str) -> None:
    typer.echo(text, err=True)


def progress() -> Callable[[str], None]:
    started = time.monotonic()
    return lambda step: note(f"[{time.monotonic() - started:3.0f} s] {step}")


def print_json(value: Any) -> None:
    typer.echo(to_json(value, indent=2, inf_nan_mode="null"))


def print_table(rows: Sequence[Mapping[str, Any]], as_json: bool = False, empty: str = "") -> None:
    if as_json:
        print_json(rows)
    elif not rows:
        note(empty)
    else:
        from rich.console import Console
        from rich.table import Table

        table = Table(*rows[0], box=None, pad_edge=False)
        for row in rows:
            table.add_row(*map(_cell, row.values()))
        Console(markup=False, emoji=False, highlight=False, width=250).print(table)


def _cell(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return "yes" if value else ""
    return value.strftime("%Y-%m-%d %H:%M UTC") if hasattr(value, "strftime") else str(value)
