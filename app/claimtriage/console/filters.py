"""How templates write numbers and times. Each filter shows None as a dash."""

from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from functools import wraps
from typing import Any

FILTERS: dict[str, Callable[..., str]] = {}


def _filter(write: Callable[..., str]) -> Callable[..., str]:
    @wraps(write)
    def or_dash(value: Any, *options: Any, **named: Any) -> str:
        return "\N{EN DASH}" if value is None else write(value, *options, **named)

    FILTERS[write.__name__] = or_dash
    return or_dash


@_filter
def number(value: float, places: int = 0) -> str:
    return f"{value:z,.{places}f}".replace("-", "\N{MINUS SIGN}")


FILTERS["money"] = number  # a deployment does not know its currency


@_filter
def percent(share: float, places: int | None = None) -> str:
    """Rounding never makes a chance look like a certainty."""
    if places is None:
        if 0 < share < 0.001 or 0.99 < share < 1:
            return "<0.1%" if share < 0.5 else ">99%"
        places = int(0 < abs(share) < 0.0995)
    return f"{number(share * 100, places)}%"


@_filter
def age(since: datetime | timedelta | str) -> str:
    """A span, or how far a time is from now, in either direction."""
    span = since if isinstance(since, timedelta) else datetime.now(UTC) - _time(since)
    minutes = int(abs(span.total_seconds()) // 60)
    if minutes < 60:
        return f"{max(minutes, 1)} min"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60):,} days"


@_filter
def day(value: date | str) -> str:
    when = _time(value) if isinstance(value, str) else value
    return f"{when.day} {when:%b %Y}"


@_filter
def moment(value: datetime | str) -> str:
    return f"{day(_time(value))}, {_time(value):%H:%M} UTC"


@_filter
def sentence(text: str) -> str:
    """A message or a reason, with a capital and a full stop."""
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?", "!")))


def _time(value: datetime | str) -> datetime:
    when = datetime.fromisoformat(value) if isinstance(value, str) else value
    return when.astimezone(UTC) if when.tzinfo else when.replace(tzinfo=UTC)
