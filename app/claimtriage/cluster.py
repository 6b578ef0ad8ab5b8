"""Spreading work over a Dask cluster. What runs side by side goes through joblib, so this names its backend."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import version

from claimtriage.errors import InputError, UnavailableError
from claimtriage.model.bundle import LIBRARIES

WAIT_SECONDS = 15


@contextmanager
def spread_over(scheduler: str | None) -> Iterator[None]:
    """Within the block, use the cluster at this address; with none, this machine's cores."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs an extra: install claimtriage with [dask]") from None
    from joblib import parallel_config

    try:
        client = Client(scheduler, timeout=WAIT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise UnavailableError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        try:
            client.run_on_scheduler(_releases)  # type: ignore[no-untyped-call]
        except ImportError:  # it unpacks each task to see what the task depends on
            raise UnavailableError(f"the Dask scheduler at {scheduler} needs claimtriage installed too") from None
        try:
            client.wait_for_workers(1, timeout=WAIT_SECONDS)
        except TimeoutError:
            raise UnavailableError(f"the Dask scheduler at {scheduler} has no workers") from None
        ours = _releases()
        for worker, theirs in client.run(_releases, on_error="return").items():
            if theirs != ours:
                raise UnavailableError(f"the Dask worker {worker} needs this machine's releases: {ours}")
        try:
            with parallel_config("dask", n_jobs=-1):
                yield
        except (CancelledError, KilledWorker) as error:
            raise UnavailableError(f"the Dask cluster at {scheduler} did not finish the work") from error


def _releases() -> str:
    """Other releases could give other results."""
    return ", ".join(f"{name} {version(name)}" for name in (*LIBRARIES, "scipy", "imbalanced-learn", "hmmlearn"))
