"""What uvicorn's connections lack.

It waits for ever for a request's head, of any size, and for a reader. And it loses the body of a request that offers
to change protocol, as those of Java's HTTP client do. It also sends a reply's head and body apart.
"""

import asyncio
import sys
from typing import Any

from httptools import HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from claimtriage.api.bodies import ARRIVED, SCORE

STALL_SECONDS = 15  # a stalled connection is closed at the second look, so after up to twice this
MAX_HEAD = 64 * 1024


class OnePacket:
    """A transport that keeps the head of a 200 for the body that follows at once, since each send is costly."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self.close, self.is_closing = transport.write, transport.close, transport.is_closing
        self._head = b""

    def write(self, data: bytes) -> None:
        if self._head or not data.startswith(b"HTTP/1.1 200"):
            self._write(self._head + data)
            self._head = b""
        else:
            self._head = data


class Connection(HttpToolsProtocol):
    """One slow timer a connection, which costs its requests nothing. `bodies` limits the bodies."""

    _head_size = 0
    _offer_ends: int | None = None  # where the parser stopped in the data, after a head with an Upgrade line

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._one_packet: Any = OnePacket(transport)
        self._look(None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_look.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        request = self.scope
        super().data_received(data)
        while self._offer_ends is not None:
            data, self._offer_ends = self._head_without_offer() + data[self._offer_ends :], None
            self.parser = HttpRequestParser(self)
            super().data_received(data)
        if request is not self.scope:
            self._head_size = 0
            self._hasten()
        elif request and "method" not in request:  # which uvicorn fills in when the head is whole
            self._head_size += len(data)
            if self._head_size > MAX_HEAD:
                self.send_400_response(f"A request's head may have at most {MAX_HEAD:,} bytes.")

    def _hasten(self) -> None:
        """For a claim that came in one piece, as nearly all do. Its task has not started yet."""
        cycle = self.cycle
        if cycle and not cycle.more_body and cycle.scope["path"] == SCORE:
            cycle.transport, cycle.scope["state"][ARRIVED] = self._one_packet, True

    def _should_upgrade(self) -> bool:
        """Has uvicorn start no request for a head with an offer, and call the method below."""
        return self.scope["method"] != "CONNECT"

    def handle_websocket_upgrade(self) -> None:
        stop = sys.exception()
        assert isinstance(stop, HttpParserUpgrade)
        self._offer_ends = stop.args[0]

    def _head_without_offer(self) -> bytes:
        first = b"%b %b HTTP/%b" % (self.scope["method"].encode(), self.url, self.scope["http_version"].encode())
        return b"\r\n".join([first, *(b"%b: %b" % line for line in self.headers if line[0] != b"upgrade"), b"\r\n"])

    def _look(self, earlier: object) -> None:
        unread = self.transport.get_write_buffer_size()
        # Any byte stops the keep-alive timer, even one of a body that has already been refused.
        awaited = (not self.cycle or self.cycle.response_complete) and not self.timeout_keep_alive_task
        stall = (self.cycle, unread) if unread or awaited else None
        if stall and stall == earlier:
            self.transport.abort()
        else:
            self._next_look = self.loop.call_later(STALL_SECONDS, self._look, stall)
