"""Clients that stall, hang up, or send more than the service can take."""

import asyncio
import json
import socket
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest

from claimtriage.api import batcher, bodies, connections, gateway
from claimtriage.store import tables
from tests.processes.traffic import health
from tests.support.claims import honest, suspect
from tests.support.databases import count
from tests.support.servers import HOST, PATIENCE, Client, Process, body, status_on, wait_until


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.3)
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.3)


def request(api, path, content):
    sent = json.dumps(content).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: {HOST}\r\nAuthorization: {api.headers['Authorization']}\r\n"
    return f"{head}Content-Length: {len(sent)}\r\n\r\n".encode() + sent


def connect(api):
    return socket.create_connection((HOST, api.port), PATIENCE)


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while more := connection.recv(65_536):
            received += more
    return received


@pytest.mark.parametrize("sent", [0, 20], ids=["nothing", "half a head"])
@pytest.mark.parametrize("earlier", [0, 1], ids=["first request", "second request"])
def test_a_client_that_stalls_before_its_body_is_dropped(shared_api, impatient, earlier, sent):
    with connect(shared_api) as connection:
        if earlier:
            connection.sendall(request(shared_api, "/score", honest()))
            assert status_on(connection) == 200
        connection.sendall(request(shared_api, "/score", honest())[: sent or earlier])
        assert b"HTTP/1.1" not in until_closed(connection)


def test_requests_sent_together_get_whole_replies_in_order(shared_api):
    claims = honest(), honest(amount="lots"), suspect()
    sent = [request(shared_api, "/score", claim) for claim in claims]
    with connect(shared_api) as connection:
        connection.sendall(b"".join(sent[:2]) + sent[2].replace(b"Host:", b"Connection: close\r\nHost:"))
        replies = until_closed(connection).split(b"HTTP/1.1 ")[1:]
    assert [int(reply[:3]) for reply in replies] == [200, 422, 200]
    answers = [json.loads(reply.partition(b"\r\n\r\n")[2]) for reply in replies]
    assert [answer.get("claim_id") for answer in answers] == [claims[0]["claim_id"], None, claims[2]["claim_id"]]


def test_a_client_that_stalls_in_its_body_gets_408_and_may_not_linger(shared_api, impatient):
    whole = request(shared_api, "/score", claim := honest())
    with connect(shared_api) as connection:
        connection.sendall(whole[:-10])
        assert status_on(connection) == 408
        connection.sendall(whole[-10:-5])
        until_closed(connection)
    assert shared_api.get(f"/claims/{claim['claim_id']}").status_code == 404


def test_a_client_that_stops_reading_is_dropped_and_its_retry_gets_the_replies(api, site, impatient):
    claims = [suspect() for _ in range(1000)]
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.connect((HOST, api.port))
        # Enough replies to fill the system's buffers. Sending ends when the server hangs up.
        with pytest.raises(ConnectionError):
            connection.settimeout(PATIENCE)
            for _ in range(1000):
                connection.sendall(request(api, "/score/batch", claims))
    assert [reply["revision"] for reply in api.batch(claims)] == [1] * 1000
    assert count(site.database, tables.claims.decisions) == 1000
    wait_until(lambda: bodies.Body.held == 0)


