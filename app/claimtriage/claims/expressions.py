"""Safe expressions over a claim's fields, evaluated by simpleeval.

Text is compared whatever its case, a date is a number of days, and what cannot be worked out is unknown.
"""

import ast
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from simpleeval import DEFAULT_OPERATORS, EvalWithCompoundTypes

from claimtriage.claims.values import DAY, Column, Kind, Value, as_text, fold
from claimtriage.errors import did_you_mean

MAX_LENGTH = 2_000
MAX_DEPTH = 40
_TRUTHS = {"true": True, "false": False}  # a Boolean column is a category, and any text would count as true


@dataclass(frozen=True)
class WatchList:
    """Folded values. simpleeval would look through a bare set, value by value, each time that it is named."""

    values: frozenset[str]


def _same(one: Any, other: Any) -> bool:
    """The category "12" is the number 12, as it is in a claim."""
    return one == other if isinstance(one, str) == isinstance(other, str) else as_text(one) == as_text(other)


def _among(value: Any, choices: Any) -> bool:
    if isinstance(choices, WatchList):
        return as_text(value) in choices.values
    return value in choices if isinstance(choices, str) else any(_same(value, choice) for choice in choices)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "floor": lambda number: float(math.floor(number)),
    "log": math.log,
    "sqrt": math.sqrt,
    "blank": lambda value: value is None,
    "number": lambda text: float(re.findall(r"\d[\d,]*(?:\.\d+)?", text)[0].replace(",", "")),
    "position": lambda value, *choices: [_same(value, choice) for choice in choices].index(True) + 1.0,
}
_OPERATORS = DEFAULT_OPERATORS | {
    ast.Add: lambda a, b: +a + +b,  # the signs refuse text and lists, which could grow
    ast.Mult: lambda a, b: +a * +b,
    ast.Mod: math.fmod,
    ast.Pow: math.pow,
    ast.Eq: _same,
    ast.NotEq: lambda a, b: not _same(a, b),
    ast.In: _among,
    ast.NotIn: lambda a, b: not _among(a, b),
}
_ALLOWED = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.Tuple, ast.List, ast.IfExp, ast.BoolOp, ast.boolop),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.USub, ast.UAdd, ast.Not),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)


@dataclass(frozen=True)
class Expression:
    text: str
    columns: tuple[str, ...]
    dates: tuple[str, ...]

    @classmethod
    def of(cls, source: str | ast.expr, columns: Mapping[str, Column]) -> Self:
        """A ValueError gives the cause of a refusal. Only typed text has a limit: a part grows when written out."""
        if isinstance(source, str) and len(source) > MAX_LENGTH:
            raise ValueError(f"an expression may have at most {MAX_LENGTH:,} characters")
        text = source if isinstance(source, str) else ast.unparse(source)
        used = _parse(text)[1]
        if unknown := [name for name in used if name not in columns]:
            raise ValueError(f"there is no stored column {unknown[0]!r}{did_you_mean(unknown[0], columns)}")
        return cls(text, used, tuple(name for name in used if columns[name].kind is Kind.DATE))

    @cached_property
    def _tree(self) -> ast.expr:
        return _parse(self.text)[0]

    def evaluate(self, claims: Sequence[Mapping[str, Value]]) -> list[float | None]:
        evaluator = EvalWithCompoundTypes(_OPERATORS, dict(FUNCTIONS))
        results: list[float | None] = []
        for claim in claims:
            try:
                result = self._result(evaluator, claim)
            except (TypeError, ValueError, ArithmeticError, IndexError):
                result = math.nan
            results.append(result if math.isfinite(result) else None)
        return results

    def check(self, example: Mapping[str, Value]) -> None:
        """Refuse an expression that mixes up text and numbers, rather than let it be unknown on every claim."""
        if all(example.get(name) is not None for name in self.columns):
            try:
                self._result(EvalWithCompoundTypes(_OPERATORS, dict(FUNCTIONS)), example)
            except TypeError as error:
                raise ValueError(f"it must work out to a number or a truth value ({error})") from None
            except (ValueError, ArithmeticError, IndexError):
                return

    def _result(self, evaluator: EvalWithCompoundTypes, claim: Mapping[str, Value]) -> float:
        names: dict[str, Value] = {}
        for name in self.columns:
            value = claim.get(name)
            if isinstance(value, str):
                names[name] = _TRUTHS.get(text := fold(value), text)
            else:
                names[name] = value / DAY if value and name in self.dates else value
        evaluator.names = names
        return 0.0 + evaluator.eval(self.text, self._tree)


def _parse(text: str) -> tuple[ast.expr, tuple[str, ...]]:
    used: dict[str, None] = {}
    try:
        return _checked(ast.parse(f"({text}\n)", mode="eval").body, used, depth=0), tuple(used)
    except (SyntaxError, RecursionError, MemoryError, OverflowError) as error:
        raise ValueError(f"it is not an expression: {getattr(error, 'msg', 'too large')}") from None


def _checked(node: Any, used: dict[str, None], depth: int) -> Any:
    """The node with `field("a name")` as a name, its text folded and its numbers as floats, which cannot grow."""
    if depth > MAX_DEPTH:
        raise ValueError(f"an expression may be nested at most {MAX_DEPTH} deep")
    match node:
        case ast.Call(ast.Name("field"), [ast.Constant(str(name))], []) | ast.Name(name):
            used[name] = None
            return ast.Name(name)
        case ast.Constant(str(text)):
            return ast.Constant(fold(text))
        case ast.Constant(bool()):
            return node
        case ast.Constant(int(number) | float(number)):
            return ast.Constant(float(number))
        case ast.Call(ast.Name(name) as function, arguments, []):
            if name not in FUNCTIONS:
                raise ValueError(f"there is no function {name!r}{did_you_mean(name, FUNCTIONS)}")
            return ast.Call(function, [_checked(argument, used, depth + 1) for argument in arguments], [])
    if not isinstance(node, _ALLOWED) or isinstance(node, ast.Call | ast.Constant):
        raise ValueError(f"{ast.unparse(node) or type(node).__name__} is not allowed in an expression")
    for name, child in ast.iter_fields(node):
        if isinstance(child, list):
            setattr(node, name, [_checked(item, used, depth + 1) for item in child])
        else:
            setattr(node, name, _checked(child, used, depth + 1))
    return node
