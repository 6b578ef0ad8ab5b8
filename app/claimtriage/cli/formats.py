"""The options that say how a file is spelled."""

from typing import Annotated, Literal

import typer

Dates = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="How to read 01/02/2024.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
Encoding = Annotated[str | None, typer.Option(help="A CSV file's encoding, such as cp1252.")]


def given(**options: str | None) -> dict[str, str]:
    return {key: value for key, value in options.items() if value}
