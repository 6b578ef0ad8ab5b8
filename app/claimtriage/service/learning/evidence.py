"""What the database knows of each claim: its outcome, since when, and how many claims that stands for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.labels import Outcomes, read_outcomes
from claimtriage.claims.values import DAY
from claimtriage.features.history.events import NEVER, OLDEST, frauds_known
from claimtriage.store.learning import Ledger
from claimtriage.training.sampling import faded
from claimtriage.training.weighing import Decided, weigh

CLOCK_CLAIMS = 100
OUTCOME = {"fraud": 1.0, "legitimate": 0.0}


@dataclass(frozen=True)
class Sources:
    """How many of the outcomes came by each way."""

    imported: int
    investigated: int
    audited: int
    reported: int  # for a claim that the service did not send to investigation


@dataclass(frozen=True)
class Evidence:
    history: ClaimTable  # in time order; a claim's row is its sequence number
    facts: pl.DataFrame  # see `claim_facts`
    outcomes: Outcomes
    weights: Floats
    blind: Flags  # decided claims with no outcome, and none that stands for them
    sources: Sources

    @property
    def sequences(self) -> Indexes:
        return self.facts["sequence"].to_numpy()

    @property
    def fraud_known(self) -> Floats:
        return frauds_known(self.outcomes.labels, self.outcomes.known_at)

    @cached_property
    def too_old(self) -> Flags:
        """The outcomes that have faded."""
        history, outcomes = self.history, self.outcomes.examples
        return ~np.isnan(outcomes) & (history.dated and faded(history.times, outcomes, history.spec.model.seed))


def claim_facts(ledger: Ledger) -> pl.DataFrame:
    """A row for each claim, by arrival, at its first revision or the one that opened its case."""
    revisions, labels, source = ledger.revisions, ledger.labels, pl.col("source")
    firsts = revisions.unique("claim_id", keep="first").select(
        "claim_id", "sequence", first_received="received_at", imported=source == "import"
    )
    decided = revisions.filter(pl.col("basis").is_not_null()).unique("claim_id", keep="first")
    later_files = revisions.filter(source == "import", ~pl.col("claim_id").is_first_distinct())
    filed, judged = (labels.filter(source=name).unique("claim_id", keep="last") for name in ("import", "verdict"))
    conclusive = labels.filter(pl.col("verdict").is_in(list(OUTCOME))).unique("claim_id", keep="first")
    for more in (
        ledger.cases,
        decided.select("claim_id", decided_at="received_at", first_chance="investigation_chance", first_basis="basis"),
        later_files.unique("claim_id", keep="last").select("claim_id", refiled="sequence"),
        filed.select("claim_id", label="verdict", label_at="recorded_at"),
        judged.filter(pl.col("verdict").is_in(list(OUTCOME))).select("claim_id", "verdict", verdict_at="recorded_at"),
        conclusive.select("claim_id", first_labelled="recorded_at"),
    ):
        firsts = firsts.join(more, on="claim_id", how="left")
    facts = firsts.with_columns(sequence=pl.coalesce("opening_sequence", "sequence"))
    facts = facts.join(revisions.drop("claim_id", "source"), on="sequence")
    sent = ((pl.col("basis") == "audit") | (pl.col("investigation_chance") == 1)).fill_null(False)
    return facts.with_columns(
        sent=sent,
        chance=pl.when(sent).then("investigation_chance").otherwise("first_chance").fill_null(0),
        basis=pl.when(sent).then("basis").otherwise("first_basis"),
        # Scoring a claim that came with its label does not make that label depend on the decision.
        decided=pl.col("decided_at").is_not_null() & ~(pl.col("imported") & pl.col("label").is_not_null()),
    ).sort("sequence")


def gather(table: ClaimTable, facts: pl.DataFrame) -> Evidence:
    """`table` has the claims of `facts` that are still stored."""
    facts = facts.filter(facts["sequence"].is_in(table.rows.implode()))
    order = np.argsort(table.times, kind="stable")
    clock = _Clock(facts, table.times)
    history, facts = table.take(order), facts[order]
    labels, verdicts = (
        facts[name].replace_strict(OUTCOME, default=np.nan).fill_null(np.nan).to_numpy()
        for name in ("label", "verdict")
    )
    decided, judged = facts["decided"].to_numpy(), ~np.isnan(verdicts)

    examples = labels.copy()
    # Blanks mean something only in a file that has labels.
    in_labelled_file = pl.col("first_received") <= pl.col("label_at").max()
    filed = ~decided & facts.select(in_labelled_file.fill_null(False)).to_series().to_numpy()
    if filed.any():
        examples[filed] = _after_blank_rule(history.take(np.flatnonzero(filed)), facts["label"].filter(filed))

    known_at = history.times + (history.spec.labels.delay_days * DAY if history.dated else 1)
    late, found = decided & (labels == 1), verdicts == 1
    known_at[late] = np.maximum(known_at[late], clock(facts["label_at"].filter(late)))
    known_at[found] = np.minimum(
        np.where(labels == 1, known_at, NEVER)[found], clock(facts["verdict_at"].filter(found))
    )
    labels, examples = (np.where(judged, verdicts, from_files) for from_files in (labels, examples))

    known, sent = ~np.isnan(examples), facts["sent"].to_numpy() & decided
    audited = sent & facts["basis"].eq_missing("audit").to_numpy()
    weights, blind = known.astype(np.float64), np.full(len(history), False)
    bases = facts["basis"].fill_null("").rank("dense").to_numpy().astype(np.intp)
    parts = examples, facts["chance"].to_numpy(), sent, audited, bases, facts["expected_saving"].to_numpy()
    weights[decided], blind[decided] = weigh(Decided(*(part[decided] for part in parts)))
    sources = Sources(*(int((known & way).sum()) for way in (~decided, sent & ~audited, audited, decided & ~sent)))
    return Evidence(history, facts, Outcomes(labels, examples, known_at, {}), weights, blind, sources)


def _after_blank_rule(imported: ClaimTable, labels: pl.Series) -> Floats:
    stored = imported.spec.labels.model_copy(update={"fraud": ("fraud",), "legitimate": ("legitimate",)})
    spec = imported.spec.model_copy(update={"labels": stored})
    return read_outcomes(replace(imported, spec=spec, label_cells=labels)).examples


class _Clock:
    """Turns the moments at which labels were stored into the claims' own time, which may lie anywhere."""

    def __init__(self, facts: pl.DataFrame, times: Floats) -> None:
        self._received, times = facts["received_at"].cum_max().to_numpy(), times.clip(OLDEST)
        self._reached = np.maximum.accumulate(np.append(OLDEST, times))
        served = facts["decided_at"].is_not_null().to_numpy()
        self._served_before = np.append(0, np.cumsum(served))
        coming = pl.Series(times[served][::-1]).rolling_median(CLOCK_CLAIMS, min_samples=1)
        self._coming = np.append(coming.to_numpy()[::-1], NEVER)

    def __call__(self, moments: pl.Series) -> Floats:
        """Just after the latest claim that had come by then. The next ones bound that, as a date may be mistyped."""
        before = np.searchsorted(self._received, moments.to_numpy(), side="right")
        return np.nextafter(np.minimum(self._reached[before], self._coming[self._served_before[before]]), np.inf)
