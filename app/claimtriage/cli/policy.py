"""claimtriage policy"""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from claimtriage.cli.common import AsJson, author, deployment, note, print_json, print_table
from claimtriage.errors import InputError, ModelError, did_you_mean

app = typer.Typer(help="Show, try and change what decides a claim besides the model.", no_args_is_help=True)
rules = typer.Typer(help="Rules that force a decision.", no_args_is_help=True)
lists = typer.Typer(help="Watch lists, which rules read as in: provider_id in watched.", no_args_is_help=True)
app.add_typer(rules, name="rules")
app.add_typer(lists, name="lists")

Shown = dict[str, Any]
Name = Annotated[str, typer.Argument(metavar="NAME")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Try it on stored decisions, and save nothing.")]
Values = Annotated[list[str] | None, typer.Argument(metavar="[VALUE]...")]
ListFile = Annotated[Path | None, typer.Option("--file", help="One value a line, or a table with --column.")]
ListColumn = Annotated[str | None, typer.Option("--column", help="The table's column that holds the values.")]
Encoding = Annotated[str, typer.Option(help="The file's.")]


@app.command()
def show(
    as_json: AsJson = False,
    version: Annotated[int | None, typer.Option(help="An earlier version.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write it as TOML, to edit and give to 'set --file'.")] = None,
) -> None:
    """Show the policy in force."""
    from claimtriage.cli.policy_text import print_policy
    from claimtriage.service.policy import policies
    from claimtriage.service.policy.policy_files import write_policy

    with deployment() as state:
        policy = policies.show(state.database, version)
        if out:
            write_policy(out, policy | {"version": policies.show(state.database)["version"]})
            note(f"Wrote policy version {policy['version']} to {out}.")
        elif as_json:
            print_json(policy)
        else:
            print_policy(policy)


@app.command()
def history(
    as_json: AsJson = False, before: Annotated[int | None, typer.Option(help="Only versions before this.")] = None
) -> None:
    """Show who changed what and when, the newest first."""
    from claimtriage.service.policy import policies

    with deployment() as state:
        page = policies.history(state.database, before)
    rows = [dict(one) if as_json else {**one, "changes": "; ".join(one["changes"])} for one in page["versions"]]
    print_table(rows, as_json, empty="There is no earlier version.")
    if page["before"]:
        note(f"For earlier versions, pass --before {page['before']}.")


@app.command("try", help="Try a change on stored decisions, and save nothing.")
@app.command("set", help="Try a change on stored decisions, and save it. Workers use it without a restart.")
def change(
    context: typer.Context,
    investigation: Annotated[float | None, typer.Option(help="The cost of one investigation.")] = None,
    average_claim: Annotated[float | None, typer.Option(help="Stands in for a blank or zero amount.")] = None,
    recovery_rate: Annotated[float | None, typer.Option(help="The share of a found fraud that is saved.")] = None,
    audit_share: Annotated[float | None, typer.Option(help="The share of auto-accepts to audit, from 0 to 1.")] = None,
    observe: Annotated[bool | None, typer.Option(help="Record decisions, but open no case.")] = None,
    capacity: Annotated[int | None, typer.Option(help="Investigations a day.")] = None,
    no_capacity: Annotated[bool, typer.Option("--no-capacity", help="Lift the daily limit.")] = False,
    due_days: Annotated[float | None, typer.Option(help="Days until a new case is overdue.")] = None,
    file: Annotated[Path | None, typer.Option(help="A whole policy in TOML, as 'show --out' writes it.")] = None,
    days: Annotated[int, typer.Option(help="How many days of stored decisions to try it on.")] = 30,
    until: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The last of those days.")] = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    from claimtriage.claims.typed_files import read_toml
    from claimtriage.decision.edits import SETTINGS

    edit = {name: context.params[name] for name in SETTINGS if context.params[name] is not None}
    if no_capacity and edit.setdefault("capacity", None) is not None:
        raise InputError("give --capacity or --no-capacity, not both")
    dry_run = dry_run or context.info_name == "try"
    if not (edit or file or dry_run):
        raise InputError(f"give {', '.join('--' + name.replace('_', '-') for name in SETTINGS)} or --file")
    edit = read_toml(file) | edit if file else edit
    period = {"days": days, "until": until and until.date()}
    _apply(lambda _: edit, dry_run, whole=bool(file), as_json=as_json, **period)


@rules.command("set")
def set_rule(
    name: Name,
    when: Annotated[str, typer.Argument(metavar="WHEN", help="Such as: amount > 50000 and provider_id in watched")],
    accept: Annotated[
        bool, typer.Option("--accept", help="Auto-accept such claims, instead of investigating.")
    ] = False,
    dry_run: DryRun = False,
) -> None:
    """Add a rule, or replace the one of that name."""
    rule = {"name": name, "when": when, "decision": "auto_accept" if accept else "investigate"}
    _apply(lambda policy: {"rules": list((_by_name(policy) | {name: rule}).values())}, dry_run)


@rules.command("remove")
def remove_rule(name: Name, dry_run: DryRun = False) -> None:
    """Remove a rule."""

    def edit(policy: Shown) -> Shown:
        gone = _named("rule", name, _by_name(policy))
        return {"rules": [rule for rule in policy["rules"] if rule is not gone]}

    _apply(edit, dry_run)


@lists.command("show")
def show_list(name: Name) -> None:
    """Print a list, one value a line."""
    from claimtriage.service.policy import policies

    with deployment() as state:
        typer.echo("\n".join(_named("list", name, policies.show(state.database)["lists"])))


@lists.command("set", help="Make a list, or replace all its values.")
@lists.command("add", help="Add values to a list.")
@lists.command("drop", help="Take values off a list.")
def edit_list(
    context: typer.Context,
    name: Name,
    values: Values = None,
    file: ListFile = None,
    column: ListColumn = None,
    encoding: Encoding = "utf-8",
    dry_run: DryRun = False,
) -> None:
    from claimtriage.claims.values import fold
    from claimtriage.decision.edits import read_values
    from claimtriage.service.policy.policy_files import read_list

    given = read_values(name, [*(values or ()), *(read_list(file, column, encoding) if file else ())])
    if not given:
        raise InputError(f"{file} holds no values" if file else "give some values, or --file")

    def edit(policy: Shown) -> Shown:
        had = [] if context.info_name == "set" else _named("list", name, policy["lists"])
        dropped = set(map(fold, given)) if context.info_name == "drop" else ()
        return {"lists": {name: [value for value in had + given if fold(value) not in dropped]}}

    _apply(edit, dry_run)


@lists.command("remove")
def remove_list(name: Name, dry_run: DryRun = False) -> None:
    """Remove a whole list that no rule reads."""

    def edit(policy: Shown) -> Shown:
        _named("list", name, policy["lists"])
        return {"lists": {name: None}}

    _apply(edit, dry_run)


def _apply(
    edit: Callable[[Shown], Shown], dry_run: bool, *, whole: bool = False, as_json: bool = False, **period: Any
) -> None:
    from claimtriage.cli.policy_text import print_policy, print_what_if
    from claimtriage.service.policy import policies
    from claimtriage.service.policy.what_if import what_if

    with deployment() as state:
        seen = policies.show(state.database)
        proposal = policies.propose(state, {"version": seen["version"]} | edit(seen), whole=whole)
        tried = None
        try:
            if dry_run or proposal.changes:
                tried = what_if(state, proposal, **period)
        except ModelError as error:
            if dry_run:
                raise
            note(f"The change was not tried on stored decisions: {error}")
        if tried and not as_json:
            print_what_if(tried)
        saved = None if dry_run else policies.save(state.database, proposal, author())
    if as_json:
        print_json({"what_if": tried, "policy": saved})
    elif saved:
        print_policy(saved)
    if not proposal.changes:
        note("Nothing was saved, as the policy says this already.")
    else:
        note(f"Saved as policy version {saved['version']}." if saved else "Nothing was saved.")


def _by_name(policy: Shown) -> Shown:
    return {rule["name"]: rule for rule in policy["rules"]}


def _named(kind: str, name: str, found: Shown) -> Any:
    if name not in found:
        raise InputError(f"there is no {kind} {name!r}{did_you_mean(name, found)}")
    return found[name]
