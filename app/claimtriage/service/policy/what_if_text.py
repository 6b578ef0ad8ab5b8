"""A what-if in words, for the command line and the console alike."""

from typing import NamedTuple

from claimtriage.decision.effects import Effect, Outcome
from claimtriage.service.policy.what_if import WhatIf

_BASES = {
    "cost": "worth their cost",
    "rule": "by a rule",
    "duplicate": "duplicates",
    "unfamiliar": "unfamiliar",
    "case": "with a case already",
}


class Figure(NamedTuple):
    name: str
    live: str
    draft: str
    change: str
    part: bool  # of the figure above it


def scope(tried: WhatIf) -> str:
    if not tried["decisions"]:
        return "There are no stored decisions in this period to try it on."
    first, last = tried["first_day"], tried["last_day"]
    period = f"on {first}" if first == last else f"from {first} to {last}"
    cut = f" The period was cut short to stay within {tried['cap']:,} decisions." if tried["capped"] else ""
    return f"Tried on {_counted(tried['decisions'], 'stored decision')} {period}.{cut}"


def figures(tried: WhatIf) -> list[Figure]:
    live, draft = _figures(tried, tried["live"]), _figures(tried, tried["draft"])
    rows = []
    for name, old in live.items():
        new, part, places = draft[name], name in _BASES.values(), int(name == "Alerts a day")
        if old or new or not part:
            change = f"{new - old:+,.{places}f}" if round(new - old, places) else ""
            rows.append(Figure(name, f"{old:z,.{places}f}", f"{new:z,.{places}f}", change, part))
    return rows


def rule_counts(tried: WhatIf) -> list[dict[str, str]]:
    live, draft = ({rule["name"]: rule for rule in side["rules"]} for side in (tried["live"], tried["draft"]))
    return [
        {
            "rule": name,
            "decided, live": f"{live[name]['decides']:,}" if name in live else "-",
            "decided, draft": f"{draft[name]['decides']:,}" if name in draft else "-",
            "matched, draft": f"{draft[name]['holds']:,}" if name in draft else "-",
        }
        for name in draft | live
    ]


def changed(tried: WhatIf) -> str:
    more, fewer = tried["changed"]["to_investigate"], tried["changed"]["to_auto_accept"]
    if not more + fewer:
        return "No decision would change."
    return f"{_counted(more + fewer, 'decision')} would change: {more:,} to investigate, {fewer:,} to auto-accept."


def outcome(ruled: Outcome) -> str:
    why = f"rule: {ruled['rule']}" if ruled["rule"] else ruled["basis"].replace("_", " ")
    return f"{ruled['decision'].replace('_', '-')} ({why})"


def caveats(tried: WhatIf) -> list[str]:
    notes = ["Both policies are valued at the draft's costs, as if every alert and audit were worked."]
    if any(side["alerts"] and not side["cases"] for side in (tried["live"], tried["draft"])):
        notes.append("Observe mode opens no case, so it saves nothing: its figures are what it would save.")
    if tried["verdicts"]:
        notes.append("Verdicts exist only for what was investigated, so they cannot show what a new alert would find.")
    if unlike := tried["unlike_record"]:
        notes.append(f"The live policy is tried afresh too, and differs from {_counted(unlike, 'stored decision')}.")
    return notes


def _figures(tried: WhatIf, side: Effect) -> dict[str, float]:
    by_basis: dict[str, int] = {str(basis): count for basis, count in side["by_basis"].items()}
    known = {
        f"Saving on {_counted(tried['verdicts'], 'claim')} with a verdict": side["verdict_saving"],
        f"Confirmed frauds caught, of {tried['frauds']:,}": side["frauds_caught"],
    }
    return {
        "Alerts": side["alerts"],
        **{name: by_basis.get(basis, 0) for basis, name in _BASES.items()},
        "Alerts a day": side["alerts_a_day"],
        "Alerts on the busiest day": side["busiest_day"],
        "Turned away for capacity": side["turned_away"],
        "Audits": side["audits"],
        "Cost of audits": side["audit_cost"],
        "Cases": side["cases"],
        "Estimated saving": side["estimated_saving"],
    } | (known if tried["verdicts"] else {})


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
