"""kill -9 of a worker, the server, `train` and a migration; and a damaged model."""

import os
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import psutil
import sqlalchemy as sa

from claimtriage.api import app
from claimtriage.model import bundle
from claimtriage.service import deployment
from claimtriage.store import database, tables
from tests.processes.traffic import Traffic, health, sqlite_only
from tests.support.claims import honest
from tests.support.commands import output
from tests.support.databases import count, format_of, rows
from tests.support.servers import Client, Process, command_line, listens, problem, serving, wait_until
from tests.upgrade.test_format_0001 import KEYS, OLD

PAUSE = """
import os, sqlalchemy as sa

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def pause(connection, cursor, statement, *_):
    if {sql!r} in statement:
        os.write(1, b"paused\\n")
        os.read(0, 1)
"""
OLD_CLAIM, OLD_REPLY = (OLD["decided"][-1][part] for part in ("claim", "reply"))


@contextmanager
def paused(site, prelude, *arguments):
    """A command that has stopped midway. Closing its input lets it go on; otherwise it is killed."""
    command, pipes = command_line(*arguments, prelude=prelude), dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=site.folder, env=os.environ | site.environment, **pipes) as process:
        try:
            assert process.stdout.readline() == b"paused\n"
            yield process
        finally:
            process.kill()


def test_a_killed_worker_is_replaced_and_a_killed_server_frees_its_port(site):
    key = site.key()
    with Process(site, workers=2) as server, ExitStack() as later, Traffic(site, server.port, key) as traffic:
        traffic.flows()
        for started in server.log("Application startup complete."):
            os.kill(started["process"], signal.SIGKILL)
            traffic.flows()
        wait_until(lambda: server.logged("startup complete") == 4)
        server.kill()
        wait_until(lambda: not listens(server.port))
        later.enter_context(serving(site, port=server.port))
        traffic.flows()
    assert traffic.retries


@sqlite_only
def test_a_frozen_worker_is_replaced(site):
    key, prelude = site.key(), "from claimtriage.api import server; server.FROZEN_SECONDS = 6"
    with Process(site, workers=2, prelude=prelude) as server, Traffic(site, server.port, key) as traffic:
        traffic.flows()
        frozen = server.log("Application startup complete.")[0]["process"]
        os.kill(frozen, signal.SIGSTOP)
        wait_until(lambda: not psutil.pid_exists(frozen) and server.logged("startup complete") >= 3)
        traffic.flows()


STOP_IN_THE_SECOND_CHUNK = """
import os
from claimtriage.store import labels
add, calls = labels.add, []

def add_and_pause(*arguments):
    add(*arguments)
    calls.append(1)
    if len(calls) == 2:
        os.write(1, b"paused\\n")
        os.read(0, 1)

labels.add = add_and_pause
"""
STOP_WITH_THE_FOLDER_WRITTEN = PAUSE.format(sql="INSERT INTO promotions")


def test_train_that_is_killed_is_finished_by_running_it_again(empty_site, trained):
    site, spec = empty_site, empty_site.folder / "spec.toml"
    spec.write_text(trained.spec.read_text() + '[model]\nmembers = ["naive_bayes"]\n')
    arguments = "train", trained.table, "--spec", spec
    with serving(site, site.key()) as api:
        for prelude, stored in [(STOP_IN_THE_SECOND_CHUNK, 1000), (STOP_WITH_THE_FOLDER_WRITTEN, 1500)]:
            with paused(site, prelude, *arguments):
                pass
            assert count(site.database, tables.claims.revisions) == count(site.database, tables.claims.labels) == stored
            assert "no model yet" in problem(api.get("/health"), 503)
        assert (site.models_dir / "1").is_dir()
        output(site, *arguments)
        assert api.score(honest())["model_version"] == "1"
    assert count(site.database, tables.claims.revisions) - 1 == count(site.database, tables.claims.labels) == 1500


def upgrading(site):
    return paused(site, PAUSE.format(sql="CREATE TABLE erasures"), "keys", "list")


def test_a_first_start_that_is_killed_leaves_no_tables(empty_site):
    with upgrading(empty_site):
        pass
    assert sa.inspect(empty_site.database.engine).get_table_names() == []
    assert empty_site.key()


def test_an_upgrade_that_is_killed_is_undone_and_made_again(old_site):
    with upgrading(old_site):
        pass
    assert format_of(old_site) == ("0001", False)
    with serving(old_site, KEYS["admin"]) as api:
        assert api.score(OLD_CLAIM) == OLD_REPLY
    assert format_of(old_site) == (database.FORMAT, True)
    assert count(old_site.database, tables.claims.decisions) == len(OLD["decided"])


def test_a_worker_waits_out_a_long_upgrade_by_another(old_site, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.3)
    monkeypatch.setattr(app, "START_SECONDS", 0)
    with upgrading(old_site) as upgrade, serving(old_site, KEYS["admin"]) as api:
        for refusal in (api.get("/health"), api.post("/score", json=OLD_CLAIM)):
            assert problem(refusal, 503) == "the database's upgrade has not finished"
        assert api.read("/health/live")
        upgrade.stdin.close()
        assert upgrade.wait() == 0
        wait_until(lambda: health(api) == 200)
        assert api.score(OLD_CLAIM) == OLD_REPLY


@sqlite_only
def test_a_server_with_a_damaged_model_says_so_and_recovers(site):
    key, path, files = site.key(), site.models_dir / "1" / bundle.MODEL, tables.models.model_files
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    with site.database.write() as connection:
        connection.execute(files.update().filter_by(name=bundle.MODEL).values(content=whole[:-1]))
    prelude = f"import {deployment.__name__} as d; d.RELOAD_SECONDS = 0"
    with Process(site, prelude=prelude) as server, Client(server.port, key) as api:
        for refusal in (api.get("/health"), api.post("/score", json=honest())):
            assert "model.json is missing or does not match its checksum" in problem(refusal, 503)
        path.write_bytes(whole)
        assert health(api) == 200
        api.score(honest())
    assert rows(site.database, sa.select(tables.claims.decisions.c.model_version)) == [(1,)]
