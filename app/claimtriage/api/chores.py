"""Work that a worker does off the requests' path, each kind in a thread of its own."""

import threading
from collections.abc import Callable, Sequence

from claimtriage.api.gateway import explain
from claimtriage.service.deployment import Deployment

IDLE_SECONDS, FAILED_SECONDS = 0.5, 5.0
Chore = Callable[[Deployment], bool]  # does one short round, and says whether more is waiting


class Chores:
    def __init__(self, deployment: Deployment, chores: Sequence[Chore]) -> None:
        self._deployment, self._stopping = deployment, threading.Event()
        self._threads = [threading.Thread(target=self._repeat, args=(chore,), daemon=True) for chore in chores]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _repeat(self, chore: Chore) -> None:
        pause = IDLE_SECONDS
        while not self._stopping.wait(pause):
            try:
                pause = 0.0 if chore(self._deployment) else IDLE_SECONDS
            except Exception as error:
                explain(error)
                pause = FAILED_SECONDS
