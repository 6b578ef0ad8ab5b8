"""Retrain from the database: register a challenger, and compare it with the live version."""

from pydantic.dataclasses import dataclass

from claimtriage.claims.spec import Spec
from claimtriage.service.deployment import Deployment
from claimtriage.training.assembly import Progress
from claimtriage.training.challenge import Challenge
from claimtriage.training.report import Summary


@dataclass(frozen=True)
class Retrained:
    version: int
    live_version: int
    promoted: bool
    refusal: str | None  # why a challenger that gained could not be promoted
    challenge: Challenge
    report: Summary


def retrain(
    deployment: Deployment, author: str, progress: Progress, *, promote: bool = False, spec: Spec | None = None
) -> Retrained:
    raise NotImplementedError
