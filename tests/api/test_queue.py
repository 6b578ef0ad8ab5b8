"""The queue's filters and turns, and who holds a case."""

from datetime import datetime, timedelta

import pytest

from claimtriage.decision.rules import Rule
from claimtriage.service.access import revoke_key
from tests.support.casework import act, alter, days_ago, deeds, file_of, listed, next_id, set_policy
from tests.support.claims import honest, suspect
from tests.support.servers import at_once, bearer, body, once, problem, refused_fields, serving


def opened(api, *claims):
    return [reply["claim_id"] for reply in api.batch(claims)]


def alerts(api, count):
    """The largest saving first."""
    return opened(api, *(suspect(amount=90_000 - 1000 * at) for at in range(count)))


def test_every_kind_of_case_gets_its_turn_and_can_be_filtered_for(site, api):
    set_policy(site, audit_share=1.0, rules=(Rule("old cars", "make == 'Honda'", "investigate"),))
    large = alerts(api, 11)
    copy, late, later = large.pop(), large.pop(), large.pop()
    audits = opened(api, *(honest(amount=amount) for amount in (900, 100, 1500)))
    [ruled] = opened(api, honest(make="Honda"))
    set_policy(site, audit_share=0.0)
    [referred] = opened(api, honest())
    act(api, "", referred)
    alter(site, copy, source="duplicate", duplicate=True, novel=True)
    alter(site, large[7], novel=True)
    alter(site, late, due_at=days_ago(2))
    alter(site, later, due_at=days_ago(1))

    assert listed(api, mark="audit") == listed(api, source="audit") == audits
    assert listed(api, mark="rule") == [ruled]
    assert listed(api, mark="novel") == [large[7], copy]
    assert listed(api, mark=["novel", "duplicate"]) == [copy]
    assert listed(api, mark=["audit", "rule"]) == []
    assert listed(api, source="referral") == [referred]
    assert listed(api, source="cost") == [*large, later, late]
    assert listed(api, overdue=True) == [late, later]
    assert file_of(api, ruled)["case"]["rule"] == "old cars"

    first_round = [large[0], audits[0], large[1], late, large[2], ruled, large[3], copy, large[4], referred]
    assert [next_id(api) for _ in first_round] == first_round
    rest = [large[5], audits[1], large[6], later, large[7], audits[2], None]
    assert [next_id(api) for _ in rest] == rest


def test_two_people_never_get_the_same_case_from_two_servers(site, api):
    ids = alerts(api, 9)
    keys = {name: site.key("investigator", name) for name in "abcdefghijkl"}
    with serving(site) as replica:
        server = {name: (api, replica)[at % 2] for at, name in enumerate(keys)}
        given = at_once(lambda name: next_id(server[name], bearer(keys[name])), keys)
        assert sorted(filter(None, given)) == sorted(ids)
        assert {c["claim_id"]: c["assignee"] for c in api.read("/cases")["items"]} == {
            claim_id: name for name, claim_id in zip(keys, given, strict=True) if claim_id
        }
        [contested] = alerts(api, 1)
        statuses = at_once(lambda name: act(server[name], "take", contested, keys[name]).status_code, keys)
    assert sorted(statuses) == [200] + [409] * 11


def test_a_case_passes_only_from_its_holder_or_an_admin(site, api):
    ana, bo = site.key("investigator", "ana"), site.key("investigator", "bo")
    site.key("scorer")
    one, other = alerts(api, 2)
    for _ in range(2):
        assert body(act(api, "take", one, ana))["assignee"] == "ana"
    for action, details in [("take", {}), ("release", {}), ("hand-over", {"to": "bo"})]:
        assert "ana has this case" in problem(act(api, action, one, bo, **details), 409)
    for name in ("scorer", "nobody", "a\x00"):
        assert refused_fields(act(api, "hand-over", one, ana, to=name)) == ["to"]
    assert api.read("/investigators") == ["admin", "ana", "bo"]
    assert body(act(api, "hand-over", one, ana, to="bo"))["assignee"] == "bo"
    assert body(act(api, "hand-over", one, to="admin"))["assignee"] == "admin"
    assert (listed(api, assigned="mine"), listed(api, assigned="unassigned")) == ([one], [other])
    assert body(act(api, "release", one))["assignee"] is None
    assert deeds(api, one) == [
        ("ana", "taken", None),
        ("ana", "handed_over", "bo"),
        ("admin", "handed_over", "admin"),
        ("admin", "released", None),
    ]
    alter(site, one, source="rule", novel=True)
    api.verdict(one, "fraud")
    api.verdict(other, "legitimate", bearer(ana))
    assert listed(api, status="closed", mark="rule") == listed(api, status="closed", mark="novel") == [one]
    assert "closed" in problem(act(api, "take", one), 409)
    assert (listed(api, status="closed"), listed(api, status="closed", assigned="mine")) == ([other, one], [one])


