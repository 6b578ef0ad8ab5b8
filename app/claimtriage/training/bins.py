"""Values gathered into a few bins with names, none so small that it shows a single claim."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.values import Kind, show
from claimtriage.features.inputs import Input, spell

LEAST = 20  # claims in a bin
MOST = 12  # bins
CUTS = 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99  # closer at the ends, where fraud tends to be
OTHER, UNKNOWN = "all others", "unknown"
_WORDS = re.compile(r'".*"|\S+', re.DOTALL)

Namer = Callable[[list[float]], list[str]]


@dataclass(frozen=True)
class Bin:
    label: str
    rows: Flags


def unordered(codes: Floats, name: Namer) -> list[Bin]:
    """The commonest codes, and the rest pooled."""
    distinct, counts = np.unique(codes[~np.isnan(codes)], return_counts=True)
    common = [distinct[at].item() for at in np.argsort(-counts, kind="stable")[:MOST] if counts[at] >= LEAST]
    return _with_rest([Bin(label, codes == code) for code, label in zip(common, name(common), strict=True)], codes)


def ordered(values: Floats, name: Namer, most: int = MOST, cuts: Sequence[float] = CUTS) -> list[Bin]:
    """A bin for each of up to `most` values, else ranges between quantiles. A small one joins its neighbour."""
    spans = ranges(values, most, cuts)
    ends = sorted({end for span in spans for end in span})
    names, bins = dict(zip(ends, name(ends), strict=True)), []
    for low, high in spans:
        label = f"{names[low]} \N{EN DASH} {names[high]}"
        if names[low] == names[high]:
            label = names[low]
        elif len(spans) > 1 and (low == ends[0] or high == ends[-1]):  # an extreme is one claim's own value
            label = f"up to {names[high]}" if low == ends[0] else f"from {names[low]}"
        bins.append(Bin(label, (values >= low) & (values <= high)))
    return _with_rest(bins, values)


def of_numbers(kind: Kind, values: Floats, cuts: Sequence[float]) -> list[Bin]:
    """A column of numbers or dates. A date is named by its month alone, since it may be someone's birthday."""

    def name(ends: list[float]) -> list[str]:
        return [str(show(kind, end))[:7] for end in ends] if kind is Kind.DATE else numbers(ends)

    # A few numbers may be codes, and those have no neighbours to join.
    return unordered(values, name) if len(np.unique(values)) <= MOST else ordered(values, name, cuts=cuts)


def numbers(values: list[float]) -> list[str]:
    """Whole numbers have no separators, since 202401 may be a month or a code."""
    return [spell(value) if value % 1 or abs(value) >= 1e15 else f"{value:.0f}" for value in values]


def ranges(values: Floats, most: int = MOST, cuts: Sequence[float] = CUTS) -> list[tuple[float, float]]:
    """The lowest and the highest value of each ordered bin."""
    known = np.sort(values[~np.isnan(values)])
    if len(known) < LEAST:
        return []
    distinct, starts = np.unique(known), [0]
    tops = distinct if len(distinct) <= most else np.quantile(known, cuts, method="lower")
    for start in np.searchsorted(known, tops, side="right").tolist():
        if starts[-1] + LEAST <= start <= len(known) - LEAST:
            starts.append(start)
    return [(known[a].item(), known[b - 1].item()) for a, b in zip(starts, [*starts[1:], len(known)], strict=True)]


def of_input(source: Input, values: Floats) -> list[Bin]:
    return (unordered if source.levels else ordered)(values, lambda some: short_names(source, some))


def short_names(source: Input, values: list[float]) -> list[str]:
    """What an input says of each value, less the words that it says of them all."""
    if min(values, default=0) < 0:  # the sign may be a word, such as "before"
        return [spell(value) for value in values]
    phrases = [_WORDS.findall(source.words(value)) for value in values]
    start, end = _shared_start(phrases), _shared_start([phrase[::-1] for phrase in phrases])
    shortest = min(map(len, phrases), default=0)
    return [" ".join(phrase[start : len(phrase) - end] if start + end < shortest else phrase) for phrase in phrases]


def _shared_start(phrases: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*phrases, strict=False))))


def _with_rest(bins: list[Bin], values: Floats) -> list[Bin]:
    unknown = np.isnan(values)
    rest = ~np.any([np.zeros(len(values), bool), *(found.rows for found in bins)], axis=0)
    if unknown.sum() >= LEAST or (unknown == rest).all():
        others = [Bin(OTHER, rest & ~unknown), Bin(UNKNOWN, unknown)]
    else:
        others = [Bin(OTHER, rest)]
    return bins + [other for other in others if other.rows.any()]
