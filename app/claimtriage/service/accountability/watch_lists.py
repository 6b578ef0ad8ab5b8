"""An erased party or claim in the stored policies: on a watch list, or written into a rule."""

import ast
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from claimtriage.claims.values import as_text, fold, fold_name

ERASED = "(erased)"
_TOKEN = re.compile(r"""field\(\s*(?:"[^"]*"|'[^']*')\s*\)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.]+""")

Stored = dict[str, Any]  # a policy, as JSON


class Identity(NamedTuple):
    columns: Collection[str]  # folded, like the values
    values: Collection[str]


class Cleared(NamedTuple):
    policies: dict[int, Stored]  # those that change, by version
    places: dict[int, list[str]]  # and the lists and rules in them that do


def clear_policies(policies: Mapping[int, Stored], identities: Sequence[Identity]) -> Cleared:
    """Member 12 is not provider 12, so lists and rules that are only about other columns are left alone."""
    reads = {rule["when"]: _names(rule["when"]) for policy in policies.values() for rule in policy.get("rules", ())}

    def erased_in(names: Collection[str]) -> list[Collection[str]]:
        return [values for columns, values in identities if not names or any(name in columns for name in names)]

    cleared = Cleared({}, {})
    for version, policy in policies.items():
        lists, rules, places = {}, [], []
        for name, values in policy.get("lists", {}).items():
            erased = erased_in({other for names in reads.values() if fold_name(name) in names for other in names})
            lists[name] = [value for value in values if not _among(value, erased)]
            if lists[name] != values:
                places.append(f"list {name}")
        for rule in policy.get("rules", ()):
            rules.append(rule | {"when": _without(rule["when"], erased_in(reads[rule["when"]]))})
            if rules[-1] != rule:
                places.append(f"rule {rule['name']}")
        if places:
            cleared.policies[version], cleared.places[version] = policy | {"lists": lists, "rules": rules}, places
    return cleared


def _among(value: object, erased: Sequence[Collection[str]]) -> bool:
    return any(fold(as_text(value) or "") in values for values in erased)


def _names(expression: str) -> set[str]:
    tokens = (token.removeprefix("field(").removesuffix(")").strip(" \"'") for token in _TOKEN.findall(expression))
    return set(map(fold_name, tokens))


def _without(expression: str, erased: Sequence[Collection[str]]) -> str:
    """Each constant that is an erased value becomes one that no claim has. A bound, as in `amount > 12`, is none."""

    def replaced(token: re.Match[str]) -> str:
        before, after = expression[: token.start()].rstrip(), expression[token.end() :].lstrip()
        with suppress(ValueError, SyntaxError):
            compared = re.search(r"(?:[=!]=|[,\[(])$", before) or after.startswith(("==", "!="))
            if _among(value := ast.literal_eval(token[0]), erased) and (compared or isinstance(value, str)):
                return f'"{ERASED}"'
        return token[0]

    return _TOKEN.sub(replaced, expression)
