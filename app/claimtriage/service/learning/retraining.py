"""Retrain from the database: register a challenger, and compare it with the live version."""

from dataclasses import replace

import numpy as np
from pydantic.dataclasses import dataclass

from claimtriage.arrays import Flags, Floats, Indexes, sigmoid
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.spec import Spec
from claimtriage.errors import InputError, ModelError, TriageError
from claimtriage.features.history.chronicle import Chronicle
from claimtriage.model import bundle
from claimtriage.model.ensemble import Ensemble
from claimtriage.model.learners.catalogue import find
from claimtriage.model.model import Model
from claimtriage.service.accountability.erased import erased_meanwhile
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.learning import versions
from claimtriage.service.learning.evidence import Evidence, Sources, claim_facts, gather
from claimtriage.service.learning.stored_table import read_stored_table, schema_under
from claimtriage.store import learning
from claimtriage.training.assembly import Progress
from claimtriage.training.challenge import PARTS, Challenge, deal, hold_out, judge, too_few, undecided
from claimtriage.training.evaluation import Judged
from claimtriage.training.groundwork import Groundwork, encode_rows, lay_groundwork, require_enough
from claimtriage.training.pipeline import learn_fraud, train_model
from claimtriage.training.report import REPORT, Summary, write_report
from claimtriage.training.sampling import thin_weighted

MOST_COMPARED = 100_000  # claims with an outcome, and as many without
FORCED = "rule", "duplicate"  # bases on which no model has a say


@dataclass(frozen=True)
class Retrained:
    version: int
    live_version: int
    promoted: bool
    refusal: str | None  # why a challenger that gained could not be promoted
    challenge: Challenge
    sources: Sources
    report: Summary


def retrain(
    deployment: Deployment, author: str, progress: Progress, *, promote: bool = False, spec: Spec | None = None
) -> Retrained:
    """With the live version's spec, unless another is given. `promote` takes effect only on a gain."""
    live = deployment.live()
    if deployment.fault:
        raise ModelError(deployment.fault)
    for name in spec.model.members if spec else ():
        find(name)
    progress("Reading the stored claims and their outcomes")
    evidence = read_evidence(deployment, live, spec)
    require_enough(evidence.outcomes.examples)
    challenge = _challenge(deployment, live, evidence, progress)

    version, live_version, report = fit_version(deployment, live, evidence, challenge, author, progress)

    refusal = None
    if promote and challenge.outcome == "gain":
        if live_version != live.model_version:
            refusal = f"version {live_version} went live meanwhile, and the challenger was not compared with it"
        else:
            try:
                versions.promote(deployment, version, author)
                live_version = version
            except TriageError as error:
                refusal = str(error)
    return Retrained(version, live_version, live_version == version, refusal, challenge, evidence.sources, report)


def fit_version(
    deployment: Deployment, live: Live, evidence: Evidence, challenge: Challenge | None, author: str, progress: Progress
) -> tuple[int, int, Summary]:
    """Fit on every outcome and register. Returns the new version, the live one and the report."""
    progress("Working out the inputs, and looking for leaks")
    ground = _groundwork(evidence, np.full(len(evidence.history), False))
    trained = train_model(ground, live.policy, progress)
    report = write_report("the stored claims", evidence.history, evidence.outcomes, ground, trained, live.policy)
    cautions = [*report.cautions, *_cautions(evidence), *erased_meanwhile(deployment.database, evidence.history)]
    data = replace(report.data, faded=int(evidence.too_old.sum()))
    report = replace(report, data=data, challenge=challenge, cautions=cautions)
    progress("Registering the version")
    files = bundle.pack(trained.model, REPORT.dump_json(report))
    return *versions.register(deployment, files, live.policy, author), report


def read_evidence(deployment: Deployment, live: Live, spec: Spec | None) -> Evidence:
    database, schema = deployment.database, live.model.schema
    facts = claim_facts(learning.read_ledger(database))
    if facts.is_empty():
        raise InputError("no claims are stored; run 'claimtriage import' or 'claimtriage train' first")
    if spec:
        schema = schema_under(spec, database, schema, facts)
    return gather(read_stored_table(database, schema, facts), facts)


