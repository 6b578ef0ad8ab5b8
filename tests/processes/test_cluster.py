"""Work that is spread over other processes gives the results of one: on this machine, and on a Dask cluster."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager

import polars as pl
import pytest
from distributed import Client, LocalCluster
from joblib import Parallel, delayed

from claimtriage import cluster
from claimtriage.errors import UnavailableError
from claimtriage.model import bundle
from claimtriage.service.bulk import files
from tests.learning.test_retrain import QUICK, live_through
from tests.support.claims import later_table, synthetic_table
from tests.support.commands import output, printed_json, run
from tests.support.servers import HOST, PATIENCE, Site, free_port, listens, wait_until


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


@pytest.fixture(scope="module")
def scheduler():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": HOST, "dashboard_address": f"{HOST}:0"}
    with LocalCluster(processes=True, **options) as started:
        yield started.scheduler_address


def tasks_by_worker(scheduler):
    with Client(scheduler, set_as_default=False) as client:
        return client.run(lambda dask_worker: dask_worker.state.executed_count)


def spread(scheduler, command):
    """The command's result, provided that both workers had a part in it."""
    before = tasks_by_worker(scheduler)
    result = command("--scheduler", scheduler)
    assert [done > before[worker] for worker, done in tasks_by_worker(scheduler).items()] == [True, True]
    return result


def test_training_gives_the_same_model(empty_site, trained, scheduler):
    spread(scheduler, lambda *more: output(empty_site, "train", trained.table, "--spec", trained.spec, *more))
    assert bundle.read_folder(empty_site.models_dir / "1")[bundle.MODEL] == trained.files[bundle.MODEL]


def test_retraining_gives_the_same_model(empty_site, scheduler, tmp_path_factory):
    site = empty_site
    synthetic_table(500).write_csv(site.folder / "claims.csv")
    (site.folder / "spec.toml").write_text(QUICK)
    output(site, "train", "claims.csv", "--spec", "spec.toml")
    live_through(site, later_table(500))
    site.database.close()
    folder = shutil.copytree(site.folder, tmp_path_factory.mktemp("twin") / "site")
    with closing((twin := Site(f"sqlite:///{folder}/claimtriage.db", folder)).database):
        alone = printed_json(twin, "retrain")
    assert alone["challenge"]["gain"] is not None
    assert spread(scheduler, lambda *more: printed_json(site, "retrain", *more)) == alone
    assert len({bundle.read_folder(one.models_dir / "2")[bundle.MODEL] for one in (site, twin)}) == 1


def test_comparing_gives_the_same_figures(empty_site, trained, scheduler):
    def figures(*more):
        rows = "--only", "logistic*", "--only", "lightgbm"
        compared = printed_json(empty_site, "compare", trained.table, "--spec", trained.spec, *rows, *more)
        return {standing["name"]: standing["out_of_fold"] for standing in compared["comparison"]["standings"]}

    assert spread(scheduler, figures) == figures()


def test_a_file_gets_the_same_scores(site, scheduler, monkeypatch):
    def scores(*more):
        output(site, "score", "later.parquet", "--out", "scores.parquet", *more)
        return pl.read_parquet(site.folder / "scores.parquet")

    later_table(25_000).write_parquet(site.folder / "later.parquet")
    alone = scores()
    assert spread(scheduler, scores).equals(alone)
    monkeypatch.setattr(files, "SPREAD_FROM", 1)
    assert scores().equals(alone)


def test_an_address_with_no_scheduler_is_named(site, trained, monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", 0.2)
    with socket.socket() as unanswered:
        unanswered.bind((HOST, 0))
        address = f"tcp://{HOST}:{unanswered.getsockname()[1]}"
        result = run(site, "score", trained.table, "--out", "scores.csv", "--scheduler", address)
    assert result.code == 1 and f"no Dask scheduler answers at {address}" in result.err


@contextmanager
def dask_process(role, *options, prelude=""):
    start = f"{prelude}\nfrom distributed.cli.dask_{role} import main\nmain()"
    local = "--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"
    with subprocess.Popen([sys.executable, "-c", start, *local, *map(str, options)]) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_scheduler_without_claimtriage_is_named(site, trained):
    with dask_process(
        "scheduler", "--port", port := free_port(), prelude="import sys; sys.modules['claimtriage'] = None"
    ):
        wait_until(lambda: listens(port))
        result = run(site, "score", trained.table, "--out", "scores.csv", "--scheduler", f"{HOST}:{port}")
    assert result.code == 1 and "needs claimtriage installed too" in result.err


def test_a_scheduler_that_dies_midway_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "WAIT_SECONDS", PATIENCE)
    address = f"tcp://{HOST}:{(port := free_port())}"
    with (
        dask_process("scheduler", "--port", port) as scheduler,
        dask_process("worker", address, "--no-nanny", "--nthreads", 2),
        pytest.raises(UnavailableError, match="did not finish the work"),
        cluster.spread_over(address),
    ):
        Parallel()([delayed(os.kill)(scheduler.pid, signal.SIGKILL)])
