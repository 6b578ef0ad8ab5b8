"""claimtriage export, replay, erase, erasures, compact and access-log"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from claimtriage.cli.common import AsJson, author, confirmed, deployment, note, print_json, print_table
from claimtriage.errors import InputError

if TYPE_CHECKING:
    from claimtriage.service.accountability.erasure_plan import Findings, Retrain

app = typer.Typer()
Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A day in UTC, which is included.")]


@app.command()
def export(
    out: Annotated[Path, typer.Option(help="A .csv or .parquet file.")],
    since: Day = None,
    until: Day = None,
    verdicts: Annotated[bool, typer.Option("--verdicts", help="A row for each verdict, corrected ones too.")] = False,
) -> None:
    """Write each decision with its claim's fields and latest verdict."""
    from claimtriage.service.accountability.exporting import Subject, export_file

    subject: Subject = "verdicts" if verdicts else "decisions"
    with deployment() as state:
        rows = export_file(state, out, author(), subject, *(day.date() if day else None for day in (since, until)))
    note(f"Wrote {rows:,} {subject} to {out}.")


@app.command()
def replay(decision_id: str, as_json: AsJson = False) -> None:
    """Decide a stored claim again with the model and policy of the time. Exits with 1 if the result differs."""
    from claimtriage.service.accountability import replaying

    with deployment() as state:
        result = replaying.replay(state, decision_id.encode(errors="replace").decode(), author())
    if as_json:
        print_json(result)
    else:
        shown = [
            {"check": c["name"], "result": "matches" if c["matches"] else "DIFFERS"}
            | {"stored": _brief(c["stored"]), "replayed": _brief(c["replayed"])}
            for c in result["checks"]
        ]
        print_table(shown)
        typer.echo(
            "The decision matches its replay." if result["matches"] else "The decision does NOT match its replay."
        )
    raise typer.Exit(0 if result["matches"] else 1)


@app.command()
def erase(
    claim: Annotated[str | None, typer.Option(help="A claim's id.")] = None,
    party: Annotated[str | None, typer.Option(metavar="COLUMN=VALUE", help="An entity column and its value.")] = None,
    reason: Annotated[str | None, typer.Option(help="Why. It is kept, so it must name nobody.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Erase without asking.")] = False,
    as_json: AsJson = False,
) -> None:
    """Remove a claim's or a party's personal data for good. It first shows what that is."""
    from pydantic import ValidationError

    from claimtriage.service.accountability import erasing
    from claimtriage.service.accountability.erasure_plan import ErasureRequest, plan_erasure

    column, _, value = (party or "").partition("=")
    try:
        request = ErasureRequest(claim_id=claim, column=column, value=value, reason=reason)
    except ValidationError as error:
        if error.errors()[0]["loc"]:
            raise InputError.invalid(error.errors()) from None
        raise InputError("give either --claim ID or --party COLUMN=VALUE") from None
    with deployment() as state:
        plan = plan_erasure(state, request, author())
        note("\n".join(_findings(plan.findings)))
        erasing.require_reason(plan)
        if not (yes or confirmed("Erase this for good?")):
            if as_json:
                print_json(plan.findings | {"erasure": None})
            raise InputError("nothing was erased; add --yes to confirm")
        record = erasing.erase(state.database, plan, author())
    if as_json:
        print_json(plan.findings | {"erasure": record})
    else:
        typer.echo(f"Erasure {record['id']} is finished. Claims erased: {record['claims']:,}.")
        typer.echo(f"Versions to retrain: {', '.join(map(_version, record['retrain'])) or 'none'}.")
    if record["retrain"]:
        note("Once a retrained version is live, 'claimtriage models remove VERSION' deletes what an old one holds.")
    if not record["compacted_at"]:
        note("Stray bytes may remain in the unused parts of pages; run 'claimtriage compact' at a quiet time.")


@app.command()
def erasures(as_json: AsJson = False) -> None:
    """Show who erased what kind of data, when and why."""
    from claimtriage.service.accountability.erasing import list_erasures

    with deployment() as state:
        records = list_erasures(state.database)
    shown = [{**record, "retrain": ", ".join(str(one["version"]) for one in record["retrain"])} for record in records]
    print_table(records if as_json else shown, as_json, empty="Nothing has been erased.")


@app.command()
def compact() -> None:
    """Write the database anew, so that no byte of what was erased stays in it. Scoring waits meanwhile."""
    from claimtriage.service.accountability import erasing

    with deployment() as state:
        erasing.compact(state.database)
    note("Compacted.")


@app.command()
def access_log(
    by: Annotated[str | None, typer.Option("--author", help="Only this key's entries.")] = None,
    claim: Annotated[str | None, typer.Option(help="Only this claim's.")] = None,
    before: Annotated[int | None, typer.Option(min=1, max=2**63 - 1, help="Only those with a lower id.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000)] = 100,
    as_json: AsJson = False,
) -> None:
    """Show who viewed or exported what, the newest first."""
    from claimtriage.service.accountability.access_log import read_log

    with deployment() as state:
        print_table(read_log(state.database, by, claim, before, limit), as_json, empty="There are no such entries.")


def _brief(value: Any) -> Any:
    return "(see --json)" if isinstance(value, dict | list) else value


def _findings(findings: "Findings") -> list[str]:
    lines = ["To erase: " + ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in findings["removes"].items())]
    if ids := findings["claim_ids"]:
        lines.append(f"Claims: {', '.join(ids)}{', …' if findings['removes']['claims'] > len(ids) else ''}")
    if findings["needs_reason"]:
        lines.append(f"With an open case or a confirmed fraud: {findings['needs_reason']:,}")
    if findings["live_policy"]:
        lines.append(
            f"Later decisions will change, as the live policy loses it from: {', '.join(findings['live_policy'])}"
        )
    if findings["old_policies"]:
        lines.append(f"Earlier policy versions that lose it: {', '.join(map(str, findings['old_policies']))}")
    return lines


def _version(one: "Retrain") -> str:
    holds = [what for what, held in (("the value", one["holds_value"]), ("training rows", one["holds_rows"])) if held]
    return f"{one['version']} (holds {' and '.join(holds)})" if holds else str(one["version"])
