"""Whether a column's numbers have a decimal comma, or its dates the day first. True stands for either."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from claimtriage.claims import notation
from claimtriage.claims.formats import Formats
from claimtriage.claims.values import Column, Kind, quote
from claimtriage.errors import InputError

FEW = 0.05  # the share of a column that may be stray cells
_DOLLARS = r"^[-+(]? ?(?:US|AU|CA|NZ|HK|[ACS])?[$£].*,"  # not R$; and "$5.097" may be thousands of pesos
_KEYS = {Kind.NUMBER: "decimal", Kind.DATE: "dates"}
_CHOICES = {Kind.NUMBER: "a decimal point or a decimal comma", Kind.DATE: "the day or the month first"}


class Clues(NamedTuple):
    """What tells a column's spelling besides its own cells and the spec."""

    file: Callable[[Kind], bool | None] = lambda _: None  # how this file spells a kind, if that is news
    typical_amount: float | None = None  # in training, if this is the amount


class Evidence(NamedTuple):
    """How many cells read only one way (False or True), or both ways (None), and an example of each."""

    counts: dict[bool | None, int]
    examples: dict[bool | None, str]

    @property
    def shows(self) -> bool | None:
        fewer, more = sorted((self.counts[False], self.counts[True]))
        return self.counts[True] == more if more > fewer and fewer <= max(1, FEW * more) else None

    def may_be_a_slip(self, known: bool | None) -> bool:
        """Whether it goes against the `known` spelling on the word of only a few cells."""
        return (
            self.shows is not None and known == (not self.shows) and self.counts[self.shows] <= FEW * self.counts[None]
        )


def stated(formats: Formats, kind: Kind) -> bool | None:
    choice = getattr(formats, _KEYS[kind])
    return choice and choice in (",", "day-first")


def spelling_of(column: Column) -> bool | None:
    return column.decimal_comma if column.kind is Kind.NUMBER else column.day_first


def evidence(cells: pl.Series, kind: Kind) -> Evidence:
    if kind is Kind.NUMBER:
        telling = cells.filter(cells.str.contains("[.,]"))
        plain, doubtful = (telling.str.contains(f"^{p}$") for p in (notation.PLAIN_NUMBER, notation.POINT_OR_THOUSANDS))
        obvious = plain & ~doubtful
    else:
        telling = cells.filter(cells.str.contains(r"(?:^|\s)[0-9]{1,2}[-/.]\s?[0-9]{1,2}[-/.]"))
        telling = telling.str.replace(r"(?:[T:]|,?\s+)[0-9]{1,2}:.*", "")  # the time tells nothing
        obvious = pl.repeat(False, len(telling), eager=True)
    found = Evidence({False: int(obvious.sum()), True: 0, None: 0}, {})
    if found.counts[False]:
        found.examples[False] = telling.filter(obvious)[0]
    parse = notation.parse_number if kind is Kind.NUMBER else notation.parse_date
    for text, count in telling.filter(~obvious).to_frame("text").group_by("text", maintain_order=True).len().rows():
        usual, other = parse(text, False), parse(text, True)
        if usual != other:
            way = True if usual is None else False if other is None else None
            found.examples.setdefault(way, text)
            found.counts[way] += count
    return found


def spelling(cells: pl.Series, kind: Kind, formats: Formats, trained: Column | None, clues: Clues) -> bool | None:
    """None when nothing says and nothing needs it."""
    said = stated(formats, kind)
    known = spelling_of(trained) if said is None and trained else said
    if cells.dtype != pl.String:
        return known
    counts, examples = found = evidence(cells, kind)
    fix = formats.how_to_set(_KEYS[kind])

    if found.shows is not None:
        if not (trained and found.may_be_a_slip(known)):
            return found.shows
        # One slip must not turn a whole column round, against training.
        doubt = f"{quote(examples[found.shows])} is spelled otherwise than in training, so {quote(examples[None])}"
    elif counts[False] and counts[True]:
        if said is not None:
            return said
        both = f"{quote(examples[False])} and {quote(examples[True])}"
        raise InputError(f"column {cells.name!r} mixes {both}; write them one way, or {fix}")
    elif not counts[None] or (known is not None and not trained):
        return known
    elif kind is Kind.NUMBER and known is None and cells.str.contains(_DOLLARS).any():
        return False
    else:
        doubt = quote(examples[None])

    if (of_file := clues.file(kind)) is not None:
        return of_file
    if known is not None and found.shows is None and not _too_small(cells, known, clues.typical_amount):
        return known
    raise InputError(f"column {cells.name!r}: {doubt} could be read with {_CHOICES[kind]}; {fix}")


def _too_small(cells: pl.Series, decimal_comma: bool, typical: float | None) -> bool:
    """Whether amounts with three decimals would be nearer to those of training as thousands."""
    if not typical:
        return False
    marked = cells.filter(cells.str.contains("," if decimal_comma else ".", literal=True)).head(500)
    sizes = sorted(abs(number) for text in marked if (number := notation.parse_number(text, decimal_comma)))
    return bool(sizes) and sizes[len(sizes) // 2] * 1000**0.5 < typical
