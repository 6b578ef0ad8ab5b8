"""The commands that work on a table of claims."""

from pathlib import Path
from typing import Annotated

import typer

from claimtriage.cli.common import AsJson, File, Scheduler, SpecFile, author, deployment, note, print_json, progress
from claimtriage.cli.formats import Dates, Decimal, Encoding, given
from claimtriage.errors import InputError


def init(
    file: File,
    out: Annotated[Path | None, typer.Option(help="Write the spec to this new file, instead of printing it.")] = None,
    label: Annotated[str | None, typer.Option(help="The column that says which claims were fraud.")] = None,
    dates: Dates = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Draft a commented spec from a table."""
    from claimtriage.claims.formats import Formats
    from claimtriage.training.draft import draft_spec

    draft = draft_spec(file, Formats.model_validate(given(dates=dates, decimal=decimal, encoding=encoding)), label)
    if out is None:
        typer.echo(draft, nl=False)
        return
    with out.open("x", encoding="utf-8") as spec:
        spec.write(draft)
    note(f"Wrote {out}. Check it, and put in your own costs.")


def train(file: File, spec: SpecFile, as_json: AsJson = False, scheduler: Scheduler = None) -> None:
    """Store a table's claims, train on them and register a version. The first version goes live."""
    from claimtriage.claims.spec import load_spec

    loaded = load_spec(spec)
    from claimtriage.cli import wording
    from claimtriage.cluster import spread_over
    from claimtriage.service.learning import training

    with deployment() as state, spread_over(scheduler):
        registered = training.train(state, file, loaded, author(), progress())
    if as_json:
        print_json(registered)
    else:
        typer.echo(wording.training(registered))


def score(
    file: File,
    out: Annotated[Path | None, typer.Option(help="A .csv or .parquet file to write.")] = None,
    record: Annotated[
        bool, typer.Option("--record", help="Store the decisions and open cases, as /score does.")
    ] = False,
    scheduler: Scheduler = None,
    dates: Dates = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Score a table with the live model. Nothing is recorded without --record."""
    formats = given(dates=dates, decimal=decimal, encoding=encoding)
    if record and scheduler:
        raise InputError("--record decides under the database's write lock, so it cannot be spread over a cluster")
    if record:
        return _record(file, out, formats)
    if out is None:
        raise InputError("give --out, --record or both")
    from claimtriage.cli import wording
    from claimtriage.cluster import spread_over
    from claimtriage.service.bulk.files import score_file

    with deployment() as state, spread_over(scheduler):
        table, investigated = score_file(state, file, out, formats)
    summary = f"Scored {len(table):,} claims into {out}: {investigated:,} to investigate."
    return note("\n".join([*wording.unreadable(table.unreadable), summary]))


def _record(file: Path, out: Path | None, formats: dict[str, str]) -> None:
    from claimtriage.cli import wording
    from claimtriage.service.bulk.recording import record_file

    with deployment() as state:
        recorded = record_file(state, file, out, author(), formats)
    for line in wording.unreadable(recorded.table.unreadable):
        note(line)
    if recorded.table.label_cells is not None:
        note("The file's labels were not read; 'claimtriage verdicts import' stores outcomes.")
    note(
        f"Recorded {recorded.new.total():,} decisions: {recorded.new['investigate']:,} to investigate. "
        f"{recorded.repeated:,} claims had theirs already."
    )
    for claim_id, cause in recorded.refused.items():
        raise InputError(f"{len(recorded.refused):,} claims got no decision, such as {claim_id!r}: {cause}")


def evaluate(
    file: File, as_json: AsJson = False, dates: Dates = None, decimal: Decimal = None, encoding: Encoding = None
) -> None:
    """Measure the live model on a labelled table, best one that is later than its training claims."""
    from claimtriage.cli import wording
    from claimtriage.service.bulk.evaluating import evaluate_file

    with deployment() as state:
        table, worth = evaluate_file(state, file, given(dates=dates, decimal=decimal, encoding=encoding))
    for line in wording.unreadable(table.unreadable):
        note(line)
    if unlabelled := len(table) - worth.claims:
        note(f"{unlabelled:,} claims have no label to measure by, and are left out.")
    if as_json:
        print_json(worth)
    else:
        typer.echo("\n".join(wording.worth(worth)))
