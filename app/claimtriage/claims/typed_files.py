"""Small files that people type: the spec, a policy, a list."""

import re
import tomllib
from pathlib import Path
from typing import Any

from claimtriage.claims.formats import encoding_of
from claimtriage.claims.values import quote
from claimtriage.errors import InputError

MAX_BYTES = 16 * 1024 * 1024  # holds the largest policy
_LONG_KEY = re.compile(r"""^[ \t\[]*(?:(?:[\w-]+|"[^"\n]*"|'[^'\n]*')[ \t]*\.[ \t]*){20}""", re.MULTILINE)


def read_small_file(path: Path, encoding: str = "utf-8", advice: str = "save it as UTF-8") -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} may have at most {MAX_BYTES:,} bytes")
    try:
        text = content.decode(encoding_of(path, encoding))
        if "\0" in text:
            raise UnicodeError  # UTF-16 with no byte-order mark
    except (UnicodeError, LookupError):
        raise InputError(f"{path} is not {encoding.removesuffix('-sig')} text; {advice}") from None
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))


def read_toml(path: Path) -> dict[str, Any]:
    text = read_small_file(path)
    try:
        if _LONG_KEY.search(text):  # tomllib's memory grows with the square of a key's parts
            raise RecursionError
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
