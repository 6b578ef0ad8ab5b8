"""Bad requests and the stated limits."""

import json

import pytest

from claimtriage.api import bodies
from claimtriage.store import tables
from tests.support.claims import honest, suspect, without
from tests.support.databases import count
from tests.support.servers import once, problem, refused_fields, status_on, wait_until

NOT_FINITE = ["NaN", "Infinity", "-Infinity", "1e999", "-1e999", "9" * 400]


def with_raw(field, text):
    return json.dumps(honest(**{field: "@"})).replace('"@"', text)


def nested(levels):
    return "[" * levels + "]" * levels


def test_what_is_not_a_finite_number_is_refused_by_field(shared_api, shared_site):
    before = count(shared_site.database, tables.claims.revisions)
    spelled = ['"NaN"', '"nan"', '"inf"', '"-Infinity"', '"1e999"', "true", '"lots"', "[1]", "{}"]
    for field in ("amount", "age", "submitted"):
        for text in NOT_FINITE + spelled:
            assert refused_fields(shared_api.post("/score", content=with_raw(field, text))) == [field], text
    assert count(shared_site.database, tables.claims.revisions) == before


def test_nan_is_refused_in_categories_ids_and_extra_keys(shared_api):
    for field in ("cover", "claim_id", "extra"):
        for text in ("NaN", "1e999", "[-Infinity]"):
            assert refused_fields(shared_api.post("/score", content=with_raw(field, text))) == [field]


def test_every_fault_of_a_claim_is_named_at_once(shared_api):
    claim = without(honest(amount="lots", submitted="2024-13-45"), "cover")
    assert sorted(refused_fields(shared_api.post("/score", json=claim))) == ["amount", "cover", "submitted"]


def test_a_key_may_be_missing_if_training_had_blanks_or_the_model_does_not_read_it(shared_api):
    assert shared_api.score(without(honest(), "age", "gender"))["decision"] == "auto_accept"


def test_a_claim_needs_a_usable_id(shared_api):
    for claim in (without(honest(), "claim_id"), *(honest(claim_id=bad) for bad in (None, " ", "x" * 201, "a\x00b"))):
        assert refused_fields(shared_api.post("/score", json=claim)) == ["claim_id"]


def test_bodies_that_are_no_json_or_of_the_wrong_shape(shared_api):
    for path in ("/score", "/score/batch", "/feedback"):
        for content in (b"", b"{", b"\xff\xfe", b'{"a": "\\ud800"}', b"{} {}"):
            assert "not valid JSON" in problem(shared_api.post(path, content=content), 400)
        for content in ("null", "3", '"text"', "{}" if path == "/score/batch" else "[]"):
            problem(shared_api.post(path, content=content), 422)


def test_a_byte_order_mark_is_allowed(shared_api):
    assert shared_api.post("/score", content=json.dumps(honest()).encode("utf-8-sig")).status_code == 200


def test_unknown_routes_and_methods_get_problem_documents(shared_api):
    problem(shared_api.get("/nowhere"), 404)
    for response, allowed in [(shared_api.get("/score"), "POST"), (shared_api.delete("/cases"), "GET")]:
        problem(response, 405)
        assert allowed in response.headers["allow"].split(", ")


def test_a_bad_claim_in_a_batch_spoils_no_other(shared_api):
    claims = [honest(), honest(amount="lots"), None, suspect()]
    first, bad, odd, last = shared_api.batch(claims)
    assert (first["claim_id"], last["claim_id"]) == (claims[0]["claim_id"], claims[3]["claim_id"])
    assert (bad["status"], bad["errors"][0]["field"], odd["status"]) == (422, "amount", 422)
    assert "decision" not in bad
    problem(shared_api.get(f"/claims/{claims[1]['claim_id']}"), 404)


def test_a_batch_has_up_to_a_thousand_claims(shared_api):
    claims = [honest() for _ in range(1001)]
    assert "1,000" in problem(shared_api.post("/score/batch", json=claims), 413)
    assert [reply["claim_id"] for reply in shared_api.batch(claims[1:])] == [c["claim_id"] for c in claims[1:]]
    assert shared_api.batch([]) == []


def test_a_claim_has_up_to_a_thousand_keys(shared_api):
    claim = honest()
    claim |= {f"extra{number}": 1 for number in range(1000 - len(claim))}
    shared_api.score(claim)
    assert "1,000 keys" in problem(shared_api.post("/score", json=claim | {"one more": 1}), 413)


def test_a_claim_has_up_to_eight_levels(shared_api):
    assert shared_api.post("/score", content=with_raw("extra", nested(7))).status_code == 200
    assert refused_fields(shared_api.post("/score", content=with_raw("extra", nested(8)))) == ["extra"]
    assert "nested too deeply" in problem(shared_api.post("/score", content=with_raw("extra", nested(50_000))), 400)


@pytest.mark.parametrize(("path", "limit"), [("/score", 2**18), ("/feedback", 2**18), ("/score/batch", 2**23)])
def test_a_body_declared_too_large_is_refused_before_it_is_sent(shared_api, path, limit):
    for length, expected in [(limit, 100), (limit + 1, 413)]:
        with shared_api.begin_post(path, length) as (_, status):
            assert status == expected


def test_a_body_of_no_declared_size_is_refused_at_the_limit(shared_api):
    text = json.dumps(honest()).encode().ljust(2**18)
    assert shared_api.post("/score", content=iter([text])).status_code == 200
    assert "262,144 bytes" in problem(shared_api.post("/score", content=iter([text, b" "])), 413)


def test_a_body_that_stalls_is_given_up(shared_api, monkeypatch):
    monkeypatch.setattr(bodies, "BODY_SECONDS", 0.05)
    with shared_api.begin_post("/score", 10) as (connection, status):
        assert (status, status_on(connection)) == (100, 408)


def test_a_caller_that_hangs_up_holds_no_memory(shared_api):
    for path in ("/score", "/feedback"):
        with shared_api.begin_post(path, 10) as (connection, _):
            connection.sendall(b"{")
            wait_until(lambda: bodies.Body.held == 1)
        wait_until(lambda: bodies.Body.held == 0)
        wait_until(lambda route=path: shared_api.metric("request_seconds_count", route=route, status="499"))
    assert shared_api.metric("request_seconds_count", status="500") == 0


def test_an_idempotency_key_has_up_to_255_characters(shared_api):
    shared_api.score(honest(), headers=once("k" * 255))
    assert refused_fields(shared_api.post("/score", json=honest(), headers=once("k" * 256))) == ["Idempotency-Key"]
