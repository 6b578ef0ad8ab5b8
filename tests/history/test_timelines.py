"""Each party's timeline in a case's file."""

import pytest

from claimtriage.service.casework.case_file import case_file
from claimtriage.service.casework.upkeep import index_casework
from tests.history.clinic import CALLER, claim, day, judge, party, send


def parties_of(site, of):
    file = case_file(site, CALLER, of["claim_id"])
    assert file["parties_complete"]
    return {found["field"]: found for found in file["parties"]}


def ids(claims):
    return [one["claim_id"] for one in claims]


@pytest.fixture
def filed_site(clinic_site):
    """What other tests left is filed already."""
    first = claim(**party())
    send(clinic_site, first)
    while not case_file(clinic_site, CALLER, first["claim_id"])["parties_complete"]:
        pass
    return clinic_site


def test_a_timeline_is_bounded_but_keeps_a_distant_fraud(filed_site):
    own = party()
    others = [claim(when, amount=10.0 * when, **party() | {"provider_id": own["provider_id"]}) for when in range(1, 41)]
    case, both = claim(25.5, **own), claim(25.25, amount=7.0, **own)
    send(filed_site, *others[::-1], case, both)
    assert parties_of(filed_site, case)["provider_id"]["frauds"] == []
    judge(filed_site, others[0]["claim_id"], "fraud")
    judge(filed_site, both["claim_id"], "inconclusive")

    provider, member = parties_of(filed_site, case).values()
    assert ids(provider["earlier"]) == ids([both, *others[24:5:-1]])
    assert (ids(provider["later"]), provider["more"]) == (ids(others[25:35]), True)
    [fraud], [shared] = provider["frauds"], member["earlier"]
    assert fraud == fraud | {"claim_id": others[0]["claim_id"], "time": day(1)[:10], "amount": 10, "verdict": "fraud"}
    assert (shared["shares"], shared["verdict"], member["more"]) == (
        ["provider_id", "member_id"],
        "inconclusive",
        False,
    )

    judge(filed_site, others[0]["claim_id"], "legitimate")
    assert parties_of(filed_site, case)["provider_id"]["frauds"] == []


def test_a_revised_claim_is_listed_once_and_under_its_new_party(filed_site):
    own = party()
    stays, leaves = claim(1, **own), claim(2, **own)
    case = claim(3, provider_id=own["provider_id"].lower(), member_id=None)
    send(filed_site, stays, leaves, case)
    assert ids(parties_of(filed_site, case)["provider_id"]["earlier"]) == ids([leaves, stays])
    send(filed_site, stays | {"amount": 5.0}, leaves | party(), case | {"amount": 9.0})
    [provider] = parties_of(filed_site, case).values()
    assert [(one["claim_id"], one["amount"]) for one in provider["earlier"]] == [(stays["claim_id"], 5)]


def test_a_file_admits_to_a_backlog_and_the_chore_clears_it(filed_site, monkeypatch):
    monkeypatch.setattr("claimtriage.service.casework.party_index.CHUNK", 2)
    monkeypatch.setattr("claimtriage.service.casework.upkeep.RUSH", 10**6)
    own = party()
    *earlier, case = claims = [claim(when, **own) for when in range(9)]
    send(filed_site, *claims)
    assert not case_file(filed_site, CALLER, case["claim_id"])["parties_complete"]
    while index_casework(filed_site):
        pass
    assert ids(parties_of(filed_site, case)["member_id"]["earlier"]) == ids(earlier[::-1])


def test_a_revision_does_not_hide_a_copy(filed_site):
    original = claim(amount=50_000.0, **party())
    copy = original | {"claim_id": f"copy of {original['claim_id']}"}
    replies = send(filed_site, original, copy) + send(filed_site, copy | {"amount": 9.0})
    assert [(reply["basis"], len(reply["similar_claims"])) for reply in replies[1:]] == [("duplicate", 1), ("case", 0)]
    file = case_file(filed_site, CALLER, copy["claim_id"])
    assert (ids(file["duplicates"]), file["case"]["source"]) == ([original["claim_id"]], "duplicate")
    assert "duplicate" in file["case"]["marks"]
