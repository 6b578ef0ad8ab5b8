"""From a labelled table to examples and folds, with the suspected leaks left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from claimtriage.arrays import Flags, Floats, Indexes
from claimtriage.claims.claim_table import CHUNK, ClaimTable
from claimtriage.claims.schema import Schema
from claimtriage.decision.policy import Policy
from claimtriage.errors import InputError
from claimtriage.features.candidates import propose
from claimtriage.features.encoding import encode
from claimtriage.features.history.chronicle import Chronicle
from claimtriage.features.history.memory import Memory, Past
from claimtriage.features.inputs import Claims, Cluster, Input, Remembered
from claimtriage.model.learners.examples import Examples
from claimtriage.training.assembly import CHOOSING_ROWS, Bench
from claimtriage.training.folds import make_folds
from claimtriage.training.kinds import learn_kinds
from claimtriage.training.leaks import find_leaks, find_serial_numbers
from claimtriage.training.remembering import learn_memory, propose_remembered
from claimtriage.training.sampling import log_odds_shift, tempered, thin, thin_weighted, within_class

LEAST_OF_EACH = 30
MOST_ROWS = 150_000


@dataclass(frozen=True)
class Groundwork:
    schema: Schema
    table: ClaimTable  # the claims behind the examples
    weights: Floats  # how many labelled claims each stands for
    inputs: list[Input]
    bench: Bench
    leaks: dict[str, str]
    memory: Memory | None = None

    @property
    def shift(self) -> float:
        return log_odds_shift(self.bench.examples.outcomes, self.weights)

    @property
    def fields(self) -> Indexes:
        return np.unique([source.field for source in self.inputs], return_inverse=True)[1]


def lay_groundwork(
    history: ClaimTable,
    outcomes: Floats,
    fraud_known: Floats | None = None,
    stands_for: Floats | None = None,
    sequences: Indexes | None = None,
    too_old: Flags | bool = False,
) -> Groundwork:
    """`outcomes` has 1, 0 or NaN for each claim of `history`. Without `fraud_known`, each is taken alone.

    Stored claims also bring how many claims each outcome stands for, the order in which they arrived, and which are
    too old to be examples. A fraud among those still stays out of what is taken to be normal.
    """
    seed, schema = history.spec.model.seed, history.schema()
    labelled = np.flatnonzero(~(np.isnan(outcomes) | too_old))
    require_enough(outcomes)
    kept, weights = thin_weighted(
        outcomes[labelled], None if stands_for is None else stands_for[labelled], MOST_ROWS, seed
    )
    table, fraud = history.take(labelled[kept]), outcomes[labelled[kept]]
    inputs = propose(table, schema)
    examples = _examples(inputs, history, labelled[kept], fraud)
    if stands_for is not None:
        examples = replace(examples, weights=tempered(within_class(fraud, weights)))

    some = thin(fraud, CHOOSING_ROWS, seed)[0]
    leaks = find_serial_numbers(history) | find_leaks(table.take(some), inputs, examples.take(some))
    memory = None
    kinds = learn_kinds(history, [source for source in inputs if source.field not in leaks])
    more: list[Input] = [Cluster(kinds.columns[0], kinds)] if kinds else []
    past = None
    if history.spec.remembers and fraud_known is not None:
        chronicle = Chronicle(history, np.arange(len(history)) if sequences is None else sequences, fraud_known)
        memory = learn_memory(history, schema, outcomes, chronicle, kinds, leaks)
        more += propose_remembered(memory, schema)
        past = partial(chronicle.past, memory, more)
    inputs, examples = inputs + more, examples.beside(_examples(more, history, labelled[kept], fraud, past))
    usable = [
        column
        for column, source in enumerate(inputs)
        if leaks.keys().isdisjoint((source.field, *source.columns)) and len(np.unique(examples.rows[:, column])) > 1
    ]
    if not usable:
        left_out = "".join(f"\n  {name}: {cause}" for name, cause in leaks.items())
        hint = f"; name under keep any of these that is known when a claim arrives:{left_out}" if leaks else ""
        raise InputError(f"the table has no field to learn from{hint}")
    inputs = [inputs[column] for column in usable]
    cluster = next((column for column, source in enumerate(inputs) if isinstance(source, Cluster)), None)
    remembered = tuple(column for column, source in enumerate(inputs) if isinstance(source, Remembered))
    folds = make_folds(table.times, fraud, seed, None if stands_for is None else weights)
    bench = Bench(examples.only(np.array(usable)), folds, seed, cluster, remembered)
    return Groundwork(schema, table, weights, inputs, bench, leaks, memory)


def _examples(
    inputs: Sequence[Input],
    history: ClaimTable,
    rows: Indexes,
    fraud: Floats,
    past: Callable[[Indexes, Claims], Past] | None = None,
) -> Examples:
    parts = []
    for some in np.array_split(rows, len(rows) // CHUNK + 1):
        claims = history.take(some).claims()
        parts.append(encode(inputs, claims, past(some, claims).inputs if past else None))
    return Examples(np.vstack(parts), fraud, np.array([source.levels for source in inputs], np.intp))


def encode_later(ground: Groundwork, claims: ClaimTable, fraud_known: Floats, rows: Indexes) -> Floats:
    """Some rows of a table that holds the training claims and then later ones."""
    chronicle = Chronicle(claims, np.arange(len(claims)), fraud_known)
    return encode_rows(ground.inputs, ground.memory, claims, chronicle, rows)


def encode_rows(
    inputs: Sequence[Input], memory: Memory | None, claims: ClaimTable, chronicle: Chronicle, rows: Indexes
) -> Floats:
    past = partial(chronicle.past, memory, inputs) if memory else None
    return _examples(inputs, claims, rows, np.zeros(len(rows)), past).rows


def require_enough(outcomes: Floats) -> None:
    unlabelled = int(np.isnan(outcomes).sum())
    hint = f"; {unlabelled:,} claims have no label, or are younger than delay_days" if unlabelled else ""
    for outcome, name in ((1, "frauds"), (0, "legitimate claims")):
        if (count := int((outcomes == outcome).sum())) < LEAST_OF_EACH:
            raise InputError(
                f"too few {name} to learn from: the table has {count}, and at least {LEAST_OF_EACH} are needed{hint}"
            )


def first_policy(history: ClaimTable) -> Policy:
    costs, amounts = history.spec.costs, history.amounts[history.amounts > 0]
    if costs.average_claim is None and not len(amounts):
        raise InputError(f"{history.spec.columns.amount} has no amount above zero; set average_claim under [costs]")
    average = costs.average_claim or float(amounts.mean())
    return Policy(costs.investigation, average, costs.recovery_rate, costs.audit_share)
