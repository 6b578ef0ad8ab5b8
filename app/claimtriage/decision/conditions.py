"""A rule's condition: tests joined by `and`, `or` and `not`, in which an unknown test spoils only itself."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from claimtriage.claims import notation
from claimtriage.claims.expressions import Expression, WatchList
from claimtriage.claims.values import DAY, Column, Kind, Value
from claimtriage.errors import did_you_mean

NO, UNKNOWN, YES = -1, 0, 1  # so that `and` is the least, `or` the greatest, and `not` the negative
Values = Mapping[str, Sequence[Any]]  # by name, one for each claim
Answers = Callable[[Values, int], list[int]]

_LIST = re.compile(r"\bin\s+([^\W\d]\w*+)(?!\s*\()")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_STAND_INS: dict[Kind, Value] = {Kind.NUMBER: 1.0, Kind.DATE: float(DAY), Kind.CATEGORY: "text"}


class Condition:
    def __init__(
        self,
        text: str,
        columns: Mapping[str, Column],
        lists: Mapping[str, WatchList],
        example: Mapping[str, Value],
    ) -> None:
        """A ValueError gives the cause of a refusal. `example` shows up tests that mix text and numbers."""
        if bare := _DATE.search(_QUOTED.sub("", text)):
            raise ValueError(f'put the date in quotes: "{bare[0]}"')
        self._names = {name: Column(name, Kind.NUMBER) for name in lists} | dict(columns)
        self._lists, self._example = lists, example
        if missing := [name for name in _LIST.findall(_QUOTED.sub('""', text)) if name not in self._names]:
            raise ValueError(f"there is no watch list {missing[0]!r}{did_you_mean(missing[0], lists)}")
        used = Expression.of(text, self._names).columns
        if both := [name for name in used if name in lists and name in columns]:
            raise ValueError(f"{both[0]!r} is both a list and a column; rename the list")
        self.columns = [name for name in used if name not in lists]
        self._answers = self._join(ast.parse(f"({text}\n)", mode="eval").body)

    def holds(self, values: Values, count: int) -> list[bool]:
        return [answer == YES for answer in self._answers(values, count)]

    def _join(self, node: ast.expr) -> Answers:
        match node:
            case ast.BoolOp(operator, operands):
                pick, parts = min if isinstance(operator, ast.And) else max, list(map(self._join, operands))
                return lambda *claims: list(map(pick, zip(*(part(*claims) for part in parts), strict=True)))
            case ast.UnaryOp(ast.Not(), operand):
                part = self._join(operand)
                return lambda *claims: [-answer for answer in part(*claims)]
        test = Expression.of(node, self._names)
        lists: dict[str, Any] = {name: self._lists[name] for name in test.columns if name in self._lists}
        if misused := [name for name in lists if name not in _searched(node)]:
            raise ValueError(f"{misused[0]!r} is a list, so write: COLUMN in {misused[0]}")
        if test.dates:
            with_days = _Days(only_dates=test.dates == test.columns).visit(node)
            test = Expression.of(with_days, self._names)
        example = {name: self._example.get(name) or _STAND_INS[self._names[name].kind] for name in test.columns}
        try:
            test.check(example | lists)
        except ValueError:
            raise ValueError(f"`{test.text}` mixes up text and numbers, or is not a yes or a no") from None
        return partial(_answer, test, lists)


def _answer(test: Expression, lists: Mapping[str, Any], values: Values, count: int) -> list[int]:
    """Claims that agree in what a test reads are tested once."""
    names = [name for name in test.columns if name not in lists]
    rows = list(zip(*(values[name] for name in names), strict=True)) or [()] * count
    distinct = dict.fromkeys(rows)
    results = test.evaluate([dict(zip(names, row, strict=True), **lists) for row in distinct])
    answers = {row: UNKNOWN if r is None else YES if r else NO for row, r in zip(distinct, results, strict=True)}
    return [answers[row] for row in rows]


def _searched(test: ast.expr) -> set[str]:
    """The names that follow `in`."""
    comparisons = (node for node in ast.walk(test) if isinstance(node, ast.Compare))
    return {ast.unparse(node.comparators[-1]) for node in comparisons if isinstance(node.ops[-1], ast.In | ast.NotIn)}


class _Days(ast.NodeTransformer):
    """Turns "2025-03-01" into the number of days that a date column is read as."""

    def __init__(self, only_dates: bool) -> None:
        self._only_dates = only_dates

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node if ast.unparse(node.func) == "field" else self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        if not isinstance(node.value, str) or not (self._only_dates or _DATE.match(node.value)):
            return node
        if not _DATE.match(node.value) or (seconds := notation.parse_iso(node.value)) is None:
            raise ValueError(f"{node.value!r} is not a date written as YYYY-MM-DD")
        return ast.Constant(seconds / DAY)
