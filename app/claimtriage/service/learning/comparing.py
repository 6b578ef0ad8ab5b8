"""Compare ways to model a file. Nothing is stored, and no deployment is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from claimtriage.arrays import Floats
from claimtriage.claims.claim_table import ClaimTable, read_later_table, read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import Spec
from claimtriage.errors import InputError
from claimtriage.features.history.events import frauds_known
from claimtriage.model.learners.catalogue import find
from claimtriage.training.assembly import Progress
from claimtriage.training.comparison import Comparison, Holdout, compare
from claimtriage.training.contenders import line_up
from claimtriage.training.groundwork import Groundwork, encode_later, first_policy, lay_groundwork
from claimtriage.training.sampling import thin

MOST_TEST_ROWS = 100_000


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    leaks: dict[str, str]
    not_installed: dict[str, str]  # the rows left out, each with the extra that it needs
    warnings: list[str]


def compare_files(path: Path, spec: Spec, test: Path | None, only: Sequence[str], progress: Progress) -> Compared:
    """Both files are read before anything is fitted, so that a mistake costs no wait."""
    for name in spec.model.members:
        find(name)
    wanted = line_up(only)
    absent = {contender.name: str(contender.extra) for contender in wanted if not contender.installed}
    if len(absent) == len(wanted):
        raise InputError(f"{wanted[0].name} needs an extra: install claimtriage with [{wanted[0].extra}]")
    progress(f"Reading {path.name}")
    history = read_training_table(path, spec).history()
    progress("Working out the inputs, and looking for leaks")
    outcomes = read_outcomes(history)
    known = frauds_known(outcomes.labels, outcomes.known_at)
    ground, policy = lay_groundwork(history, outcomes.examples, known), first_policy(history)
    holdout, warnings = None, _unreadable(path, history)
    if test:
        progress(f"Reading {test.name}")
        holdout, cautions = _read_holdout(test, ground, history, known)
        warnings += cautions
    contenders = [contender for contender in wanted if contender.installed and contender.suits(ground)]
    if not contenders:
        raise InputError(f"{wanted[0].name} cannot be tried: this table has no kinds of claim or spending histories")
    return Compared(compare(ground, contenders, policy, holdout, progress), ground.leaks, absent, warnings)


def _read_holdout(path: Path, ground: Groundwork, history: ClaimTable, known: Floats) -> tuple[Holdout, list[str]]:
    schema = ground.schema
    offered = dict.fromkeys(name for source in ground.inputs for name in source.columns if name in schema.profiles)
    required = [name for name in offered if not schema.profiles[name].blank_share]
    table = read_later_table(path, schema, required, offered).history()
    try:
        outcomes = read_outcomes(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    fraud = outcomes.examples
    labelled = np.flatnonzero(~np.isnan(fraud))
    if not len(labelled):
        raise InputError(f"{path} has no labelled claim to measure on")
    kept, weights = thin(fraud[labelled], MOST_TEST_ROWS, schema.spec.model.seed)
    counts = {
        "have no label to measure by, and are left out": len(table) - len(labelled),
        "are left out at random to bound the work, and the others weighted up": len(labelled) - len(kept),
        "share their id with a training claim; if they are the same claims, the figures lean high": int(
            table.ids.is_in(history.ids.implode()).sum()
        ),
    }
    warnings = [f"{count:,} claims of {path.name} {remark}." for remark, count in counts.items() if count]
    known, rows = np.append(known, frauds_known(outcomes.labels, outcomes.known_at)), labelled[kept]
    encoded = encode_later(ground, history.followed_by(table), known, len(history) + rows)
    holdout = Holdout(encoded, fraud[rows], table.amounts[rows], weights)
    return holdout, _unreadable(path, table) + warnings


def _unreadable(path: Path, table: ClaimTable) -> list[str]:
    return [
        f"{count:,} cells of {name} in {path.name} are unreadable, and taken as unknown."
        for name, count in table.unreadable.items()
    ]
