"""A chore of each worker."""

from claimtriage.service.deployment import Deployment


def score_shadow(deployment: Deployment) -> bool:
    return False