def _groundwork(evidence: Evidence, held_out: Flags) -> Groundwork:
    examples = np.where(held_out, np.nan, evidence.outcomes.examples)
    stored = evidence.fraud_known, evidence.weights, evidence.sequences, evidence.too_old
    return lay_groundwork(evidence.history, examples, *stored)


def _challenge(deployment: Deployment, live: Live, evidence: Evidence, progress: Progress) -> Challenge:
    facts, outcomes, history = evidence.facts, evidence.outcomes.examples, evidence.history
    with deployment.database.read() as connection:
        since = learning.registered_at(connection, live.model_version)
    # A version learned from nothing that was stored after it. An imported claim may have taught it by being blank.
    new = (facts["first_received"] > since) | (facts["decided"] & (facts["first_labelled"] > since))
    open_to_models = ~facts["basis"].is_in(FORCED).fill_null(False).to_numpy()
    held = hold_out(new.fill_null(False).to_numpy() & ~np.isnan(outcomes) & open_to_models, outcomes)
    if lacking := too_few(live.model_version, outcomes[held]):
        return lacking
    rows, weights = _compared(evidence, held, evidence.blind & open_to_models)

    def chances(fraud: Ensemble, reader: Model | Groundwork, table: ClaimTable, of: Indexes) -> Floats:
        """`table` may lack claims that were erased meanwhile."""
        kept = np.flatnonzero(history.rows.is_in(table.rows.implode()).to_numpy())
        chronicle = Chronicle(table, evidence.sequences[kept], evidence.fraud_known[kept])
        found, there = np.full(len(of), np.nan), np.isin(of, kept)
        encoded = encode_rows(reader.inputs, reader.memory, table, chronicle, np.searchsorted(kept, of[there]))
        found[there] = sigmoid(fraud.predict(encoded))
        return found

    parts, ours = deal(held), np.zeros(len(rows))
    for part in range(PARTS):
        progress(f"Fitting trial {part + 1} of {PARTS}, each without a part of the latest {held.sum():,} outcomes")
        try:
            ground = _groundwork(evidence, held & (parts == part))
            trial = learn_fraud(ground, lambda _: None)[0]
        except InputError as error:
            return undecided(live.model_version, f"without the held-out claims, {error}", int(held.sum()))
        ours[parts[rows] == part] = chances(trial, ground, history, rows[parts[rows] == part])

    progress(f"Comparing the trials with version {live.model_version}")
    schema = live.model.schema
    alike = history.columns == schema.columns and history.spec.aliases == schema.spec.aliases
    as_live = history if alike else read_stored_table(deployment.database, schema, facts)
    theirs = chances(live.model.fraud, live.model, as_live, rows)
    both = (Judged.by_cost(outcomes[rows], one, history.amounts[rows], weights, live.policy) for one in (theirs, ours))
    return judge(live.model_version, *(judged.take(~np.isnan(theirs)) for judged in both))


def _compared(evidence: Evidence, held: Flags, blind: Flags) -> tuple[Indexes, Floats]:
    """The held-out claims and the blind ones of the same stretch of time, with how many each stands for."""
    known, seed = np.flatnonzero(held), evidence.history.spec.model.seed
    kept, weights = thin_weighted(evidence.outcomes.examples[known], evidence.weights[known], MOST_COMPARED, seed)
    unknown = known[0] + np.flatnonzero(blind[known[0] : known[-1]])
    step = len(unknown) // MOST_COMPARED + 1
    return np.append(known[kept], unknown[::step]), np.append(weights, np.full(len(unknown[::step]), step))


def _cautions(evidence: Evidence) -> list[str]:
    sources, blind = evidence.sources, int(evidence.blind.sum())
    if blind <= 0.2 * evidence.facts["decided"].to_numpy().sum():
        return []
    cautions = [
        f"{blind:,} decided claims have no outcome, and no audit stands for them, so the fraud among them is unknown "
        "and the figures describe the other claims. Set audit_share in the policy, and work the audits."
    ]
    if sources.reported:
        cautions.append(
            f"{sources.reported:,} outcomes are of claims that the service did not send to investigation. If they were "
            "picked as suspects, the model overrates fraud among claims like them."
        )
    return cautions
