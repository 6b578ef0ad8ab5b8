"""A chore of each worker."""

from claimtriage.service.deployment import Deployment


def deliver_webhooks(deployment: Deployment) -> bool:
    return False
