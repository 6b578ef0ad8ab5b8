"""The spec's [formats] table: what a file cannot say about itself."""

from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

CHOICES = {"encoding": '"cp1252" or "utf-16"', "dates": '"day-first" or "month-first"', "decimal": '"." or ","'}


class Formats(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    encoding: str = "utf-8-sig"
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal[".", ","] | None = None

    def how_to_set(self, key: str) -> str:
        return f"set {key} = {CHOICES[key]} under [formats] in the spec"


class FormatOptions(Formats):
    """The same choices on the command line: before there is a spec, or for a file that differs from training's."""

    @classmethod
    def over(cls, formats: Formats, options: Mapping[str, str]) -> Self:
        return cls.model_validate(formats.model_dump() | dict(options))

    def how_to_set(self, key: str) -> str:
        return f"pass --{key} {CHOICES[key]}"
