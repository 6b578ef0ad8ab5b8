import json

import pytest

from claimtriage.errors import ConflictError
from claimtriage.service.policy import policies
from tests.support.claims import INVESTIGATION, without
from tests.support.servers import at_once, bearer, body, problem, refused_fields

LARGE = {"name": "large", "when": "amount > 9000", "decision": "investigate"}


def test_each_change_is_a_version_with_its_author_and_no_change_is_none(site, api, patch):
    first = api.read("/policy")
    edit = {"capacity": 5, "rules": [without(LARGE, "decision")], "lists": {"a": [" X1", "x1", 7, "", None], "b": []}}
    second = body(api.patch("/policy", json=edit, headers=bearer(site.key(name="ana"))))
    expected = {"version": "2", "author": "ana", "capacity": 5, "rules": [LARGE], "lists": {"a": ["X1", "7"], "b": []}}
    assert without(second, "created_at") == without(first, "created_at") | expected
    assert second["created_at"] > first["created_at"]
    assert patch(**edit, version=1) == body(api.put("/policy", json=second)) == second  # so a retry is safe

    assert patch(capacity=None, lists={"b": None, "c": ["y"]})["lists"] == {"a": ["X1", "7"], "c": ["y"]}
    whole = body(api.put("/policy", json={"investigation": 50, "average_claim": 2000}))
    assert (whole["rules"], whole["lists"], whole["recovery_rate"]) == ([], {}, 1)
    assert api.read("/policy", version=2) == second
    lists = "list 'a' added, with 2 values", "list 'b' added, with 0 values"
    assert [(one["author"], one["changes"]) for one in api.read("/policy/history", before=4)["versions"]][:2] == [
        ("admin", ["capacity from 5 to no limit", "list 'b' removed", "list 'c' added, with 1 value"]),
        ("ana", ["capacity from no limit to 5", "rule 'large' added", *lists]),
    ]


def test_history_is_paged(api, patch):
    for capacity in range(1, policies.PAGE + 2):
        patch(capacity=capacity)
    first = api.read("/policy/history")
    rest = api.read("/policy/history", before=first["before"])
    assert [int(one["version"]) for one in first["versions"] + rest["versions"]] == list(range(22, 0, -1))
    assert (first["versions"][-1]["changes"], rest["before"]) == (["capacity from 1 to 2"], None)
    assert api.read("/policy/history", before=-(10**30))["versions"] == []
    problem(api.get("/policy", params={"version": 10**30}), 404)


def test_of_edits_from_one_version_only_the_first_is_saved(site, api):
    slow = policies.propose(site, {"observe": True})
    answers = at_once(lambda n: api.patch("/policy", json={"version": "1", "capacity": n}), range(1, 7))
    assert sorted(answer.status_code for answer in answers) == [200, *[409] * 5]
    with pytest.raises(ConflictError, match="version 2"):
        policies.save(site.database, slow, "ana")
    assert api.read("/policy") == next(answer.json() for answer in answers if answer.is_success)


@pytest.mark.parametrize(
    ("edit", "field", "cause"),
    [
        ({"capasity": 5}, "capasity", "the nearest is 'capacity'"),
        ({"capasity": None}, "capasity", "unknown key"),
        ({"a\0b": 5}, "a\\u0000b", "unknown key"),
        ({"investigation": None}, "investigation", "must be given"),
        ({"investigation": float("nan")}, "investigation", "finite"),
        ({"investigation": 10**400}, "investigation", "must be"),
        ({"investigation": True}, "investigation", "number"),
        ({"audit_share": 2}, "audit_share", "less than or equal to 1"),
        ({"capacity": 0}, "capacity", "greater than or equal to 1"),
        ({"capacity": 2.5}, "capacity", "integer"),
        ({"due_days": 1e9}, "due_days", "3650"),
        ({"observe": "no"}, "observe", "boolean"),
        ({"version": "latest"}, "version", "number"),
        ({"rules": ["amount > 5"]}, "rules.0", "a rule has a name"),
        ({"rules": [LARGE | {"decison": "x"}]}, "rules.0.decison", "the nearest is 'decision'"),
        ({"rules": [LARGE | {"decision": "deny"}]}, "rules.0.decision", "auto_accept"),
        ({"rules": [LARGE | {"name": "=1+1"}]}, "rules.0.name", "starts with a letter"),
        ({"rules": [LARGE | {"name": "a\0"}]}, "rules.0.name", "control"),
        ({"rules": [LARGE, LARGE | {"name": "Large"}]}, "rules.1.name", "another rule"),
        ({"rules": [LARGE, {"name": "b", "when": "amont > 1"}]}, "rules.1.when", "rule 'b': there is no stored column"),
        ({"rules": [LARGE | {"when": "gender == 'F'"}]}, "rules.0.when", "protected"),
        ({"rules": [LARGE | {"when": "1" * 2001}]}, "rules.0.when", "2000"),
        ({"rules": [LARGE] * 101}, "rules", "100"),
        ({"lists": {"my list": []}}, "lists.my list", "letter"),
        ({"lists": {"in": []}}, "lists.in", "meaning"),
        ({"lists": {"a": "P1"}}, "lists.a", "expected a list"),
        ({"lists": {"a": ["P\0"]}}, "lists.a", "control"),
        ({"lists": {"a": [{}]}}, "lists.a", "expected text"),
        ({"lists": {"a": list(range(50_001))}}, "lists.a", "50,000"),
        ({"lists": dict.fromkeys("ab", tuple(range(25_001)))}, "lists", "50,000"),
        ({"lists": {f"a{n}": [] for n in range(51)}}, "lists", "50"),
    ],
)
def test_a_bad_edit_is_refused_by_field_and_changes_nothing(shared_api, edit, field, cause):
    response = shared_api.patch("/policy", content=json.dumps(edit))
    assert refused_fields(response) == [field] and cause in problem(response, 422)
    assert shared_api.read("/policy").items() >= {"version": "1", "investigation": INVESTIGATION}.items()


def test_a_list_that_a_rule_reads_cannot_go(api, patch):
    patch(rules=[{"name": "watch", "when": "make in watched"}], lists={"watched": ["Ford"]})
    assert "'watched'" in problem(api.patch("/policy", json={"lists": {"watched": None}}), 422)
    problem(api.patch("/policy", json=[]), 422)


def test_the_documented_example_is_accepted(api):
    for method in ("put", "patch"):
        operation = api.read("/openapi.json")["paths"]["/policy"][method]
        [example] = operation["requestBody"]["content"]["application/json"]["schema"]["examples"]
        assert body(api.request(method, "/policy", json=example)).items() >= example.items()


def test_only_admins_see_or_change_the_policy(shared_site, shared_api):
    routes = "GET /policy", "PUT /policy", "PATCH /policy", "GET /policy/history", "POST /policy/what-if"
    for role in ("scorer", "investigator"):
        headers = bearer(shared_site.key(role))
        for route in routes:
            problem(shared_api.request(*route.split(), json={}, headers=headers), 403)
