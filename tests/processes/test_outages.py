"""PostgreSQL restarts or falls silent, a replica freezes, and a disk fills up."""

import resource
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from claimtriage.store import postgresql, tables
from tests.processes.machines import Cluster, Relay, fill, small_disk
from tests.processes.traffic import Traffic, health, postgresql_only, sqlite_only
from tests.support.claims import honest, suspect
from tests.support.databases import count, rows
from tests.support.servers import Client, Process, Site, at_once, once, problem, serving, wait_until

UNAVAILABLE = "the database is unavailable"


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as started:
        yield started


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(postgresql, "QUIET_SECONDS", 0.2)


@pytest.fixture
def relayed(site, hurried):
    """A relay, and a client of a server that reaches its database through it."""
    with Relay(site.settings.database_url) as relay, serving(Site(relay.url, site.folder), site.key()) as api:
        yield relay, api


def installed(url, folder, trained):
    (site := Site(url, folder)).install(trained)
    return site


def test_postgresql_stops_crashes_and_comes_back(cluster, trained, tmp_path):
    site = installed(cluster.url, tmp_path, trained)
    with closing(site.database), serving(site, key := site.key()) as api, Traffic(site, api.port, key) as traffic:
        for mode in ("fast", "immediate"):
            traffic.flows()
            cluster.stop(mode)
            assert problem(down := api.get("/health"), 503) == UNAVAILABLE
            assert down.json()["database"] == "unavailable" and api.read("/health/live")
            cluster.start()
            wait_until(lambda: health(api) == 200)
        traffic.flows()
    assert traffic.retries


def test_a_database_that_only_reads_is_not_healthy(cluster, trained, tmp_path):
    cluster.administer("CREATE DATABASE standby")
    site = installed(cluster.url.removesuffix("postgres") + "standby", tmp_path, trained)
    key = site.key()
    site.database.close()
    cluster.administer("ALTER DATABASE standby SET default_transaction_read_only = on")
    with serving(site, key) as api:
        assert api.read("/models")
        assert problem(api.get("/health"), 503) == UNAVAILABLE
        cluster.administer("ALTER DATABASE standby RESET default_transaction_read_only")
        wait_until(lambda: health(api) == 200)
        api.score(honest())


@postgresql_only
def test_a_silent_network_gives_503_to_all_that_wait(relayed, site):
    relay, api = relayed
    api.score(honest())
    relay.silence()
    claims = [honest() for _ in range(60)]  # more than there are threads
    calls = [
        ("GET", "/health", None),
        *(("POST", "/score", claim) for claim in claims),
        *[("GET", "/cases", None)] * 30,
    ]
    for response in at_once(lambda call: api.request(*call[:2], json=call[2]), calls):
        assert problem(response, 503) == UNAVAILABLE
    relay.silent = False
    wait_until(lambda: health(api) == 200)
    assert [reply["revision"] for reply in api.batch(claims)] == [1] * 60
    assert count(site.database, tables.claims.decisions) == 61


@postgresql_only
@pytest.mark.parametrize("how", ["cut", "silence"])
def test_a_commit_whose_answer_is_lost_is_safe_to_retry(relayed, site, how):
    (relay, api), claim = relayed, suspect(claim_id="lost-answer")
    verdict = {"claim_id": "lost-answer", "verdict": "fraud", "note": "lost-note"}
    for path, content, marker, table in [
        ("/score", claim, b"INSERT INTO decisions", tables.claims.decisions),
        ("/feedback", verdict, b"lost-note", tables.claims.labels),
    ]:
        relay.lose_answer_to(marker, how)
        problem(api.post(path, json=content, headers=once("key")), 503)
        wait_until(lambda table=table: count(site.database, table))
        wait_until(lambda: health(api) == 200)
        assert api.post(path, json=content, headers=once("key")).is_success
        assert api.post(path, json=content).is_success
        assert count(site.database, table) == 1


@postgresql_only
def test_a_slow_statement_or_holder_is_not_taken_for_dead(empty_site, hurried, monkeypatch):
    assert rows(empty_site.database, sa.text("SELECT 1 FROM pg_sleep(1)")) == [(1,)]
    monkeypatch.setattr(postgresql, "FROZEN_SECONDS", 2.5)
    with empty_site.database.write() as connection:
        time.sleep(3)
        assert connection.scalar(sa.text("SELECT 1")) == 1


FREEZE = """
import os, signal
from claimtriage.service.deciding import scoring
from claimtriage.store import postgresql
postgresql.FROZEN_SECONDS, decide = 2, scoring.Batch.decide

def decide_and_freeze(batch):
    scoring.Batch.decide = decide
    decided = decide(batch)
    os.write(1, b"frozen")
    os.kill(os.getpid(), signal.SIGSTOP)
    return decided

scoring.Batch.decide = decide_and_freeze
"""


@postgresql_only
def test_a_frozen_replica_loses_the_write_lock_and_its_batch(api, site):
    claim = suspect()
    key = site.key(name="other")
    with ThreadPoolExecutor() as pool, Process(site, prelude=FREEZE) as replica, Client(replica.port, key) as other:
        stuck = pool.submit(other.post, "/score", json=claim)
        wait_until(replica.out.read_text)
        reply = api.score(claim)
        replica.send_signal(signal.SIGCONT)
        problem(stuck.result(), 503)
        wait_until(lambda: health(other) == 200)
        assert other.score(claim) == reply
    assert count(site.database, tables.claims.decisions) == 1


def outlasts_a_full_disk(site, port, key, fill_up, make_room):
    with Client(port, key) as api, Traffic(site, port, key) as traffic:
        traffic.flows()
        fill_up()
        wait_until(lambda: traffic.retries and health(api) == 503)
        assert problem(api.get("/health"), 503) == UNAVAILABLE
        assert api.get("/models").status_code == 200  # reads go on
        make_room()
        wait_until(lambda: health(api) == 200)
        traffic.flows()


@sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can change another process's limits")
def test_a_file_that_may_grow_no_further(site):
    key = site.key()
    site.database.close()
    with Process(site) as server:

        def limit(size):
            return lambda: resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

        outlasts_a_full_disk(site, server.port, key, limit(500_000), limit(resource.RLIM_INFINITY))
        assert server.logged("disk I/O error")
    assert rows(site.database, sa.text("PRAGMA integrity_check")) == [("ok",)]


def test_a_full_disk_under_sqlite(trained, tmp_path):
    with small_disk(tmp_path / "disk", 20) as disk:
        site = installed(f"sqlite:///{disk}/claimtriage.db", tmp_path, trained)
        key = site.key()
        site.database.close()
        with closing(site.database), serving(site, key) as api:
            outlasts_a_full_disk(site, api.port, key, lambda: fill(disk), (disk / "filler").unlink)
            assert rows(site.database, sa.text("PRAGMA integrity_check")) == [("ok",)]


def test_a_full_disk_under_postgresql(cluster, trained, tmp_path):
    with small_disk(cluster.folder / "disk", 40) as disk:
        cluster.own(disk)
        cluster.administer(f"CREATE TABLESPACE small LOCATION '{disk}'")
        cluster.administer("CREATE DATABASE cramped TABLESPACE small")
        site = installed(cluster.url.removesuffix("postgres") + "cramped", tmp_path, trained)
        with closing(site.database), serving(site, key := site.key()) as api:
            outlasts_a_full_disk(site, api.port, key, lambda: fill(disk), (disk / "filler").unlink)
        cluster.administer("DROP DATABASE cramped WITH (FORCE)")
        cluster.administer("DROP TABLESPACE small")
