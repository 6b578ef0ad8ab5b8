"""Every route but scoring."""

from claimtriage.api.routes import accountability, cases, claims, health, models, policy, reports, webhooks

ROUTERS = [module.router for module in (claims, cases, health, reports, models, policy, webhooks, accountability)]
