"""Every route but scoring."""

from claimtriage.api.routes import accountability, cases, claims, health, models, policy, reports, trying, webhooks

ROUTERS = [
    module.router for module in (trying, claims, cases, health, reports, models, policy, webhooks, accountability)
]
