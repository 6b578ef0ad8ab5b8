"""Running the service under uvicorn."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from multiprocessing.process import BaseProcess
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from claimtriage.api import logs
from claimtriage.api.bodies import BODY_SECONDS
from claimtriage.api.connections import Connection

OPEN_FILES = 65_536
FROZEN_SECONDS = 15  # a frozen worker is replaced before others give up on its write lock
MEMORY = "/dev/shm"
HTTP: dict[str, Any] = {
    "http": Connection,
    "access_log": False,  # its lines would hold claim ids
    "server_header": False,
    "proxy_headers": False,
    "ws": "none",
    "timeout_keep_alive": 75,  # longer than common proxies', so that they close first
}


def run(host: str, port: int, workers: int) -> None:
    """Serve until SIGTERM or Ctrl-C, and then finish the requests that were accepted."""
    # uvicorn raises the signal again once it has finished. Dying of it would look like a failure, and leave the folder.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    _allow_open_files()
    with _shared_metrics() if workers > 1 else nullcontext():
        uvicorn.run(
            f"{__name__}:start_worker",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            log_config=logs.CONFIG,
            timeout_graceful_shutdown=2 * BODY_SECONDS,
            timeout_worker_healthcheck=FROZEN_SECONDS,
            **HTTP,
        )


def start_worker() -> ASGIApp:
    from claimtriage.api.app import create_app  # the supervisor needs none of it

    if supervisor := multiprocessing.parent_process():
        threading.Thread(target=_stop_after, args=(supervisor,), daemon=True).start()
    return create_app()


def _stop_after(supervisor: BaseProcess) -> None:
    """uvicorn's workers outlive a supervisor that is killed, and would keep the port from the next one."""
    supervisor.join()
    os.kill(os.getpid(), signal.SIGTERM)


@contextmanager
def _shared_metrics() -> Iterator[None]:
    """In memory if possible: the files are mapped, and a full disk would crash the worker that counts."""
    place = MEMORY if "TMPDIR" not in os.environ and os.access(MEMORY, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="claimtriage-metrics-", dir=place) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        yield


def _allow_open_files() -> None:
    """With the usual 1,024, a crowd of clients would leave none for the database before any of them got a 503."""
    with suppress(ImportError, ValueError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES)
        if 0 <= soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))
