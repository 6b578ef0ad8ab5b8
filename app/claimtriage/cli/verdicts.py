"""claimtriage verdicts"""

from pathlib import Path
from typing import Annotated

import typer

from claimtriage.cli.common import AsJson, author, deployment, print_json
from claimtriage.cli.formats import Decimal, Encoding, given

app = typer.Typer(help="Take investigators' verdicts in bulk.", no_args_is_help=True)
ROWS_SHOWN = 10


@app.command("import")
def import_verdicts(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with claim_id or decision_id, and verdict.")],
    skip_unknown: Annotated[
        bool, typer.Option("--skip-unknown", help="Leave out rows that name no stored claim, instead of refusing.")
    ] = False,
    decimal: Decimal = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Record a file's verdicts and close their cases. A fault in any row stores nothing; a rerun adds nothing."""
    from claimtriage.service.bulk import bulk_verdicts

    formats = given(decimal=decimal, encoding=encoding)
    with deployment() as state:
        taken = bulk_verdicts.import_verdicts(state, file, author(), formats, skip_unknown)
    if as_json:
        print_json(taken)
        return
    typer.echo(f"Stored {taken.stored:,} verdict(s).")
    remarks = {
        f"{taken.corrections:,} of them overrule an earlier verdict.": taken.corrections,
        f"{taken.repeated:,} row(s) say what is already stored.": taken.repeated,
        f"{taken.blank:,} row(s) have no verdict.": taken.blank,
        f"{taken.erased:,} row(s) are about erased claims, and were left out.": taken.erased,
        f"{_rows(taken.unknown_rows)} name nothing stored, and were left out.": taken.unknown_rows,
        f"{_rows(taken.outdated_rows)} repeat a verdict that was since corrected or whose case has reopened, and were "
        "left out. To give it again, add a new note.": taken.outdated_rows,
        f"Columns that were not read: {', '.join(taken.unread_columns)}.": taken.unread_columns,
    }
    for remark in filter(remarks.get, remarks):
        typer.echo(remark)


def _rows(numbers: list[int]) -> str:
    shown = ", ".join(map(str, numbers[:ROWS_SHOWN])) + (", ..." if len(numbers) > ROWS_SHOWN else "")
    return f"{len(numbers):,} row(s) ({shown})"
