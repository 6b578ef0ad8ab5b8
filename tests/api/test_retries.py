"""Retries and revisions."""

from claimtriage.service.learning import versions
from claimtriage.store import tables
from tests.support.claims import honest, suspect, without
from tests.support.databases import count, failing_commits
from tests.support.servers import at_once, bearer, once, problem, refused_fields


def test_the_same_values_get_the_stored_reply(shared_api):
    claim = suspect()
    first = shared_api.score(claim)
    respelled = claim | {"cover": " NONE", "amount": "5000", "submitted": "2024-03-04T11:00:00+01:00"}
    for again in (claim, dict(reversed(claim.items())), respelled, claim | {"trace": "another"}):
        assert shared_api.score(again) == first
    assert len(shared_api.claim(claim["claim_id"])["decisions"]) == 1


def test_changed_values_are_a_new_revision_and_the_earlier_ones_stay(shared_api):
    claim = honest()
    sent = [claim, claim | {"amount": 1600}, claim]
    replies = [shared_api.score(revision) for revision in sent]
    assert [reply["revision"] for reply in replies] == [1, 2, 3]
    stored = shared_api.claim(claim["claim_id"])
    assert [revision["claim"] for revision in stored["revisions"]] == sent
    assert [without(decision, "decided_at") for decision in stored["decisions"]] == replies


def test_a_batch_sees_its_own_earlier_claims(shared_api):
    claim = suspect()
    first, repeat, revised = shared_api.batch([claim, claim, honest(claim_id=claim["claim_id"])])
    assert repeat == first
    assert (revised["revision"], revised["decision"], revised["basis"]) == (2, "investigate", "case")


def test_the_same_claim_twenty_times_at_once_is_one_decision(shared_api):
    claim = suspect()
    replies = at_once(shared_api.score, [claim] * 20)
    assert replies == [replies[0]] * 20
    assert len(shared_api.claim(claim["claim_id"])["decisions"]) == 1


def test_a_late_retry_with_its_key_undoes_nothing(shared_api):
    claim = honest()
    first = shared_api.score(claim, headers=once("late"))
    shared_api.score(claim | {"amount": 1600})
    assert shared_api.score(claim, headers=once("late")) == first
    assert len(shared_api.claim(claim["claim_id"])["revisions"]) == 2


def test_a_late_retry_of_a_batch_undoes_nothing(shared_api):
    claim = honest()
    claims = [claim, claim | {"amount": 1600}, honest(amount="lots")]
    first = shared_api.batch(claims, headers=once("batch"))
    assert shared_api.batch(claims, headers=once("batch")) == first
    assert len(shared_api.claim(claim["claim_id"])["revisions"]) == 2


def test_a_key_belongs_to_one_request_of_one_caller(shared_api, shared_site):
    shared_api.score(honest(), headers=once("mine"))
    claim = honest()
    assert refused_fields(shared_api.post("/score", json=claim, headers=once("mine"))) == ["Idempotency-Key"]
    reply = shared_api.score(claim, headers=once("mine") | bearer(shared_site.key("scorer")))
    assert reply["claim_id"] == claim["claim_id"]


def test_a_refused_request_does_not_use_up_its_key(shared_api):
    problem(shared_api.post("/score", json=honest(amount="lots"), headers=once("corrected")), 422)
    shared_api.score(honest(), headers=once("corrected"))


def test_a_retry_gets_the_stored_reply_whichever_model_is_live(api, site, trained):
    claim = honest()
    first = api.score(claim)
    versions.promote(site, site.install(trained), "test")
    assert api.score(claim) == first
    assert (first["model_version"], api.score(claim | {"amount": 1})["model_version"]) == ("1", "2")


def test_a_failed_commit_is_503_and_a_retry_is_safe(api, site):
    claim = suspect()
    with failing_commits(site.database, tables.claims.decisions):
        for path, sent in [("/score", claim), ("/score/batch", [claim])]:
            problem(api.post(path, json=sent, headers=once("k")), 503)
            problem(api.get(f"/claims/{claim['claim_id']}"), 404)
    assert api.metric("decisions_total") == api.metric("open_cases") == 0
    assert api.score(claim, headers=once("k"))["revision"] == 1
    with failing_commits(site.database, tables.claims.labels):
        problem(api.post("/feedback", json={"claim_id": claim["claim_id"], "verdict": "fraud"}), 503)
    assert api.claim(claim["claim_id"])["case"]["status"] == "open"
    api.verdict(claim["claim_id"], "fraud")
    assert count(site.database, tables.claims.decisions) == count(site.database, tables.claims.labels) == 1
