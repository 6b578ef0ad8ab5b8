"""A case's file, arranged for the page: what differs, which links matter, and where each claim sits on a timeline."""

import json
from datetime import UTC, datetime
from itertools import chain, pairwise, zip_longest
from typing import Any, NamedTuple

from claimtriage.claims.values import fold
from claimtriage.console.filters import day
from claimtriage.service.casework.case_file import CaseFile, Duplicate
from claimtriage.service.casework.timelines import LinkedClaim, Party

MOST_LINKS = 10
STEM, MARGIN = 44, 2.0  # the tallest claim's height in pixels, and the percent of the width on either side


class Compared(NamedTuple):
    name: str
    one: Any
    other: Any

    @property
    def differs(self) -> bool:
        return fold(str(self.one)) != fold(str(self.other))


class Stem(NamedTuple):
    claim: LinkedClaim | None  # None for the case's own
    place: float  # in percent of the width
    height: float


def arrange(file: CaseFile) -> dict[str, Any]:
    case, decisions, values = file["case"], file["decisions"], {f["name"]: f["value"] for f in file["fields"]}
    decided = [d for d in decisions if not case or d["decision_id"] == case["decision_id"]]
    return {
        "file": file,
        "case": case,
        "decision": decided[-1] if decided else None,
        "standing": file["verdicts"][-1] if file["verdicts"] else None,
        "usual": {field["name"]: field for field in file["fields"] if field["usual"] is not None},
        "duplicates": [(other, _side_by_side(file["claim_id"], values, other)) for other in file["duplicates"]],
        "timelines": [(party, _stems(file, party)) for party in file["parties"]],
        "links": _telling_links(file["parties"]),
        "changes": [
            (later, [row for row in _compare(later["claim"], earlier["claim"]) if row.differs])
            for earlier, later in pairwise(file["revisions"])
        ],
    }


def value(raw: Any) -> str:
    """A claim's value as it was sent."""
    if raw is None:
        return "\N{EN DASH}"
    return raw if isinstance(raw, str) else json.dumps(raw, ensure_ascii=False)


def when(time: str | float | None) -> str:
    """A claim's time: a date, or a period's number."""
    return day(time) if isinstance(time, str) else value(time)


def _compare(one: dict[str, Any], other: dict[str, Any]) -> list[Compared]:
    return [Compared(name, one.get(name), other.get(name)) for name in one | other]


def _side_by_side(claim_id: str, values: dict[str, Any], other: Duplicate) -> list[Compared]:
    """Without the ids, which head the columns."""
    ids = claim_id, other["claim_id"]
    return [row for row in _compare(values, other["claim"]) if (str(row.one), str(row.other)) != ids]


def _telling_links(parties: list[Party]) -> list[LinkedClaim]:
    """Some of each kind, so that a busy party's frauds crowd out no other. Other verdicts fill what room is left."""
    parties = sorted(parties, key=lambda party: party["more"])
    linked = {c["claim_id"]: c for party in parties for c in (*party["frauds"], *party["earlier"], *party["later"])}
    closest = sorted(linked.values(), key=lambda claim: -len(claim["shares"]))
    kinds = (
        [claim for claim in closest if claim["verdict"] == "fraud"],
        [claim for claim in closest if claim["case_status"] == "open"],
        [claim for claim in closest if len(claim["shares"]) > 1],
    )
    in_turn = [*filter(None, chain(*zip_longest(*kinds))), *(claim for claim in closest if claim["verdict"])]
    chosen = [*{claim["claim_id"]: claim for claim in in_turn}.values()][:MOST_LINKS]
    return sorted(chosen, key=lambda claim: [claim not in kind for kind in kinds])


def _stems(file: CaseFile, party: Party) -> list[Stem]:
    """Placed by time where that tells them apart, and else evenly, in their order."""
    claims: list[LinkedClaim | None] = [*party["earlier"][::-1], None, *party["later"]]
    known = [_seconds((claim or file)["time"]) for claim in claims]
    times = [time for time in known if time is not None]
    if len(times) < len(claims) or 2 * len(set(times)) <= len(times):
        times = [float(at) for at in range(len(claims))]
    amounts = [abs(amount) if isinstance(amount := (claim or file)["amount"], int | float) else 0 for claim in claims]
    first, span, largest = min(times), (max(times) - min(times)) or 1, max(amounts)
    return [
        Stem(
            claim,
            round(MARGIN + (time - first) / span * (100 - 2 * MARGIN), 2),
            round(amount / (largest or 1) * STEM, 1),
        )
        for claim, time, amount in zip(claims, times, amounts, strict=True)
    ]


def _seconds(time: str | float | None) -> float | None:
    return datetime.fromisoformat(time).replace(tzinfo=UTC).timestamp() if isinstance(time, str) else time
