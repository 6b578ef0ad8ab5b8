"""The policy: all that decides a claim besides the model. It is versioned, and changed without retraining."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from claimtriage.decision.costs import CostRule
from claimtriage.decision.rules import Rule


@dataclass(frozen=True)
class Policy(CostRule):
    audit_share: float = 0.0  # of the claims that would be auto-accepted
    observe: bool = False  # record decisions, but open no case and send no webhook
    capacity: int | None = None  # investigations a day
    due_days: float = 14.0  # from a case's opening until it is overdue
    rules: tuple[Rule, ...] = ()
    lists: dict[str, tuple[str, ...]] = field(default_factory=dict)  # watch lists, by the names that rules use


POLICY = TypeAdapter(Policy)
