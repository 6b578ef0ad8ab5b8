"""What a process costs, together with every process that it starts."""

import resource
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

SAMPLE_SECONDS = 0.1


@dataclass
class Cost:
    seconds: float = 0.0
    cpu: float = 0.0  # seconds
    memory: int = 0  # the peak of the resident bytes; libraries that processes share count once for each


class Figure(NamedTuple):
    title: str
    size: str  # what is ten times larger in the second run
    value: float
    unit: str
    cost: Cost


@contextmanager
def watching(pid: int) -> Iterator[Cost]:
    """The cost of a running process during the block."""
    process, cost, done = psutil.Process(pid), Cost(), threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):  # one of them has just ended
            cost.memory = max(cost.memory, sum(one.memory_info().rss for one in (process, *process.children(True))))

    def keep_sampling() -> None:
        while not done.wait(SAMPLE_SECONDS):
            sample()

    sampler, started, used = threading.Thread(target=keep_sampling), time.perf_counter(), _cpu(process)
    sampler.start()
    try:
        yield cost
        cost.seconds, cost.cpu = time.perf_counter() - started, _cpu(process) - used
        sample()
    finally:
        done.set()
        sampler.join()


def run(command: Sequence[str], folder: Path, environment: Mapping[str, str]) -> Cost:
    before = _cpu_of_ended_children()
    with (
        subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        ) as child,
        watching(child.pid) as cost,
    ):
        errors = child.communicate()[1]
    if child.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{errors.decode(errors='replace')}")
    cost.cpu = _cpu_of_ended_children() - before
    return cost


def _cpu(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        return sum(sum(one.cpu_times()[:2]) for one in (process, *process.children(True)))
    return 0.0


def _cpu_of_ended_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
