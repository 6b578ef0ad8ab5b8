"""The past of the claims in a live batch, from the index. It runs under the write lock."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import pairwise

import numpy as np
from sqlalchemy import Connection

from claimtriage.claims.schema import Claim
from claimtriage.features.history.births import Births
from claimtriage.features.history.events import Events, Filed, Seen
from claimtriage.features.history.memory import Past
from claimtriage.service.deployment import Live
from claimtriage.service.indexing import forget, fraud_known, stored_claims
from claimtriage.store import clusters, events, labels
from claimtriage.store.claims import last_two


def recall_and_record(
    connection: Connection,
    live: Live,
    ids: Sequence[str],
    claims: Sequence[Claim],
    sequences: Sequence[int],
    stored: Collection[str],
    last_sequence: int,
    last_label: int,
) -> Past:
    """The claims' revisions are written already. `stored` are the ids that were there before the batch."""
    model, memory = live.model, live.model.memory
    if memory is None:
        return Past()
    filed = {stream: stream.file(claims, sequences) for stream in model.streams}
    standing = labels.standing(connection, stored)
    since = np.array([fraud_known(standing.get(claim_id)) for claim_id in ids])
    asked = [filed[stream].of_frauds() if frauds else filed[stream] for stream, frauds in model.needs]

    # Events go in before the look-up, and sequence numbers hide the later ones. A revision replaces its claim's
    # events, so the claims before it have to look first.
    first = {claim_id: at for at, claim_id in reversed(list(enumerate(ids)))}
    revised = {at for at, claim_id in enumerate(ids) if claim_id in stored or first[claim_id] < at}
    runs: list[list[Seen]] = []
    for start, end in pairwise(sorted({0, *revised, len(ids)})) if filed else ():
        run = slice(start, end)
        if start in revised:
            forget(connection, model.schema, filed, last_two(connection, ids[start], sequences[start]))
        events.add(connection, Events.joined(own.take(run).events(since[run]) for own in filed.values()))
        together = Filed(np.concatenate([f.keys[run] for f in asked]), np.concatenate([f.facts[run] for f in asked]))
        runs.append(events.recall(connection, together).split(len(asked)))
    events.set_marks(connection, [events.Mark(stream.id, last_sequence, last_label) for stream in filed])

    seen = dict(zip(model.needs, map(Seen.joined, zip(*runs, strict=True)), strict=True))
    past = memory.consider(model.inputs, claims, filed, seen, partial(stored_claims, connection, model.schema))
    if memory.kinds:
        births = Births(memory.kinds, partial(clusters.load, connection, live.model_version))
        past.signal("novel", births.novel(claims))
        for family, born in births.families.items():
            clusters.save(connection, live.model_version, family, born)
    return past
