"""What a policy may hold, applying someone's edit to one, and saying what an edit changed."""

import keyword
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from claimtriage.claims.expressions import MAX_LENGTH
from claimtriage.claims.schema import MAX_ID_LENGTH, is_id
from claimtriage.claims.values import as_text, fold, quote
from claimtriage.decision.policy import POLICY, Policy
from claimtriage.decision.rules import PROBABILITY, Decision
from claimtriage.errors import InputError, did_you_mean

MAX_RULES = 100
MAX_LISTS = 50
MAX_LISTED = 50_000  # in all lists together
MAX_FAULTS = 20
SETTINGS = "investigation", "average_claim", "recovery_rate", "audit_share", "observe", "capacity", "due_days"
SHARES = "recovery_rate", "audit_share"
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def _rule_name(name: str) -> str:
    # It goes into replies and spreadsheets, where another first character could start a formula.
    if not name[:1].isalnum() or not name.isprintable():
        raise ValueError("a name starts with a letter or a digit, and has no control characters")
    return name


def _list_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name):
        raise ValueError("the name must be a letter and then up to 59 letters, digits or underscores")
    if keyword.iskeyword(name) or name == PROBABILITY:
        raise ValueError(f"the name {name!r} already has a meaning in rules")
    return name


def _listed(values: Any) -> list[str]:
    """Without blanks, and without repeats in any spelling."""
    if not isinstance(values, list | tuple):
        raise ValueError(f"expected a list of values, got {quote(values)}")
    if len(values) > MAX_LISTED:
        raise ValueError(f"the lists may have at most {MAX_LISTED:,} values in all")
    distinct: dict[str, str] = {}
    for text in filter(None, map(as_text, values)):
        if not is_id(text) or _SURROGATE.search(text):
            raise ValueError(f"{quote(text)} has a control or broken character, or over {MAX_ID_LENGTH} characters")
        distinct.setdefault(fold(text), text)
    return list(distinct.values())


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, strict=True, str_strip_whitespace=True)


class WrittenRule(_Part):
    name: Annotated[str, Field(max_length=80), AfterValidator(_rule_name)]
    when: Annotated[str, Field(min_length=1, max_length=MAX_LENGTH, examples=["fraud_probability > 0.9"])]
    decision: Decision = "investigate"


class WrittenPolicy(_Part):
    investigation: Annotated[float, Field(gt=0, le=1e15, description="The cost of one investigation.")]
    average_claim: Annotated[float, Field(gt=0, le=1e15, description="Stands in for a blank or zero amount.")]
    recovery_rate: Annotated[float, Field(gt=0, le=1)] = Policy.recovery_rate
    audit_share: Annotated[float, Field(ge=0, le=1)] = Policy.audit_share
    observe: bool = Policy.observe
    capacity: Annotated[int | None, Field(ge=1, le=10**9, description="Investigations a day.")] = Policy.capacity
    due_days: Annotated[float, Field(gt=0, le=3650)] = Policy.due_days
    rules: Annotated[list[WrittenRule], Field(max_length=MAX_RULES)] = []
    lists: Annotated[
        dict[Annotated[str, AfterValidator(_list_name)], Annotated[list[str], BeforeValidator(_listed)]],
        Field(max_length=MAX_LISTS),
    ] = {}


def written(policy: Policy) -> dict[str, Any]:
    return POLICY.dump_python(policy, mode="json")


def patched(policy: Policy, patch: Mapping[str, Any]) -> dict[str, Any]:
    """As a JSON merge patch: what is not named stays, null takes a key or a list away, and `rules` is one value."""
    before = written(policy)
    after = before | dict(patch)
    if isinstance(lists := patch.get("lists"), dict):
        after["lists"] = {name: values for name, values in (before["lists"] | lists).items() if values is not None}
    return {key: value for key, value in after.items() if value is not None or key not in before}


def read_policy(draft: Mapping[str, Any]) -> Policy:
    """All checks but whether the live model's table can answer the rules."""
    if unknown := [key for key in draft if key not in WrittenPolicy.model_fields][:MAX_FAULTS]:
        raise InputError.of({_shown(key): _unknown(key, WrittenPolicy) for key in unknown})
    lists = draft.get("lists")
    if isinstance(lists, dict) and len(lists) > MAX_LISTS:
        raise InputError.of({"lists": f"there may be at most {MAX_LISTS} lists"})
    try:
        policy = POLICY.validate_python(WrittenPolicy.model_validate(draft).model_dump())
    except ValidationError as error:
        raise InputError.of(dict(map(_explain, error.errors()[:MAX_FAULTS]))) from None
    if sum(map(len, policy.lists.values())) > MAX_LISTED:
        raise InputError.of({"lists": f"the lists may have at most {MAX_LISTED:,} values in all"})
    names = [fold(rule.name) for rule in policy.rules]
    for at, rule in enumerate(policy.rules):
        if names[at] in names[:at]:
            raise InputError.of({f"rules.{at}.name": f"another rule is named {rule.name!r}"})
    return policy


def read_values(name: str, values: list[object]) -> list[str]:
    """Values as a list would hold them."""
    try:
        return _listed(values)
    except ValueError as error:
        raise InputError.of({f"lists.{_shown(name)}": str(error)}) from None


def differences(before: Policy, after: Policy) -> list[str]:
    """A phrase for each change. Lists' values are counted, not shown."""
    settings = ((name, getattr(before, name), getattr(after, name)) for name in SETTINGS)
    found = [_moved(name, old, new) for name, old, new in settings if old != new]
    had, has = ({rule.name: rule for rule in policy.rules} for policy in (before, after))
    for name in had | has:
        if had.get(name) != has.get(name):
            found.append(f"rule {name!r} {'added' if name not in had else 'changed' if name in has else 'removed'}")
    if [name for name in had if name in has] != [name for name in has if name in had]:
        found.append("rules reordered")
    for name in before.lists | after.lists:
        old, new = set(before.lists.get(name, ())), set(after.lists.get(name, ()))
        if name not in after.lists:
            found.append(f"list {name!r} removed")
        elif name not in before.lists:
            found.append(f"list {name!r} added, with {len(new):,} value{'s' * (len(new) != 1)}")
        elif old != new:
            found.append(f"list {name!r}: {len(new - old):,} added, {len(old - new):,} removed")
    return found


def in_words(setting: float | bool | None) -> str:
    if isinstance(setting, bool):
        return "on" if setting else "off"
    if setting is None:
        return "no limit"
    return f"{round(setting, 2) if setting >= 100 else setting:,.12g}"  # an average from training has many digits


def _moved(name: str, old: Any, new: Any) -> str:
    was, now = (f"{in_words(100 * value)}%" if name in SHARES else in_words(value) for value in (old, new))
    return f"{name.replace('_', ' ')} from {was} to {now}"


def _explain(fault: Mapping[str, Any]) -> tuple[str, str]:
    where = ".".join(_shown(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] == "extra_forbidden":
        return where, _unknown(fault["loc"][-1], WrittenRule)
    if fault["type"] in ("missing", "string_too_short") or fault["input"] is None:
        return where, "must be given"
    if fault["type"] == "model_type":
        return where, "a rule has a name, a condition under 'when', and a decision"
    return where, fault["msg"].removeprefix("Value error, ").replace("Input should", "must")


def _unknown(key: str, owner: type[BaseModel]) -> str:
    return f"unknown key{did_you_mean(key[:80], owner.model_fields)}"


def _shown(key: object) -> str:
    return quote(str(key)).strip('"')
