"""Health, metrics and overload."""

from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

from claimtriage.api import bodies, gateway
from claimtriage.service.deciding import scoring
from claimtriage.store import tables
from tests.support.claims import honest, suspect
from tests.support.databases import administer, count
from tests.support.servers import Site, problem, serving, wait_until


def test_without_a_model_all_is_503_until_one_is_trained(empty_site, trained):
    with serving(empty_site, empty_site.key()) as api:
        assert "claimtriage train" in problem(health := api.get("/health"), 503)
        assert (health.json()["model_version"], health.json()["database"]) == (None, "ok")
        problem(api.post("/score", json=honest()), 503)
        problem(api.post("/score/batch", json=[honest()]), 503)
        for path in ("/health/live", "/openapi.json", "/metrics"):
            assert api.get(path).status_code == 200
        empty_site.install(trained)
        assert api.read("/health") == {"status": "ok", "model_version": "1", "database": "ok"}
        api.score(honest())


def test_a_server_starts_before_its_database_and_recovers(tmp_path, trained):
    site = Site(f"sqlite:///{tmp_path}/volume/claimtriage.db", tmp_path)
    with serving(site, "ct_unchecked") as api:
        assert problem(health := api.get("/health"), 503) == "the database is unavailable"
        assert health.json()["database"] == "unavailable"
        problem(api.post("/score", json=honest()), 503)
        assert api.read("/health/live") == {"status": "ok"}
        (tmp_path / "volume").mkdir()
        site.install(trained)
        assert api.read("/health")["status"] == "ok"
    site.database.close()


@pytest.mark.parametrize("database_kind", ["postgresql"], indirect=True)
def test_a_server_outlasts_a_database_outage(api, site):
    name, claim = site.database.engine.url.database, honest()
    api.score(honest())
    administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    own = f"datname = '{name}' AND usename = current_user"
    administer(f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {own}")
    for response in (api.get("/health"), api.post("/score", json=claim), api.get("/cases")):
        assert problem(response, 503) == "the database is unavailable"
    administer(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert api.score(claim)["revision"] == 1


def test_metrics_count_decisions_but_not_retries(api):
    claims = [honest(), honest(), suspect()]
    api.batch(claims)
    api.score(claims[0])
    api.post("/score", json={})
    api.claim(claims[0]["claim_id"])
    assert api.metric("decisions_total", decision="auto_accept", basis="cost") == 2
    assert api.metric("decisions_total", decision="investigate") == api.metric("open_cases") == 1
    assert api.metric("model_version") == 1
    for route, status in [("/score", "200"), ("/score", "422"), ("/claims/{claim_id:path}", "200")]:
        assert api.metric("request_seconds_count", route=route, status=status) == 1


def test_too_many_waiting_claims_get_503_and_the_rest_are_finished(api, site):
    with ThreadPoolExecutor(9) as pool:
        with site.database.write():  # nothing is scored while this holds the lock
            calls = [pool.submit(api.post, "/score/batch", json=[honest()] * 1000) for _ in range(9)]
            assert "overloaded" in problem(next(as_completed(calls)).result(), 503)
        assert sorted(call.result().status_code for call in calls) == [200] * 8 + [503]
    assert count(site.database, tables.claims.decisions) == 8
    api.score(honest())


def test_too_many_open_requests_get_503_but_the_process_is_live(shared_api, monkeypatch):
    monkeypatch.setattr(gateway, "MAX_REQUESTS", 1)
    with shared_api.begin_post("/score", 10):
        assert "overloaded" in problem(shared_api.post("/score", json=honest()), 503)
        shared_api.read("/health/live")
    wait_until(lambda: shared_api.post("/score", json=honest()).status_code == 200)


def test_too_many_held_bytes_get_503(shared_api, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_HELD_BYTES", 1000)
    assert "overloaded" in problem(shared_api.post("/score", json=honest(extra="x" * 1000)), 503)
    shared_api.score(honest())


def test_a_crash_on_one_request_is_500_for_it_alone(api, site, monkeypatch):
    assess = scoring.assess

    def crash_on_poison(live, ids, *rest):
        if "poison" in ids:
            raise RuntimeError("a private value")
        return assess(live, ids, *rest)

    monkeypatch.setattr(scoring, "assess", crash_on_poison)
    claims = [honest(), honest(), honest(claim_id="poison"), honest()]
    with ThreadPoolExecutor(4) as pool, site.database.write():  # so that they wait, and share a batch
        calls = []
        for claim in claims:
            held = bodies.Body.held
            calls.append(pool.submit(api.post, "/score", json=claim))
            wait_until(lambda before=held: bodies.Body.held > before)
    responses = [call.result() for call in calls]
    assert [response.status_code for response in responses] == [200, 200, 500, 200]
    assert "private" not in problem(responses[2], 500)
    assert count(site.database, tables.claims.decisions) == 3
