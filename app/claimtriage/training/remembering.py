"""Learning what a version remembers: which streams to keep, the peers' norms, routine copies and spending profiles."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from claimtriage.arrays import Floats, Indexes
from claimtriage.claims.claim_table import CHUNK, ClaimTable
from claimtriage.claims.schema import Schema
from claimtriage.claims.values import Kind
from claimtriage.features.clusters import Kinds
from claimtriage.features.history import duplicates
from claimtriage.features.history.chronicle import Chronicle
from claimtriage.features.history.duplicates import Duplicates
from claimtriage.features.history.events import Stream, tag
from claimtriage.features.history.measures import ALWAYS, AT_ZERO, FOR_PAIRS, MEASURES, Norms
from claimtriage.features.history.memory import SPENDING, Memory
from claimtriage.features.inputs import Input, Remembered
from claimtriage.training.spending import learn_spending

PEERS = 5  # the fewest claims that make a norm
FEW_VALUES = 40
ROUTINE_SHARE, ROUTINE_COUNT = 0.05, 5
BUSY = 30  # earlier claims under one key
SAMPLE = 50_000


def learn_memory(
    history: ClaimTable,
    schema: Schema,
    fraud: Floats,
    chronicle: Chronicle,
    kinds: Kinds | None,
    leaks: Collection[str],
) -> Memory:
    spec, roles = schema.spec, schema.spec.columns
    sample = np.sort(np.random.default_rng(spec.model.seed).permutation(np.flatnonzero(fraud != 1))[:SAMPLE])
    kind = tuple(axis.column for axis in kinds.axes if axis.values) if kinds else ()
    parties = [*((name,) for name in roles.entities), *combinations(roles.entities, 2)]
    streams = tuple(_stream(schema, party, (), kind) for party in parties)
    found = _duplicates(history, schema, sample, chronicle, kind, leaks)
    if found and len(found.stream.party) > 1 and not found.stream.within:  # a pair's measures can share its events
        streams = tuple(found.stream if stream.party == found.stream.party else stream for stream in streams)
    spenders = [s for s in streams[: len(roles.entities)] if spec.history.spender in (None, s.party[0])]
    return Memory(
        streams,
        history.dated,
        spec.labels.delay_days if history.dated else 1,
        _norms(history.take(sample), kind),
        found,
        learn_spending(chronicle, spenders, sample, spec.model.seed) if roles.amount else None,
        kinds,
    )


def _stream(schema: Schema, party: tuple[str, ...], within: tuple[str, ...], tagged: tuple[str, ...]) -> Stream:
    time, amount = schema.spec.columns.time, schema.spec.columns.amount
    reading = tuple(schema.by_name[name] for name in dict.fromkeys((*party, *within, *tagged, time, amount)) if name)
    return Stream(party, within, tagged, time, amount, reading)


def _norms(honest: ClaimTable, kind: tuple[str, ...]) -> Norms:
    amounts = defaultdict(list)
    for claim, amount in zip(honest.claims(), honest.amounts.tolist(), strict=True):
        if amount > 0:
            amounts[tag(claim, kind)].append(amount)
    tags = sorted(key for key, found in amounts.items() if len(found) >= PEERS)
    overall = [amount for found in amounts.values() for amount in found] or [1.0]
    return Norms(np.array(tags), np.array([np.median(found) for found in (*map(amounts.__getitem__, tags), overall)]))


def _duplicates(
    history: ClaimTable,
    schema: Schema,
    honest: Indexes,
    chronicle: Chronicle,
    kind: tuple[str, ...],
    leaks: Collection[str],
) -> Duplicates | None:
    roles, choices = schema.spec.columns, schema.spec.duplicates
    party = choices.key or roles.entities
    if not party:
        return None
    names = choices.same or [name for name in schema.by_name if name not in (*roles.id, *leaks)]
    columns = tuple(schema.by_name[name] for name in names if name not in party)
    open_to_model = [column for column in columns if column.name not in roles.protected]
    coded = tuple(column.name for column in open_to_model if _is_coded(column.name, schema))
    # The tag leaves out the dates and the amount, so that a claim with one of them changed still shares it.
    rest = tuple(c.name for c in open_to_model if c.name not in (*coded, roles.amount) and c.kind is not Kind.DATE)
    found = Duplicates(_stream(schema, party, coded, rest), columns, roles.protected, kind, ())
    found = replace(found, arrival=roles.time if history.dated and not choices.same else None)
    earlier = chronicle.recall(found.stream, honest[:: len(honest) // CHUNK + 1])[1].counts
    if roles.amount and roles.amount in names and (earlier >= BUSY).mean() >= 0.01:
        found = replace(found, by_price=_stream(schema, party, (*coded, roles.amount), rest))
    return replace(found, routine=tuple(sorted(_routine(found, history, honest, chronicle))))


def _is_coded(name: str, schema: Schema) -> bool:
    """Whether a column's values come from a list, so that another value is another thing and not a misspelling."""
    values = schema.profiles[name].categories if name in schema.profiles else ()
    if not values or "name" in name.lower():
        return False
    return len(values) <= FEW_VALUES or all(re.fullmatch(r"\S*\d\S*", value) for value in values)


