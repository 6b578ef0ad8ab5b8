"""`claimtriage serve` as real processes: workers, signals and logs."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
import sqlalchemy as sa

from claimtriage.service.access import revoke_key
from claimtriage.service.learning import versions
from claimtriage.store import tables
from tests.support.claims import honest, suspect
from tests.support.databases import failing_commits, rows
from tests.support.servers import HOST, PATIENCE, Client, Process, at_once, problem, serving, status_on, wait_until

sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


def a_client_of_each_worker(server, key, stack):
    """A client keeps its connection, and the log says which worker took it."""
    found = {}

    def connect():
        client, seen = stack.enter_context(Client(server.port, key)), len(server.log("request"))
        client.get("/nowhere")
        found[wait_until(lambda: server.log("request")[seen:])[0]["process"]] = client
        return len(found) == server.workers

    wait_until(connect)
    return list(found.values())


def test_two_workers_act_as_one(site, trained):
    with Process(site, workers=2) as server, ExitStack() as stack:
        clients = a_client_of_each_worker(server, site.key(), stack)
        shared = [suspect() for _ in range(25)]
        one, other = at_once(lambda api: [(api.score(claim), api.score(honest())) for claim in shared], clients)
        assert [pair[0] for pair in one] == [pair[0] for pair in other]
        assert sorted(rows(site.database, sa.select(tables.claims.decisions.c.sequence))) == [
            (n,) for n in range(1, 76)
        ]

        for api in clients:
            assert api.metric("decisions_total", decision="auto_accept") == 50
            assert api.metric("decisions_total", decision="investigate") == api.metric("open_cases") == 25
            wait_until(lambda api=api: api.metric("request_seconds_count", route="/score") == 100)

        versions.promote(site, site.install(trained), "test")
        assert [api.score(honest())["model_version"] for api in clients] == ["2", "2"]
        assert [api.metric("model_version") for api in clients] == [2, 2]
        revoke_key(site.database, "admin")
        for api in clients:
            problem(api.post("/score", json=honest()), 401)


@sqlite_only
@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_what_was_accepted(site, workers):
    claim = honest()
    content = json.dumps(claim).encode()
    with Process(site, workers=workers) as server, Client(server.port, site.key()) as api:
        with api.begin_post("/score", len(content)) as (connection, status):
            assert status == 100
            server.terminate()
            wait_until(lambda: server.logged("Waiting for connections to close"))
            connection.sendall(content)
            assert status_on(connection) == 200
        assert server.wait(PATIENCE) == 0
    assert rows(site.database, sa.select(tables.claims.revisions.c.claim_id)) == [(claim["claim_id"],)]
    assert list(server.temporary.iterdir()) == []


def test_every_200_survives_kill_9_under_load(site):
    key, acknowledged = site.key(), []

    def send(port):
        with Client(port, key) as api, suppress(httpx.TransportError):
            while True:
                acknowledged.append(api.score(suspect()))

    with ThreadPoolExecutor(8) as pool, Process(site) as server:
        site.database.close()  # so that the restart has to recover the write-ahead log
        senders = [pool.submit(send, server.port) for _ in range(8)]
        wait_until(lambda: len(acknowledged) >= 200)
    assert [sender.result() for sender in senders] == [None] * 8
    with serving(site, key) as api:
        assert api.batch([suspect(claim_id=reply["claim_id"]) for reply in acknowledged]) == acknowledged


def test_logs_are_json_with_no_claim_data(site):
    key, claim = site.key(), suspect(claim_id="PRIVATE-1", make="PRIVATE", amount=987654.25)
    with Process(site) as server, Client(server.port, key) as api:
        api.score(claim)
        api.claim("PRIVATE-1")
        api.verdict("PRIVATE-1", "fraud", note="PRIVATE")
        api.post("/score", json=claim | {"amount": "PRIVATE"})
        api.post("/feedback", json={"PRIVATE": "PRIVATE"})
        api.get("/PRIVATE?PRIVATE")
        with failing_commits(site.database, tables.claims.decisions):
            api.post("/score", json=claim | {"age": 41})
        server.terminate()
        server.wait(PATIENCE)
    assert all(line.keys() >= {"time", "level", "process", "event"} for line in server.log())
    assert [line["status"] for line in server.log("request")] == [200, 201, 422, 422, 404, 503]
    assert [line["decisions"] for line in server.log("scored")] == [1]
    assert "foreign key" in server.log("the database is unavailable")[0]["cause"].lower()
    assert not any(map(server.logged, ("PRIVATE", "987654.25", key)))
    assert server.out.read_text() == ""


@sqlite_only
@pytest.mark.parametrize("options", [["serve"], ["serve", "--workers", "2"]])
def test_a_port_in_use_is_named(site, options):
    with socket.create_server((HOST, 0)) as taken:
        command = [sys.executable, "-m", "claimtriage", *options, "--port", str(taken.getsockname()[1])]
        ended = subprocess.run(
            command, env=os.environ | site.environment, capture_output=True, text=True, timeout=PATIENCE
        )
    assert ended.returncode != 0
    assert "already in use" in ended.stderr and "Traceback" not in ended.stderr
