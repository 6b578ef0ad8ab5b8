"""Promoting and rolling back."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from claimtriage.model import bundle
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.learning import versions
from tests.history.clinic import CALLER, send
from tests.processes.test_serve import a_client_of_each_worker
from tests.support.claims import honest, suspect, without
from tests.support.commands import output, printed_json, run
from tests.support.past import set_policy
from tests.support.servers import Client, Process, bearer, body, problem, serving, wait_until
from tests.versions.rivals import damage

sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


def promoted_in_turn(site, trained, count):
    for _ in range(count):
        versions.promote(site, site.install(trained), "test")


def test_rollbacks_undo_promotions_one_by_one_and_each_is_on_record(api, site, trained):
    promoted_in_turn(site, trained, 2)
    assert [(v["live"], v["rollback"]) for v in api.read("/models")] == [(False, False), (False, True), (True, False)]
    assert body(api.post("/models/rollback")) == {"version": "2", "replaced": "3", "warnings": []}
    output(site, "models", "promote", site.install(trained))
    for expected in "21":
        output(site, "models", "rollback")
        assert api.score(honest())["model_version"] == expected
    assert "no earlier version" in problem(api.post("/models/rollback"), 409)
    assert "was not live before this one" in problem(api.post("/models/3/rollback"), 409)
    for again in ("promote", "rollback"):
        assert body(api.post(f"/models/1/{again}"))["replaced"] is None

    changes = api.read("/models/history")
    assert changes == printed_json(site, "models", "history")
    assert [(c["action"], c["version"], c["replaced"], c["author"].partition(":")[0]) for c in changes] == [
        ("rollback", "1", "2", "cli"),
        ("rollback", "2", "4", "cli"),
        ("promote", "4", "2", "cli"),
        ("rollback", "2", "3", "admin"),
        ("promote", "3", "2", "test"),
        ("promote", "2", "1", "test"),
        ("promote", "1", None, "test"),
    ]


def test_a_version_that_would_refuse_recent_traffic_is_not_promoted(api, site, rival):
    site.install(rival)
    lacking = [honest(), honest(), honest(channel=["secret"])]
    api.batch([*lacking, honest(channel="web"), honest(CHANNEL=None)])
    response = api.post("/models/2/promote")
    assert "would refuse 3 of the latest 5 claims" in problem(response, 409) and "secret" not in response.text
    assert response.json()["errors"] == [{"field": "channel", "detail": "is missing in 2 and unreadable in 1"}]
    assert "channel is missing in 2" in run(site, "models", "promote", 2).err
    assert api.read("/health")["model_version"] == "1"

    api.batch([claim | {"channel": "post", "amount": 1} for claim in lacking])
    assert body(api.post("/models/2/promote"))["replaced"] == "1"


@sqlite_only
def test_traffic_from_over_a_week_before_the_latest_does_not_count(site, rival):
    score_and_record(site, [Submission(CALLER, [honest()])], now=datetime.now(UTC) - timedelta(days=8))
    with pytest.raises(versions.UnfitError):
        versions.promote(site, site.install(rival), "test")
    send(site, honest(channel="web"))
    assert versions.promote(site, 2, "test").replaced == "1"


@sqlite_only
def test_a_field_that_the_live_version_never_stores_brings_a_warning(site, trained, rival):
    model = site.live().model
    spec = model.schema.spec
    spec = spec.model_copy(update={"columns": spec.columns.model_copy(update={"ignore": ("channel",)})})
    files = bundle.pack(replace(model, schema=replace(model.schema, spec=spec)), trained.files[bundle.REPORT])
    versions.promote(site, site.install(trained._replace(files=files)), "test")
    send(site, honest(channel="web"))
    switched = versions.promote(site, site.install(rival), "test")
    assert switched.warnings == ["version 2 did not store channel, which callers must now send"]


@sqlite_only
def test_a_version_that_cannot_apply_a_rule_is_not_promoted(api, site, rival):
    set_policy(site, rules=[{"name": "no Fords", "when": "make == 'Ford'"}])
    site.install(rival)
    assert "cannot apply the rule 'no Fords'" in problem(api.post("/models/2/promote"), 409)
    set_policy(site, rules=[])
    body(api.post("/models/2/promote"))


@sqlite_only
def test_a_rollback_that_would_refuse_traffic_has_to_be_forced(api, site, rival):
    versions.promote(site, site.install(rival), "test")
    api.score(without(honest(channel="web"), "cover"))
    assert "cover is missing in 1); force" in problem(api.post("/models/rollback"), 409)
    forced = run(site, "models", "rollback", "--force")
    assert forced.code == 0 and "warning: version 1 would refuse 1 of the latest 1" in forced.err
    assert api.read("/models/history")[0]["note"].startswith("forced, though version 1 would refuse")
    assert api.read("/health")["model_version"] == "1"


def test_a_worker_that_starts_on_a_damaged_version_serves_the_last_whole_one(site, trained):
    promoted_in_turn(site, trained, 3)
    damage(site, 4)
    damage(site, 3)
    with serving(site, site.key()) as api:
        health = api.read("/health")
        assert (health["status"], health["model_version"]) == ("degraded", "2") and "version 4" in health["detail"]
        assert api.score(honest())["model_version"] == "2"
        assert "name a version, such as 2" in problem(api.post("/models/rollback"), 503)
        assert body(api.post("/models/2/rollback"))["replaced"] == "4"
        assert api.read("/health") == {"status": "ok", "model_version": "2", "database": "ok"}


@sqlite_only
def test_the_routes_are_for_admins_and_name_what_is_wrong(api, site):
    others = [bearer(site.key(role)) for role in ("scorer", "investigator")]
    for path, methods in api.read("/openapi.json")["paths"].items():
        for method in methods if path.startswith(("/models", "/retraining")) else ():
            for headers in others:
                problem(api.request(method, path.format(version=1, job_id=1), headers=headers), 403)
            for number, status in [(9, 404), (0, 422), (10**30, 422), ("%00", 422)] if "{" in path else ():
                problem(api.request(method, path.format(version=number, job_id=number)), status)
    card = api.get("/models/1/card")
    assert (
        card.text.lower().startswith("<!doctype html")
        and "default-src 'none'" in card.headers["content-security-policy"]
    )


def test_two_workers_under_load_fail_no_request_and_name_the_version_that_scored(site, rival):
    key, replies, stop = site.key(), [], threading.Event()
    expected = {"1": send(site, suspect(channel="post"))[0]["fraud_probability"]}
    versions.promote(site, site.install(rival), "test")
    expected["2"] = send(site, suspect(channel="post"))[0]["fraud_probability"]
    assert expected["1"] > 0.5 > expected["2"]

    def load(client):
        while not stop.is_set():
            replies.append(client.score(suspect(channel="post")))

    with Process(site, workers=2) as server, ExitStack() as stack, ThreadPoolExecutor(6) as pool:
        workers = a_client_of_each_worker(server, key, stack)
        senders = [pool.submit(load, stack.enter_context(Client(server.port, key))) for _ in range(6)]
        try:
            for turn, (path, version) in enumerate([("/models/rollback", "1"), ("/models/2/promote", "2")] * 3):
                assert body(workers[turn // 2 % 2].post(path))["version"] == version
                assert [api.score(suspect(channel="post"))["model_version"] for api in workers] == [version] * 2
                enough = len(replies) + 40
                wait_until(lambda enough=enough: len(replies) > enough or any(s.done() for s in senders))
        finally:
            stop.set()
        assert [sender.result() for sender in senders] == [None] * 6
    assert {reply["model_version"] for reply in replies} == {"1", "2"}
    for reply in replies:
        assert reply["fraud_probability"] == pytest.approx(expected[reply["model_version"]], abs=1e-12)
