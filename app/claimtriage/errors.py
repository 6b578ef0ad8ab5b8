"""Every refusal that a user can meet. HTTP shows one as a problem document, the command line as a short message."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any


class TriageError(Exception):
    status = 500

    def __init__(self, detail: str, fields: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.fields = dict(fields or {})


class MalformedError(TriageError):
    status = 400


class UnauthorizedError(TriageError):
    status = 401


class ForbiddenError(TriageError):
    status = 403


class NotFoundError(TriageError):
    status = 404


class StalledError(TriageError):
    status = 408


class ConflictError(TriageError):
    """Someone else was first, or what is asked for no longer fits what is stored."""

    status = 409


class ErasedError(TriageError):
    status = 410


class TooLargeError(TriageError):
    status = 413


class InputError(TriageError):
    """A claim, table, spec or argument that its sender has to correct."""

    status = 422

    @classmethod
    def of(cls, fields: Mapping[str, str]) -> "InputError":
        return cls("; ".join(f"{field}: {cause}" for field, cause in fields.items()), fields)

    @classmethod
    def invalid(cls, faults: Sequence[Mapping[str, Any]]) -> "InputError":
        """From pydantic's `errors()`. A list's item goes by the name of its list."""
        fields: dict[str, str] = {}
        for fault in faults[:20]:
            field = next((part for part in reversed(fault["loc"]) if isinstance(part, str)), "body")
            fields[field] = fault["msg"].removeprefix("Value error, ")
        return cls.of(fields)


class UnavailableError(TriageError):
    """Nothing was acknowledged, and trying again is safe."""

    status = 503


class ModelError(UnavailableError):
    """There is no model to serve, or it cannot be trusted."""


class RemovedError(ModelError):
    """An admin has removed that version, so trying again is of no use."""

    status = 410


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A hint to end a message with."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(name.lower(), by_lower, n=1, cutoff=0)
    return f"; the nearest is {by_lower[nearest[0]]!r}" if nearest else ""
