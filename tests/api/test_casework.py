"""Referrals, notes, due dates and reports, and who may see them."""

import json
from datetime import UTC, datetime
from urllib.parse import quote

from claimtriage.service.accountability.access_log import read_log
from claimtriage.store import claims, versions
from tests.support.casework import AWKWARD_IDS, act, alter, days_ago, deeds, file_of, set_policy
from tests.support.claims import honest, suspect
from tests.support.servers import bearer, body, once, problem, refused_fields


def test_a_referral_opens_a_case_once_and_holds_the_claim(shared_api):
    reply = shared_api.score(honest())
    claim_id = reply["claim_id"]
    assert file_of(shared_api, claim_id)["case"] is None
    first, retry = (body(act(shared_api, "", claim_id, note="a tip"), 201) for _ in range(2))
    assert first == retry == first | {"source": "referral", "status": "open", "decision_id": reply["decision_id"]}
    assert deeds(shared_api, claim_id) == [("admin", "referred", "a tip")]
    revised = shared_api.score(honest(claim_id=claim_id, amount=1400))
    assert (revised["decision"], revised["basis"]) == ("investigate", "case")
    assert file_of(shared_api, claim_id)["case"]["source"] == "referral"


def test_an_imported_claim_can_be_referred_and_judged_even_in_observe_mode(site, api):
    with site.database.write() as connection:
        sequence, payload = versions.pulse(connection).last_sequence + 1, json.dumps(honest(claim_id="old"))
        claims.add(connection, [claims.NewRevision(sequence, "old", 1, None, datetime.now(UTC), "import", payload)])
    set_policy(site, observe=True)
    case = body(act(api, "", "old"), 201)
    assert case == case | {"decision_id": None, "fraud_probability": None, "expected_saving": 0, "amount": 1500}
    assert api.read("/cases")["items"] == [case]
    api.verdict("old", "fraud")
    assert api.claim("old")["case"]["status"] == "closed"


def test_a_closed_case_reopens_afresh_but_not_by_a_late_retry(shared_site, shared_api):
    claim_id = shared_api.score(suspect())["claim_id"]

    def refer():
        return body(shared_api.post("/cases", json={"claim_id": claim_id}, headers=once(claim_id)), 201)

    act(shared_api, "take", claim_id)
    alter(shared_site, claim_id, due_at=days_ago(1))
    shared_api.verdict(claim_id, "legitimate")
    case = refer()
    assert case == case | {"status": "open", "source": "referral", "assignee": None, "overdue": False}
    shared_api.verdict(claim_id, "legitimate")
    assert refer()["status"] == "closed"


def test_a_revision_leaves_an_open_case_with_its_holder_and_due_date(shared_api):
    claim_id = shared_api.score(suspect())["claim_id"]
    taken = body(act(shared_api, "take", claim_id))
    shared_api.score(suspect(claim_id=claim_id, amount=9000))
    case = file_of(shared_api, claim_id)["case"]
    assert (case["assignee"], case["due_at"], case["amount"]) == ("admin", taken["due_at"], 9000)


def test_each_action_enters_the_history_once_for_any_id(shared_api):
    for claim_id in AWKWARD_IDS:
        shared_api.score(suspect(claim_id=claim_id))
        assert shared_api.read(f"/cases/{quote(claim_id, safe='').replace('.', '%2E')}")["claim_id"] == claim_id
        body(act(shared_api, "notes", claim_id, note="first"), 201)
        assert deeds(shared_api, claim_id) == [("admin", "note", "first")]
    for action, details in [
        ("notes", {"note": " <b>second</b>\n"}),
        ("due-date", {"due_on": "2020-02-29"}),
        ("report", {"reported_on": "2020-03-01", "reference": "PD 7"}),
    ]:
        for _ in range(2):
            case = act(shared_api, action, "..", **details).raise_for_status().json()
    expected = {"due_at": "2020-02-29T23:59:59Z", "overdue": True, "reported_on": "2020-03-01"}
    assert case == case | expected | {"report_reference": "PD 7"}
    assert body(act(shared_api, "report", "..", reported_on=None))["report_reference"] is None
    shared_api.verdict("..", "fraud")
    assert [deed[1:] for deed in deeds(shared_api, "..")[1:]] == [
        ("note", "<b>second</b>"),
        ("due_date", "2020-02-29"),
        ("reported", "2020-03-01, PD 7"),
        ("reported", None),
        ("verdict", "fraud"),
    ]


def test_bad_actions_are_refused_by_field(shared_site, shared_api):
    claim_id, accepted = (reply["claim_id"] for reply in shared_api.batch([suspect(), honest()]))
    for action, field, values, more in [
        ("notes", "note", [" ", "a\x00", "x" * 10_001, 7, None], {}),
        ("", "note", ["a\x00"], {}),
        ("take", "claim_id", [None, " ", [1]], {}),
        ("take", "to", ["bo"], {}),
        ("due-date", "due_on", ["soon", 0, "2027-02-30", "9999-12-31", None], {}),
        ("report", "reported_on", ["2199-01-01", 86_400], {}),
        ("report", "reference", ["a\nb", "x" * 201], {"reported_on": "2020-01-01"}),
    ]:
        for value in values:
            response = act(shared_api, action, **{"claim_id": claim_id, field: value}, **more)
            assert refused_fields(response) == [field], (action, value)
    assert refused_fields(act(shared_api, "report", claim_id, reported_on=None, reference="PD 7")) == ["reference"]
    for action, unknown in [("", "nobody"), ("", "a\x00"), ("take", "a\x00"), ("take", accepted)]:
        problem(act(shared_api, action, unknown), 404)
    assert deeds(shared_api, claim_id) == []


def test_a_scorer_sees_no_casework_and_only_people_are_logged(shared_site, shared_api):
    scorer, reply = bearer(shared_site.key("scorer")), shared_api.score(suspect())
    claim_id = reply["claim_id"]
    act(shared_api, "notes", claim_id, note="a secret")
    act(shared_api, "report", claim_id, reported_on="2020-01-01", reference="a secret")
    for path in (f"/claims/{claim_id}", f"/decisions/{reply['decision_id']}"):
        assert "secret" not in shared_api.get(path, headers=scorer).raise_for_status().text
        shared_api.read(path)
    for path, operations in shared_api.read("/openapi.json")["paths"].items():
        for method in operations if path.startswith(("/case", "/investigators")) else ():
            problem(shared_api.request(method, path, headers=scorer), 403)
    file_of(shared_api, claim_id)
    views = [(view["author"], view["action"]) for view in read_log(shared_site.database, None, claim_id, None, 9)]
    assert views == [("admin", "view case"), ("admin", "view decision"), ("admin", "view claim")]
