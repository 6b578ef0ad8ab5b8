"""Retraining by route, in a real process."""

import os
from datetime import UTC, datetime

import pytest

from claimtriage.service.learning import jobs
from claimtriage.store import jobs as stored_jobs
from tests.support.claims import honest
from tests.support.commands import output
from tests.support.servers import PATIENCE, at_once, body, problem, serving, wait_until

sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


@pytest.fixture
def processes(monkeypatch):
    """Those that jobs start. None outlives its test."""
    started, spawn = [], jobs._spawn
    monkeypatch.setattr(jobs, "_spawn", lambda *arguments: started.append(spawn(*arguments)) or started[-1])
    yield started
    for process in started:
        process.kill()
        process.wait()


def ending(api, job):
    return wait_until(lambda: (found := api.read(f"/retraining/{job['id']}"))["status"] != "running" and found)


@sqlite_only
def test_a_job_outlives_its_server_and_registers_a_version(empty_site, rival, processes):
    output(empty_site, "train", rival.table, "--spec", rival.spec)
    key = empty_site.key(name="Dana")
    with serving(empty_site, key) as api:
        response = api.post("/retraining")
        job = body(response, 202)
        wait_until(lambda: api.read(response.headers["location"])["steps"])
        assert os.getpriority(os.PRIO_PROCESS, processes[0].pid) >= 10
        assert os.getsid(processes[0].pid) == processes[0].pid
        api.score(honest(channel="web"))
    assert processes[0].wait(5 * PATIENCE) == 0
    with serving(empty_site, key) as api:
        job = ending(api, job)
        assert (job["status"], job["error"]) == ("succeeded", None) and len(job["steps"]) > 2 and job["ended_at"]
        assert job["result"] == job["result"] | {"version": 2, "live_version": 1, "promoted": False}
        assert api.read("/models")[1]["author"] == job["author"] == "Dana"


def test_one_job_runs_across_replicas_and_a_killed_one_blocks_nothing(api, site, processes):
    with serving(site, site.key(name="other")) as other:
        responses = sorted(at_once(lambda one: one.post("/retraining"), [api, other]), key=lambda r: r.status_code)
        assert "is still running" in problem(responses[1], 409) and len(processes) == 1
        processes[0].kill()
        assert ending(api, body(responses[0], 202))["error"] == jobs.DIED
        assert body(other.post("/retraining"), 202)["id"] == 2
    assert [job["status"] for job in api.read("/retraining")] == ["running", "failed"]


@sqlite_only
def test_a_silent_job_has_failed_and_stops_if_it_wakes_while_the_next_says_why_it_failed(empty_site, processes):
    with empty_site.database.write() as connection:
        silent = stored_jobs.add(connection, "test", False, datetime.now(UTC) - 2 * jobs.SILENCE)
    with serving(empty_site, empty_site.key()) as api:
        assert api.read(f"/retraining/{silent}")["error"] == jobs.DIED
        job = body(api.post("/retraining"), 202)
        assert jobs._spawn(empty_site, silent).wait(PATIENCE) == 1
        assert api.read(f"/retraining/{silent}")["steps"] == []
        assert "no model" in ending(api, job)["error"]
