"""A sample of claims as columns of numbers, and those columns in bins."""

import math
from array import array
from collections.abc import Iterable, Sequence

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim
from claimtriage.claims.values import Column, Kind, fold
from claimtriage.training import bins


class Sheet:
    """Categories are coded as they come, the same in every sample that one sheet reads. Unknown is NaN."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        self._codes: dict[str, int] = {}  # by spelling and by folded spelling
        self._texts: list[str] = []

    def read(self, claims: Iterable[Claim]) -> dict[str, Floats]:
        names, cells, codes = [column.name for column in self.columns], array("d"), self._codes
        for claim in claims:
            for value in map(claim.get, names):
                if isinstance(value, str):
                    cells.append(codes[value] if value in codes else self._code(value))
                else:
                    cells.append(math.nan if value is None else value)
        return dict(zip(names, np.array(cells).reshape(-1, len(names)).T, strict=True))

    def binned(self, kind: Kind, values: Floats, cuts: Sequence[float]) -> list[bins.Bin]:
        if kind is Kind.CATEGORY:
            return bins.unordered(values, lambda codes: [self._texts[int(code)] for code in codes])
        return bins.of_numbers(kind, values, cuts)

    def _code(self, text: str) -> int:
        code = self._codes[text] = self._codes.setdefault(fold(text), len(self._texts))
        if code == len(self._texts):
            self._texts.append(text)
        return code
