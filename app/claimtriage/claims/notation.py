"""Numbers and dates as people write them. Each parser gives None for text that is not one."""

import re
from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = (datetime(1, 1, 1, tzinfo=UTC) - EPOCH).total_seconds()
_LATEST = (datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC) - EPOCH).total_seconds()
_EXCEL_EPOCH_DAYS = 25569
_LONGEST = 100  # characters; the patterns would be slow to refuse a page of text

# These patterns mean the same to Python and to Polars.
PLAIN_NUMBER = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
POINT_OR_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
# How spreadsheets and databases write a date that was never set, with or without a time.
ZERO_DATE = (
    r"(?i)^(?:(?:0?[01][-/.]00?|00?[-/.](?:0?1|jan))[-/.](?:19|00)?00|0000[-/.]00[-/.]00|1900[-/.]01[-/.]00)"
    r"(?:[t ][0-9:. ]+(?:am|z)?)?$"
)

_SYMBOL = r"(?:US|AU|CA|NZ|HK|[ACRS])?\$|[€£¥₹₩₽₺₪₦₱฿]"
# A fixed list, since any three letters would make a number of the id "CLM 1042".
_CODE = r"USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|INR|SEK|NOK|DKK|PLN|CZK|HUF|BRL|MXN|ZAR|SGD|HKD|AED|Rs\.?|kr\.?|zł|Kč"
_CODE += r"|S?Fr\.|Kr\.?|[Ee]ur(?:os?)?|usd|gbp|chf"
_CURRENCY = re.compile(rf"^([-+(]? ?)(?:{_SYMBOL}|(?:{_CODE}) ) *| *(?:{_SYMBOL}|{_CODE})(?=[-)]?$)")
_SIGNED = re.compile(r"(?P<sign>[-+(]?) *(?P<digits>[0-9.,][0-9.,' eE+-]*?) *(?P<percent>%?)(?P<close>[-)]?)")
_NO_CENTS = re.compile(r"([0-9][.,])--?")  # 12,- is twelve, though 12- is minus twelve
_is_nil = re.compile(rf"(?:{_SYMBOL}|{_CODE}) *-|- +(?:{_SYMBOL}|{_CODE})").fullmatch  # an accountant's zero
_TYPOGRAPHY = str.maketrans("\u00a0\u202f\u2009\u2212\u2013\u2019", "   --'")
_TYPOGRAPHY |= {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full-width forms


def _digits_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of three, or of two before the last as in India.
    grouped = rf"[1-9]\d{{0,2}}([{thousands}' ])(?:(?:\d{{3}}\2)*|(?:\d\d\2)+)\d{{3}}"
    return re.compile(rf"(?=[{decimal}]?\d)({grouped}|\d*)(?:[{decimal}](\d*))?(?:[eE]([+-]?\d{{1,3}}))?")


_WITH_POINT = _digits_pattern(".", ",")
_WITH_COMMA = _digits_pattern(",", ".")


def parse_number(text: str, decimal_comma: bool) -> float | None:
    """Strictly in one convention, so that trying both shows which of them a text allows."""
    if len(text) > _LONGEST:
        return None
    text = text if text.isascii() else text.translate(_TYPOGRAPHY)
    if _is_nil(text):
        return 0.0
    text = _NO_CENTS.sub(r"\g<1>00", text) if "-" in text else text
    signed = _SIGNED.fullmatch(text) or _SIGNED.fullmatch(_CURRENCY.sub(lambda found: found[1] or "", text, count=1))
    if not signed:
        return None
    signs = signed["sign"] + signed["close"]
    digits = (_WITH_COMMA if decimal_comma else _WITH_POINT).fullmatch(signed["digits"])
    if not digits or signs not in ("", "+", "-", "()"):
        return None
    whole, separator, fraction, exponent = digits.groups("")
    power = int(exponent or 0) - (2 if signed["percent"] else 0)
    number = float(f"{whole.replace(separator, '')}.{fraction}e{power}")
    return -number if signs in ("-", "()") else number


# Spelled out, since the calendar module's names follow the locale.
_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_DATE = re.compile(
    r"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\ +)?
    (?: (?P<year>\d{4})[-/.]\ ?(?P<month>\d\d?|[a-z]{3,9})(?:[-/.]\ ?(?P<day>\d\d?)\.?)?
      | (?P<first>\d\d?)(?P<mark>[-/.])\ ?(?P<second>\d\d?)(?P=mark)\ ?(?P<year_last>\d{4}|\d\d)
      | (?: (?P<day_before>\d\d?)(?:st|nd|rd|th)?[-/.\ ]*(?P<name_after>[a-z]{3,9})[-/.,\ ]*
          | (?P<name_before>[a-z]{3,9})[-/.\ ]+(?:(?P<day_after>\d\d?)(?:st|nd|rd|th)?[-/,\ ]+|(?=\d{4}))
        )(?P<year_named>\d{4}|\d\d)
    )
    (?: (?:[t:]|,?\ +(?:at\ )?)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d)(?:[.,](?P<fraction>\d+))?)?
        \ *(?:(?P<half>[ap])\.?m\.?)?\ *(?:z|utc|gmt)?\ *(?P<offset>[+-]\d\d(?::?[0-5]\d)?)?
    )?""",
    re.VERBOSE | re.ASCII,
)


def parse_date(text: str, day_first: bool) -> float | None:
    """Seconds since 1970. `day_first` settles only a date that is all digits with the year last."""
    text = text if text.isascii() else text.translate(_TYPOGRAPHY)
    found = len(text) <= _LONGEST and _DATE.fullmatch(" ".join(text.lower().split()))
    if not found:
        return None
    year = found["year"] or found["year_last"] or found["year_named"]
    month = found["month"] or found["name_after"] or found["name_before"] or found["second" if day_first else "first"]
    day = found["day"] or found["day_before"] or found["day_after"] or found["first" if day_first else "second"] or "1"
    if len(year) == 2:
        year = ("20" if year < "40" else "19") + year
    hour = int(found["hour"] or 0)
    if found["half"]:
        if hour > 12:
            return None
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    clock = f"{hour:02}:{found['minute'] or '00'}:{found['seconds'] or '00'}.{found['fraction'] or 0}"
    return parse_iso(f"{year}-{_MONTHS.get(month, month):0>2}-{day:0>2}T{clock}{found['offset'] or ''}")


def parse_iso(text: str) -> float | None:
    try:
        return seconds_of(datetime.fromisoformat(text))
    except ValueError:
        return None


def date_of_number(number: float) -> float | None:
    """The ranges do not overlap, and leave out years, yyyymm and small period numbers."""
    if 10_000 <= number < 80_000:  # an Excel serial, 1927 to 2119; its fraction is good to a millisecond
        return round((number - _EXCEL_EPOCH_DAYS) * 86_400, 3)
    if 3e8 <= number < 4.2e9:  # epoch seconds, 1979 to 2103
        return round(number, 6)
    if 3e11 <= number < 4.2e12:  # epoch milliseconds
        return round(number / 1000, 6)
    if number.is_integer() and (19e6 <= number < 22e6 or 19e12 <= number < 22e12):  # yyyymmdd, then perhaps hhmmss
        digits = f"{number:.0f}"
        return parse_iso(f"{digits[:8]}T{digits[8:] or '00'}")
    return None


def seconds_of(moment: datetime) -> float:
    seconds = ((moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - EPOCH).total_seconds()
    # Databases write "never" as the calendar's first or last instant, which an offset or rounding can push off it.
    return min(max(seconds, _EARLIEST), _LATEST)


def iso_text(seconds: float) -> str:
    moment = EPOCH + timedelta(seconds=seconds)
    return moment.isoformat().replace("+00:00", "Z").removesuffix("T00:00:00Z")
