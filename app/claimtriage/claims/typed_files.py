"""Small files that people type: the spec, a policy, a list."""

import re
import tomllib
from pathlib import Path
from typing import Any

from claimtriage.claims.values import quote
from claimtriage.errors import InputError

MAX_CHARACTERS = 16_000_000  # holds the largest policy


def read_small_file(path: Path, encoding: str = "utf-8", advice: str = "save it as UTF-8") -> str:
    try:
        with path.open(encoding=encoding) as file:
            text = file.read(MAX_CHARACTERS + 1)
        if "\0" in text:
            raise UnicodeError
    except (UnicodeError, LookupError):
        raise InputError(f"{path} is not {encoding} text; {advice}") from None
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{path} may have at most {MAX_CHARACTERS:,} characters")
    return text.removeprefix("\ufeff")


def read_toml(path: Path) -> dict[str, Any]:
    text = read_small_file(path)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML: {error}{_hint(text, str(error))}") from None


def _hint(text: str, error: str) -> str:
    """What a word processor or a web page puts in cannot be seen in an editor."""
    if not (place := re.search(r"line (\d+), column (\d+)", error)):
        return ""
    line = text.split("\n")[int(place[1]) - 1]
    at = line[int(place[2]) - 1 :][:1]
    if at and at in "\u201c\u201d\u201e\u2018\u2019":
        return f'; use straight quotes (") in {quote(line)}'
    if at.isspace() and not at.isascii():
        return f"; retype the spaces in {quote(line)}, since one is not an ordinary space"
    return f", in {quote(line)}"