def test_an_idle_connection_and_a_slow_answer_are_no_stall(api, site, impatient):
    with connect(api) as connection:
        with site.database.write():
            connection.sendall(request(api, "/score", honest()))
            with connect(api) as stalled:  # as a clock: it is dropped after the looks that must spare the other
                until_closed(stalled)
        assert status_on(connection) == 200
        with connect(api) as stalled:
            until_closed(stalled)
        connection.sendall(b"GET /health/live HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert until_closed(connection).endswith(b'{"status":"ok"}')


def test_an_endless_head_is_refused_and_a_long_one_is_not(shared_api):
    assert shared_api.get("/health/live", headers={"Cookie": "x" * 60_000}).status_code == 200
    with connect(shared_api) as connection, pytest.raises(ConnectionError):
        connection.sendall(b"GET /health/live HTTP/1.1\r\nCookie: ")
        for _ in range(1000):
            connection.sendall(b"x" * 65_536)


@pytest.mark.parametrize("chunked", [False, True], ids=["whole", "chunked"])
def test_an_offer_of_http_2_is_declined_and_its_claim_is_scored(shared_api, chunked):
    """Java's own HTTP client makes this offer on plain HTTP, unless told otherwise."""
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMAAABk"}
    for claim in (honest(), honest(remark="x" * 200_000)):
        content = json.dumps(claim).encode()
        answer = shared_api.post("/score", content=iter([content]) if chunked else content, headers=offer)
        assert body(answer)["claim_id"] == claim["claim_id"]
    with connect(shared_api) as connection:  # the head and the body in one read, and another request behind them
        head = b"\r\nConnection: Upgrade\r\nUpgrade: h2c\r\n"
        sent = request(shared_api, "/score", honest()).replace(b"\r\n", head, 1)
        connection.sendall(sent * 2 + b"GET /health/live HTTP/1.1\r\nConnection: close\r\n\r\n")
        assert until_closed(connection).count(b"HTTP/1.1 200") == 3


def test_a_client_that_hangs_up_is_stored_once_or_not_at_all(api, site):
    early, late = suspect(), suspect()
    with site.database.write():  # so that it is gone before its answer
        with connect(api) as connection:
            connection.sendall(request(api, "/score", late))
            wait_until(lambda: bodies.Body.held)
        with connect(api) as connection:
            connection.sendall(request(api, "/score", early)[:-1])
    wait_until(lambda: api.metric("request_seconds_count", route="/score") == 2)
    assert api.metric("request_seconds_count", status="499") == count(site.database, tables.claims.decisions) == 1
    assert api.score(late)["decision_id"] == api.claim(late["claim_id"])["decisions"][0]["decision_id"]
    assert count(site.database, tables.claims.decisions) == 1


async def flood(port, requests, refusals_until_release, release):
    """Sends all at once, each on its own connection. The writer that blocks them leaves after enough refusals."""
    statuses = Counter()

    async def send(one):
        reader, writer = await asyncio.open_connection(HOST, port)
        writer.write(one)
        status = int((await reader.readline()).split()[1])
        statuses[status] += 1
        if statuses[503] == refusals_until_release:
            release()
        writer.close()

    async with asyncio.timeout(PATIENCE):
        await asyncio.gather(*map(send, requests))
    return statuses


@pytest.mark.parametrize(
    ("path", "size", "room"),
    [("/score", 1, gateway.MAX_REQUESTS // 16), ("/score/batch", 1000, 8)],
    ids=["one", "batch"],
)
def test_ten_times_too_much_is_refused_without_waiting_and_in_bounded_memory(site, path, size, room):
    assert batcher.MAX_WAITING == 8 * 1000
    prelude = "from claimtriage.api import gateway; gateway.MAX_REQUESTS //= 16" if size == 1 else ""
    with Process(site, prelude=prelude) as server, Client(server.port, site.key()) as api:
        api.score(honest())
        contents = [[honest() for _ in range(size)] if size > 1 else honest() for _ in range(10 * room)]
        memory = psutil.Process(server.pid).memory_info
        before, grown, blocking = memory().rss, [], ExitStack()
        blocking.enter_context(site.database.write())

        def release():
            grown.append(memory().rss - before)
            blocking.close()

        with blocking:
            statuses = asyncio.run(flood(server.port, [request(api, path, one) for one in contents], 9 * room, release))
        assert statuses == {200: room, 503: 9 * room}
        assert grown[0] < 100e6
        assert count(site.database, tables.claims.decisions) == 1 + room * size
        assert health(api) == 200 and api.score(honest())
