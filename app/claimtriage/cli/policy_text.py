"""A policy and a what-if, as the command line prints them."""

from collections.abc import Mapping, Sequence
from typing import Any

import typer

from claimtriage.cli.common import print_table
from claimtriage.decision.edits import SETTINGS, in_words
from claimtriage.service.policy import what_if_text
from claimtriage.service.policy.what_if import WhatIf

SHOWN_VALUES = 5


def print_policy(policy: Mapping[str, Any]) -> None:
    print_table([{"version": policy["version"]} | {name: in_words(policy[name]) for name in SETTINGS}])
    _section([{"rule": r["name"], "decision": r["decision"], "when": r["when"]} for r in policy["rules"]])
    lists = policy["lists"].items()
    _section([{"list": name, "values": f"{len(on):,}", "first": ", ".join(on[:SHOWN_VALUES])} for name, on in lists])


def print_what_if(tried: WhatIf) -> None:
    typer.echo(f"Draft: {'; '.join(tried['edits']) or 'no change'}.\n{what_if_text.scope(tried)}")
    if tried["decisions"]:
        _section(
            [
                {"": "  " * row.part + row.name, "live": row.live, "draft": row.draft, "change": row.change}
                for row in what_if_text.figures(tried)
            ]
        )
        _section(what_if_text.rule_counts(tried))
        typer.echo(f"\n{what_if_text.changed(tried)}")
        _section(
            [
                {
                    "claim": one["claim_id"],
                    "at stake": f"{one['stake']:,.0f}",
                    "probability": f"{one['fraud_probability']:.3f}",
                    "live": what_if_text.outcome(one["live"]),
                    "draft": what_if_text.outcome(one["draft"]),
                    "verdict": one["verdict"],
                }
                for one in tried["changed"]["largest"]
            ]
        )
        typer.echo("\n" + "\n".join(what_if_text.caveats(tried)))
    typer.echo()


def _section(rows: Sequence[Mapping[str, Any]]) -> None:
    if rows:
        typer.echo()
        print_table(rows)
