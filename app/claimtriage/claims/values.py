"""One value of a claim, from JSON or from a cell. No Polars here: this runs for every field of every request."""

import json
import math
import re
import unicodedata
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import StrEnum

from claimtriage.claims import notation

Value = float | str | None
DAY = 86_400  # dates are read as seconds

# Lower case. They mean "no value" among numbers and dates only: "None" and "NA" are real categories.
MISSING_MARKERS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nat", "null", "(null)", "\\n", "none", "nil", "missing", "unknown"}
    | {"(blank)", "?", ".", "-", "--", "---", "\u2013", "\u2014", "not available", "not applicable"}
)
YES, NO = frozenset({"yes", "y", "true", "1"}), frozenset({"no", "n", "false", "0"})

_EXACT_INTEGERS = 2**53
_is_plain = re.compile(notation.PLAIN_NUMBER).fullmatch
_is_iso = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:|$)").match
_is_zero_date = re.compile(notation.ZERO_DATE).match
_whole_with_point = re.compile(r"(0|-?[1-9][0-9]*)\.0+").fullmatch
is_pattern = re.compile(r"\*|\^.*\$", re.DOTALL).fullmatch  # of a column's name, to Polars
_NAME_GAPS = re.compile(r"[\s_-]+")


class Kind(StrEnum):
    NUMBER = "number"
    DATE = "date"
    CATEGORY = "category"


@dataclass(frozen=True)
class Column:
    """A column's kind, and how the training table spelled it."""

    name: str
    kind: Kind
    decimal_comma: bool = False
    day_first: bool | None = None
    flag: tuple[Value, Value] | None = None  # in a column of nothing but no and yes, the table's own two values

    def read(self, raw: object) -> Value:
        """A float, seconds since 1970 UTC, or text; None for no value. A ValueError gives the cause of a refusal."""
        if self.kind is Kind.CATEGORY:
            text = as_text(raw)
            return (self._as_flag(text) or text) if self.flag else text
        if (type(raw) is float or type(raw) is int) and self.kind is Kind.NUMBER and -1e308 < raw < 1e308:
            return float(raw)
        if isinstance(raw, str):
            raw = raw.strip()
            if raw.lower() in MISSING_MARKERS:
                return None
        elif raw is None:
            return None
        value = self._number(raw) if self.kind is Kind.NUMBER else self._date(raw)
        if value is not None:
            return value
        if self.kind is Kind.DATE and isinstance(raw, str) and _is_zero_date(raw):
            return None
        if isinstance(raw, (str, bool)) and (answer := self._as_flag(as_text(raw))) is not None:
            return answer
        raise ValueError(f"expected a {self.kind}, got {quote(raw)}")

    def _as_flag(self, text: str | None) -> Value:
        word = fold(text or "")
        return self.flag[word in YES] if self.flag and (word in YES or word in NO) else None

    def _number(self, raw: object) -> float | None:
        if isinstance(raw, str):
            if not self.decimal_comma:
                number = float(raw) if _is_plain(raw) else notation.parse_number(raw, False)
            # The column's convention comes first, so 1.234 is over a thousand; 1.5 can only be a plain number.
            elif (number := notation.parse_number(raw, True)) is None and _is_plain(raw):
                number = float(raw)
        elif isinstance(raw, (int, float, Decimal)) and not isinstance(raw, bool):
            try:
                number = float(raw)
            except OverflowError:
                return None
        else:
            return None
        return number if number is not None and math.isfinite(number) else None

    def _date(self, raw: object) -> float | None:
        if isinstance(raw, str):
            if _is_iso(raw) and (seconds := notation.parse_iso(raw)) is not None:
                return seconds
            if not _is_plain(raw.replace(",", ".")):
                return self._written_date(raw)
        elif isinstance(raw, date):
            return notation.seconds_of(raw if isinstance(raw, datetime) else datetime.combine(raw, time()))
        number = self._number(raw)
        return None if number is None else notation.date_of_number(number)

    def _written_date(self, text: str) -> float | None:
        if self.day_first is not None:
            return notation.parse_date(text, self.day_first)
        readings = {notation.parse_date(text, day_first) for day_first in (True, False)} - {None}
        if len(readings) > 1:
            raise ValueError(f"{quote(text)} could be day-first or month-first; write it as YYYY-MM-DD")
        return next(iter(readings), None)


def as_text(raw: object) -> str | None:
    """A category or an id: 7 and 7.0 are "7", and "007" stays."""
    if isinstance(raw, str):
        return raw.strip() or None
    if raw is None:
        return None
    if isinstance(raw, bool):
        return "true" if raw else "false"
    if isinstance(raw, int) and raw.bit_length() <= 1024:  # beyond that, a spelling of infinity
        return str(raw)
    if isinstance(raw, (float, Decimal)) and math.isfinite(raw):
        return str(int(raw) if raw == int(raw) else raw)
    if isinstance(raw, (date, time, timedelta)):
        return str(raw).removesuffix(" 00:00:00")
    raise ValueError(f"expected text or a finite number, got {quote(raw)}")


def fold(text: str) -> str:
    """The key under which categories match."""
    key = _caseless(text).strip()
    # A column of codes with a blank in it comes back from many tools as 12.0.
    return whole[1] if "." in key and (whole := _whole_with_point(key)) else key


def whatever_its_kind(value: Value) -> Value:
    """The key under which the code "12" is the number 12."""
    if not isinstance(value, str):
        return value
    return float(value) if len(value) < 16 and _is_plain(value) else fold(value)


def fold_name(name: str) -> str:
    """The key under which column names match."""
    return _NAME_GAPS.sub("", _caseless(name))


def show(kind: Kind, value: Value) -> int | float | str | None:
    """The JSON form of a value that was read; any column of that kind reads it back unchanged."""
    if value is None or isinstance(value, str):
        return value
    if kind is Kind.DATE:
        return notation.iso_text(value)
    return int(value) if value % 1 == 0 and abs(value) <= _EXACT_INTEGERS else value


def quote(raw: object) -> str:
    """A value as a message shows it: short, and safe to encode."""
    if isinstance(raw, (list, tuple, dict)):
        return "an object" if isinstance(raw, dict) else "a list"
    if isinstance(raw, int) and raw.bit_length() > 1024:
        return "one too large to hold"
    text = json.dumps(raw, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    return text if len(text) <= 40 else f"{text[:39]}…"


def _caseless(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