def test_a_revoked_or_idle_holder_frees_the_case_and_a_retry_takes_no_other(site, api):
    ana, bo = site.key("investigator", "ana"), site.key("investigator", "bo")
    revoked, idle = alerts(api, 2)
    assert [next_id(api, bearer(ana) | once("first")) for _ in range(2)] == [revoked, revoked]
    assert [next_id(api, bearer(bo)), next_id(api)] == [idle, None]
    revoke_key(site.database, "ana")
    alter(site, idle, held_until=days_ago(0))
    assert listed(api, assigned="unassigned") == [revoked, idle]
    assert body(api.get("/cases?assigned=mine", headers=bearer(bo)))["items"] == []
    assert [next_id(api), next_id(api)] == [revoked, idle]


@pytest.mark.parametrize("rare", [1000, 0], ids=["by the word", "down the queue"])
def test_a_search_finds_the_beginnings_of_words(api, monkeypatch, rare):
    monkeypatch.setattr("claimtriage.store.queue.FEW", rare)
    first, second, third = opened(
        api,
        suspect(claim_id="CLM0042/b", amount=9000, make="Škoda", gender="Zed"),
        suspect(claim_id="CLM0043", amount=8000),
        suspect(claim_id="--", amount=7000, make="Škoda"),
    )
    for search, found in [
        (" clm0042/B ", [first]),
        ("42", [first]),
        ("clm", [first, second]),
        ("ŠKO", [first, third]),
        ("škoda clm", [first]),
        ("škoda clm0043", []),
        ("ško b", [first]),
        ("--", [third]),
        *((nothing, []) for nothing in ("zed", "koda", "%", "_", "\x00")),
    ]:
        assert listed(api, search=search) == found, search
    api.score(suspect(claim_id=third, amount=7000, make="Honda"))
    assert (listed(api, search="škoda"), listed(api, search="honda")) == ([first], [third])


def test_an_item_says_what_the_queue_shows(shared_api):
    reply = shared_api.score(suspect(amount="5000.50"))
    [item] = shared_api.read("/cases", search=reply["claim_id"], limit=1)["items"]
    expected = {"amount": 5000.5, "source": "cost", "marks": [], "assignee": None, "overdue": False}
    assert item == item | expected | {"verdict": None, "top_reason": reply["reasons"][0]["text"]}
    assert datetime.fromisoformat(item["due_at"]) - datetime.fromisoformat(item["opened_at"]) == timedelta(14)


def test_a_bad_query_is_refused_by_field(shared_api):
    for field, value in [("mark", "x"), ("status", "x"), ("assigned", "x"), ("source", "x"), ("search", "x" * 201)]:
        assert refused_fields(shared_api.get("/cases", params={field: value})) == [field]
    for cursor in ("1.5_1", f"{10**30}_1", f"{-(10**17)}_1"):
        assert refused_fields(shared_api.get("/cases", params={"overdue": True, "cursor": cursor})) == ["cursor"]


def test_a_whole_id_is_found_before_its_words_are_filed(shared_api, monkeypatch):
    monkeypatch.setattr("claimtriage.service.casework.search.CHUNK", 0)
    [claim_id] = alerts(shared_api, 1)
    assert listed(shared_api, search=claim_id) == [claim_id]


def test_closed_and_overdue_are_the_cases_closed_after_their_due_date(site, api):
    late, punctual, still_open = alerts(api, 3)
    for claim_id in (late, still_open):
        alter(site, claim_id, due_at=days_ago(1))
    for claim_id in (late, punctual):
        api.verdict(claim_id, "fraud")
    assert (listed(api, status="closed", overdue=True), listed(api, overdue=True)) == ([late], [still_open])
