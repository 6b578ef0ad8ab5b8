"""Send a fixed list of requests, each once. Bare sockets, since an HTTP library would cost more than the server."""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from benchmarks.speed.meter import Cost, watching

_LENGTH = re.compile(rb"(?i)content-length: *(\d+)")


class Timed(NamedTuple):
    rate: float  # requests a second
    median: float  # milliseconds
    p99: float
    cost: Cost


@dataclass(frozen=True)
class Client:
    port: int
    pid: int  # the server's
    key: str

    def send(self, route: str, bodies: Sequence[str], connections: int = 1) -> Timed:
        """`route` is a method and a path."""
        head = f"{route} HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {self.key}\r\n"
        head += "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n"
        requests = iter([head.encode() % len(body) + body for body in map(str.encode, bodies)])

        async def together() -> list[list[float]]:
            return await asyncio.gather(*(self._converse(route, requests) for _ in range(connections)))

        with watching(self.pid) as cost:
            waits = np.concatenate(asyncio.run(together()))
        median, p99 = np.percentile(1000 * waits, [50, 99])
        return Timed(len(waits) / cost.seconds, median, p99, cost)

    async def _converse(self, route: str, requests: Iterator[bytes]) -> list[float]:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        waits = []
        for request in requests:
            started = time.perf_counter()
            writer.write(request)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(_LENGTH.findall(head)[0]))
            waits.append(time.perf_counter() - started)
            # A refusal is quick, and would flatter the figures. A batch has its refusals among its items.
            if not head.startswith(b"HTTP/1.1 2") or (body.startswith(b"[") and b'"status":' in body):
                raise SystemExit(f"{route} was refused: {body[:500].decode(errors='replace')}")
        writer.close()
        return waits
