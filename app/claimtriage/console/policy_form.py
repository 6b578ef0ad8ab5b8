"""The policy as a form: what is typed in it, and the draft that this stands for."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, NamedTuple, Self

from claimtriage.claims.values import fold
from claimtriage.console.visitors import Fields
from claimtriage.decision.edits import SETTINGS, SHARES, in_words
from claimtriage.errors import InputError

LONG_LIST = 200  # a longer one stays out of the form, and is edited by what goes on and comes off it
NUMBERS = [name for name in SETTINGS if name != "observe"]


class RuleRow(NamedTuple):
    name: str = ""
    when: str = ""
    decision: str = "investigate"
    remove: str = ""


class ListRow(NamedTuple):
    name: str = ""
    values: str = ""  # one a line; for a long list, those to add
    dropped: str = ""
    long: str = ""
    remove: str = ""


@dataclass
class PolicyForm:
    version: str  # in force when the edit began
    start: int | None  # an earlier version that the form was filled from
    numbers: dict[str, str]
    observe: bool
    rules: list[RuleRow]
    lists: list[ListRow]

    @classmethod
    def showing(cls, policy: Mapping[str, Any], start: int | None) -> Self:
        lists = [
            ListRow(name, long="on") if len(values) > LONG_LIST else ListRow(name, "\n".join(values))
            for name, values in policy["lists"].items()
        ]
        numbers = {name: _written(name, policy[name]) for name in NUMBERS}
        rules = [RuleRow(**rule) for rule in policy["rules"]]
        return cls(policy["version"], start, numbers, policy["observe"], rules, lists)

    @classmethod
    def posted(cls, form: Fields) -> Self:
        """Rows that were left empty are dropped."""
        rules = [row for row in map(RuleRow._make, _rows(form, "rules", RuleRow._fields)) if row.name or row.when]
        lists = [row for row in map(ListRow._make, _rows(form, "lists", ListRow._fields)) if row.name or row.values]
        numbers = {name: form.get(name, "").strip() for name in NUMBERS}
        start = int(text) if (text := form.get("start", "")[:18]).isdecimal() else None
        return cls(form.get("version", ""), start, numbers, "observe" in form, rules, lists)

    def draft(self, base: Mapping[str, Any]) -> dict[str, Any]:
        """`base` is the policy that the form was filled from."""
        lists: dict[str, list[str]] = {}
        for at, row in enumerate(self.lists):
            if row.remove:
                continue
            if row.name in lists:
                raise InputError.of({f"lists.{at}.name": f"another list is named {row.name!r}"})
            values = [*(base["lists"].get(row.name, ()) if row.long else ()), *row.values.split("\n")]
            dropped = set(map(fold, row.dropped.split("\n")))
            lists[row.name] = [value for value in values if fold(value) not in dropped]
        rules = [{"name": r.name, "when": r.when, "decision": r.decision} for r in self.rules if not r.remove]
        numbers = {name: _read(name, text, base[name]) for name, text in self.numbers.items()}
        return {"version": self.version, **numbers, "observe": self.observe, "rules": rules, "lists": lists}

    def place(self, faults: Mapping[str, str]) -> dict[str, str]:
        """A draft's faults, by the names of the form's fields."""
        kept = enumerate(at for at, row in enumerate(self.rules) if not row.remove)
        fields = {f"rules.{at}.{part}": f"rules.{row}.{part}" for at, row in kept for part in RuleRow._fields}
        placed = {}
        for name, cause in faults.items():
            rows = [at for at, row in enumerate(self.lists) if name == f"lists.{row.name}" and not row.remove]
            if rows:
                placed[f"lists.{rows[0]}.{'name' if cause.startswith('the name') else 'values'}"] = cause
            elif name in SHARES:
                placed[name] = f"give a percentage {'from 0' if name == 'audit_share' else 'above 0 and up'} to 100"
            else:
                placed[fields.get(name, name)] = cause
        return placed


def _rows(form: Fields, kind: str, parts: tuple[str, ...]) -> list[list[str]]:
    places = takewhile(lambda at: f"{kind}.{at}.name" in form, count())
    return [[form.get(f"{kind}.{at}.{part}", "").strip() for part in parts] for at in places]


def _written(name: str, value: float | None) -> str:
    return "" if value is None else in_words(value * (100 if name in SHARES else 1)).replace(",", "")


def _read(name: str, text: str, before: float | None) -> object:
    """A number that was shown rounded, and left alone, keeps all its digits. Other text is left for the checks."""
    if text == _written(name, before):
        return before
    try:
        number = float(text)
    except ValueError:
        return text or None
    if name in SHARES:
        return round(number / 100, 12)
    return int(number) if name == "capacity" and number.is_integer() else number
