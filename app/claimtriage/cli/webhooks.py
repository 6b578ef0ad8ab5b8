"""claimtriage webhooks"""

from enum import StrEnum
from typing import Annotated

import typer

from claimtriage.cli.common import AsJson, author, deployment, note, print_json, print_table
from claimtriage.errors import UnavailableError

app = typer.Typer(help="Send signed events to other systems.", no_args_is_help=True)
Id = Annotated[int, typer.Argument(metavar="ID", help="As 'webhooks list' shows it.")]


class Event(StrEnum):
    ALERT = "alert"
    VERDICT = "verdict"
    BEHAVIOUR_CHANGED = "behaviour_changed"


@app.command()
def add(
    url: str,
    events: Annotated[
        list[Event] | None, typer.Option("--event", help="Repeat it for several. By default, alert and verdict.")
    ] = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Allow plain http beyond this machine.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send events to a URL from now on. Prints the signing secret, which cannot be shown again."""
    from claimtriage.service.notifying import webhooks

    chosen = {"events": sorted({event.value for event in events})} if events else {}
    new = webhooks.NewWebhook.model_validate({"url": url, "allow_http": allow_http} | chosen)
    with deployment() as state:
        added = webhooks.add_webhook(state.database, new, author())
    if as_json:
        print_json(added)
    else:
        note(f"Webhook {added.id} gets {' and '.join(added.events)} events. Its secret is shown only now:")
        typer.echo(added.secret)


@app.command("list")
def list_webhooks(as_json: AsJson = False) -> None:
    """Show each webhook, with how many events have yet to reach it."""
    from claimtriage.service.notifying import webhooks

    with deployment() as state:
        found = webhooks.list_webhooks(state.database)
    rows = [one.model_dump() | ({} if as_json else {"events": ", ".join(one.events)}) for one in found]
    print_table(rows, as_json, empty="There are no webhooks.")


@app.command()
def remove(webhook_id: Id) -> None:
    """Stop sending to a webhook, and drop its undelivered events."""
    from claimtriage.service.notifying import webhooks

    with deployment() as state:
        dropped = webhooks.remove_webhook(state.database, webhook_id, author())
    note(f"Removed webhook {webhook_id}, with {dropped:,} undelivered event(s).")


@app.command()
def test(webhook_id: Id) -> None:
    """Send one test event now, from this machine."""
    from claimtriage.service.notifying import webhooks

    with deployment() as state:
        trial = webhooks.send_test(state.database, webhook_id)
    if trial.error:
        raise UnavailableError(f"webhook {webhook_id}: {trial.error}")
    note(f"Webhook {webhook_id} took the test event.")


@app.command()
def failures(
    webhook_id: Id, limit: Annotated[int, typer.Option(min=1, max=100_000)] = 50, as_json: AsJson = False
) -> None:
    """Show events whose last attempt failed. One with no next attempt was given up."""
    from claimtriage.service.notifying import webhooks

    with deployment() as state:
        found = webhooks.list_failures(state.database, webhook_id, limit)
    print_table([one.model_dump() for one in found], as_json, empty="No event has failed.")


@app.command()
def redeliver(webhook_id: Id) -> None:
    """Have the server try again now every event that was given up or is waiting for a retry."""
    from claimtriage.service.notifying import webhooks

    with deployment() as state:
        queued = webhooks.redeliver(state.database, webhook_id)
    note(f"{queued:,} event(s) are due again; a running server sends them.")