def _routine(
    found: Duplicates, history: ClaimTable, honest: Indexes, chronicle: Chronicle
) -> Iterator[tuple[float, float]]:
    """The kinds of claim of which honest copies are common, each up to an amount: fares excuse no copied operation."""
    sizes, copied = defaultdict[float, list[float]](list), defaultdict[float, list[float]](list)
    for rows in np.array_split(honest, len(honest) // CHUNK + 1):
        claims = history.take(rows).claims()
        repeats = found.find(claims, *chronicle.recall(found.stream, rows), chronicle.lookup)
        for claim, similar in zip(claims, repeats.similar, strict=True):
            sizes[key := tag(claim, found.kind)].append(found.size(claim))
            if found.is_suspect_copy(claim, similar):
                copied[key].append(found.size(claim))
    for key, copies in copied.items():
        ceiling = 2 * float(np.quantile(copies, 0.9, method="lower"))
        if len(copies) >= max(ROUTINE_COUNT, ROUTINE_SHARE * sum(size <= ceiling for size in sizes[key])):
            yield key, ceiling


def propose_remembered(memory: Memory, schema: Schema) -> Iterator[Input]:
    roles = schema.spec.columns
    kind = memory.streams[0].tagged if memory.streams else ()
    has = {"claims": True, "frauds": roles.time, "amount": roles.amount, "kind": kind, "dates": memory.dated}

    def noun(column: str) -> str:
        """An input is known by its words, so two entities must not share them."""
        shared = any(other != column and _noun(other) == _noun(column) for other in roles.entities)
        return column if shared else _noun(column)

    def remembered(measure: str, stream: int, window: float, party: tuple[str, ...], says: str, without: str) -> Input:
        needs = MEASURES[measure].needs.split() if measure in MEASURES else []
        days = window + (memory.delay if "frauds" in needs else 0)
        nouns = {
            "party": " and ".join(map(noun, party)) + {1: "", 2: " pair"}.get(len(party), " group"),
            "kind": " and ".join(map(noun, kind)),
            "amount": roles.amount,
            "days": f"{days:g}",
            "window": "" if window >= ALWAYS else " in the last day" if days == 1 else f" in the last {days:g} days",
        }
        on_amount = says.startswith("{amount}") or measure == SPENDING
        field = roles.amount if on_amount and roles.amount else party[-1]
        reads = (*party, *([roles.amount] if roles.amount and (on_amount or "amount" in needs) else ()))
        reads += (*(kind if "kind" in needs else ()), *([roles.time] if roles.time and memory.dated else ()))
        before, _, after = says.replace("{percent}", "{}").partition("{}")
        before, after, without, zero = (p.format(**nouns) for p in (before, after, without, AT_ZERO.get(measure, "")))
        return Remembered(field, measure, stream, window, reads, before, after, without, "{percent}" in says, zero)

    for number, stream in enumerate(memory.streams):
        for name, measure in MEASURES.items():
            wanted = name in FOR_PAIRS if len(stream.party) > 1 else number == 0 or name != "against_peers"
            if wanted and all(has[need] for need in measure.needs.split()):
                for window in (window for window in measure.windows if memory.dated or window >= ALWAYS):
                    yield remembered(name, number, window, stream.party, measure.says, measure.without)
    if memory.duplicates:
        for name, sentences in duplicates.SENTENCES.items():
            if memory.dated or name != "repeat_days":
                yield remembered(name, 0, ALWAYS, memory.duplicates.stream.party, *sentences)
    if memory.spending:
        says = "This amount makes this {party}'s recent spending {percent} less likely"
        without = "There are too few amounts to judge this {party}'s spending by"
        yield remembered(SPENDING, 0, ALWAYS, memory.spending.stream.party, says, without)


def _noun(column: str) -> str:
    """Provider_ID as "provider"."""
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column)).strip().lower()
    return re.sub(r" (id|no|nr|number|code|key)$", "", words) or column
