"""claimtriage import"""

import typer

from claimtriage.cli.common import AsJson, File, author, deployment, print_json, progress
from claimtriage.cli.formats import Dates, Decimal, Encoding, given

app = typer.Typer()


@app.command("import")
def import_history(
    file: File, as_json: AsJson = False, dates: Dates = None, decimal: Decimal = None, encoding: Encoding = None
) -> None:
    """Add a table's claims, and its labels if it has any, to the history. Nothing is scored or trained."""
    from claimtriage.cli import wording
    from claimtriage.service.bulk.importing import import_file

    with deployment() as state:
        imported = import_file(
            state, file, author(), progress(), given(dates=dates, decimal=decimal, encoding=encoding)
        )
    if as_json:
        print_json(imported)
        return
    lines = [
        f"Read {imported.claims:,} claims: {imported.new_claims:,} new, {imported.revised_claims:,} changed.",
        f"Stored {imported.new_labels:,} new or changed label(s).",
        *(
            f"{count:,} claim(s) have the label {text!r}, which is in neither of the spec's lists."
            for text, count in imported.unlisted_labels.items()
        ),
        *wording.unreadable(imported.unreadable),
    ]
    if imported.erased:
        lines.append(f"{imported.erased:,} claim(s) were left out because they were erased.")
    typer.echo("\n".join(lines))
