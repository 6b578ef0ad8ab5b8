"""Where events are sent."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from typing_extensions import TypedDict

from claimtriage.api.routes.common import Admin, Deployed, sent, takes
from claimtriage.service.notifying import webhooks

router = APIRouter()


class Redelivery(TypedDict):
    queued: int


@router.post("/webhooks", status_code=201, openapi_extra=takes(webhooks.NewWebhook))
async def add_webhook(request: Request, reply: Response, deployment: Deployed, caller: Admin) -> webhooks.AddedWebhook:
    """Send signed events to a URL from now on. Only this reply shows the secret."""
    new = await sent(request, webhooks.NewWebhook)
    reply.headers["Cache-Control"] = "no-store"
    return await run_in_threadpool(webhooks.add_webhook, deployment.database, new, caller.name)


@router.get("/webhooks")
def list_webhooks(deployment: Deployed, _: Admin) -> list[webhooks.Webhook]:
    """Each webhook, with how many events have yet to reach it."""
    return webhooks.list_webhooks(deployment.database)


@router.delete("/webhooks/{webhook_id}", status_code=204)
def remove_webhook(webhook_id: int, deployment: Deployed, caller: Admin) -> None:
    """Stop sending to a webhook, and drop its undelivered events."""
    webhooks.remove_webhook(deployment.database, webhook_id, caller.name)


@router.post("/webhooks/{webhook_id}/test")
def test_webhook(webhook_id: int, deployment: Deployed, _: Admin) -> webhooks.Trial:
    """Send one `test` event now, and say whether it arrived."""
    return webhooks.send_test(deployment.database, webhook_id)


@router.get("/webhooks/{webhook_id}/failures")
def list_failures(
    webhook_id: int, deployment: Deployed, _: Admin, limit: Annotated[int, Query(ge=1, le=1_000)] = 50
) -> list[webhooks.Failure]:
    """Events whose last attempt failed, those that were given up first."""
    return webhooks.list_failures(deployment.database, webhook_id, limit)


@router.post("/webhooks/{webhook_id}/redeliver")
def redeliver(webhook_id: int, deployment: Deployed, _: Admin) -> Redelivery:
    """Try again now every event that was given up or is waiting for a retry."""
    return {"queued": webhooks.redeliver(deployment.database, webhook_id)}
