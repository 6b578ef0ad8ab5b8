"""Score a whole file with the live model, recording nothing."""

import gc
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from joblib import Parallel, delayed

from claimtriage.claims.claim_table import CHUNK, ClaimTable, read_later_table
from claimtriage.decision.policy import Policy
from claimtriage.features.history.memory import Past
from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.service.bulk.file_history import FileHistory
from claimtriage.service.bulk.score_sheets import as_sheet, check_scores_out, write_sheets
from claimtriage.service.deciding.assessment import Assessment, assess
from claimtriage.service.deployment import Deployment, Live
from claimtriage.service.indexing import catch_up
from claimtriage.store import cases, claims

SPREAD_FROM = 50_000  # claims; for fewer, other processes would take longer to start than they save
Result = TypeVar("Result")


class Parcel(NamedTuple):
    """What is live, in a form that travels to other processes. It holds no secret, and they need no database."""

    files: tuple[tuple[str, bytes], ...]
    model_version: int
    policy: Policy
    policy_version: int


def read_to_score(live: Live, path: Path, formats: Mapping[str, str] | None = None) -> ClaimTable:
    return read_later_table(path, live.model.schema, live.model.required, live.model.used, formats)


def assess_table(
    deployment: Deployment,
    live: Live,
    table: ClaimTable,
    keep: Callable[[list[Assessment]], Result],
    *,
    hindsight: bool = True,
) -> Iterator[Result]:
    """What `keep` makes of the table's assessments, a chunk at a time and in the table's order.

    Without `hindsight`, the cases and verdicts that these claims have had since are left out.
    """
    catch_up(deployment.database, live.model)
    parcel = Parcel(tuple(bundle.pack(live.model, b"").items()), live.model_version, live.policy, live.policy_version)
    with deployment.database.read() as connection:
        history = FileHistory(connection, live, live.model.memory, table, hindsight) if live.model.memory else None
        jobs = (
            delayed(_assess_chunk)(
                parcel,
                chunk,
                cases.held(connection, claims.stored_among(connection, chunk.ids.to_list())) if hindsight else set(),
                history.past(start, chunk.claims()) if history else None,
                keep,
            )
            for start, chunk in zip(range(0, len(table), CHUNK), table.chunks(), strict=True)
        )
        processes = -1 if len(table) >= SPREAD_FROM else None  # None leaves it to `cluster.spread_over`
        yield from Parallel(processes, return_as="generator", batch_size=1, max_nbytes=None)(jobs)


def score_file(deployment: Deployment, path: Path, out: Path, formats: Mapping[str, str]) -> tuple[ClaimTable, int]:
    """Returns the claims and how many of them to investigate."""
    check_scores_out(out, path)
    live = deployment.live()
    table = read_to_score(live, path, formats)
    return table, write_sheets(assess_table(deployment, live, table, as_sheet), out)


def _assess_chunk(
    parcel: Parcel, chunk: ClaimTable, held: set[str], past: Past | None, keep: Callable[[list[Assessment]], Result]
) -> Result:
    live = Live(_model(parcel.files), *parcel[1:])
    gc.disable()  # replies hold no cycles, and collections would walk them over and over
    try:
        return keep(assess(live, chunk.ids.to_list(), chunk.claims(), held, past).assessments)
    finally:
        gc.enable()


@lru_cache(1)
def _model(named: tuple[tuple[str, bytes], ...]) -> Model:
    """Unpacking replays the version's expected scores, so a machine that would score otherwise refuses."""
    files = dict(named)
    return bundle.unpack(files, bundle.checksum(files[bundle.MANIFEST]))
