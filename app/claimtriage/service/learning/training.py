"""Train on a file: store its claims, fit a model and register the version."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic.dataclasses import dataclass

from claimtriage.claims.claim_table import ClaimTable, read_training_table
from claimtriage.claims.labels import Outcomes, read_outcomes
from claimtriage.claims.spec import Spec
from claimtriage.errors import InputError
from claimtriage.features.history.events import frauds_known
from claimtriage.model import bundle
from claimtriage.model.learners.catalogue import find
from claimtriage.service.accountability.erased import erased_meanwhile, without_erased
from claimtriage.service.bulk.importing import import_claims, with_stored_ids
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import versions
from claimtriage.store import labels
from claimtriage.training.assembly import Progress
from claimtriage.training.groundwork import first_policy, lay_groundwork
from claimtriage.training.pipeline import train_model
from claimtriage.training.report import REPORT, Summary, write_report


@dataclass(frozen=True)
class Registered:
    version: int
    live_version: int
    new_claims: int
    erased_claims: int  # in the file, and left out
    costs_ignored: bool  # the spec's costs differ from the policy, which training never changes
    report: Summary  # as JSON, pydantic writes these fields alone, and not the model card's long findings


def train(deployment: Deployment, path: Path, spec: Spec, author: str, progress: Progress) -> Registered:
    """Nothing is stored until the model has been fitted, so a refused file leaves no trace."""
    for name in spec.model.members:
        find(name)
    progress(f"Reading {path.name}")
    table = read_training_table(path, spec).history()
    history = without_erased(deployment.database, table)
    if not len(history):
        raise InputError(f"every claim in {path} was erased")
    erased, history = len(table) - len(history), with_stored_ids(deployment.database, history)
    del table
    in_file = read_outcomes(history)
    outcomes = _with_verdicts(deployment, history, in_file)
    progress("Working out the inputs, and looking for leaks")
    ground = lay_groundwork(history, outcomes.examples, frauds_known(outcomes.labels, outcomes.known_at))
    seeded = first_policy(history)
    policy = versions.live_policy(deployment) or seeded
    trained = train_model(ground, policy, progress)
    report = write_report(path.name, history, outcomes, ground, trained, policy)
    report = replace(report, cautions=[*report.cautions, *erased_meanwhile(deployment.database, history)])

    progress(f"Storing {len(history):,} claims")
    added = import_claims(deployment.database, history, in_file, author, versions.live_model(deployment))
    version, live = versions.register(deployment, bundle.pack(trained.model, REPORT.dump_json(report)), policy, author)
    stated = spec.costs.model_dump(exclude_none=True)
    return Registered(
        version, live, added, erased, any(getattr(policy, name) != stated[name] for name in stated), report
    )


def _with_verdicts(deployment: Deployment, history: ClaimTable, outcomes: Outcomes) -> Outcomes:
    """An investigator's verdict stands over the file's label, and was known when it was given."""
    with deployment.database.read() as connection:
        verdicts = labels.latest(connection, "verdict")
    labelled, examples, known_at = outcomes.labels.copy(), outcomes.examples.copy(), outcomes.known_at.copy()
    for row in np.flatnonzero(history.ids.is_in(list(verdicts)).to_numpy()).tolist():
        label = verdicts[history.ids[row]]
        if label.verdict != "inconclusive":
            labelled[row] = examples[row] = label.verdict == "fraud"
            known_at[row] = label.known_at if history.dated else known_at[row]
    return replace(outcomes, labels=labelled, examples=examples, known_at=known_at)
