"""The spec's [formats] table: what a file cannot say about itself."""

import codecs
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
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


def encoding_of(path: Path, stated: str) -> str:
    """The stated one, unless the file is plainly Unicode, which cp1252 would read as other letters with no error."""
    codecs.lookup(stated)
    if not path.is_file():
        return stated  # a pipe can be read only once
    with path.open("rb") as file:
        head = file.read(1 << 24)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not head.startswith(codecs.BOM_UTF32_LE):
        return "utf-16"
    with suppress(UnicodeError):
        if b"\0" not in head and not codecs.getincrementaldecoder("utf-8")().decode(head).isascii():
            return "utf-8-sig"
    return stated
