"""What a policy does to live claims."""

from collections import Counter

import pytest
import sqlalchemy as sa

from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions
from tests.support.claims import honest, suspect
from tests.support.databases import count, rows
from tests.support.servers import Client, Process, at_once

ACCEPT_FORDS = {"name": "trusted make", "when": "make == 'ford'", "decision": "auto_accept"}


def outcome(reply):
    return reply["decision"], reply["basis"], reply["rule"]


def chances(site):
    return set(rows(site.database, sa.select(decisions.c.basis, decisions.c.investigation_chance)))


def test_a_share_of_auto_accepts_is_audited_and_sending_again_draws_no_new_lot(site, api, patch):
    patch(audit_share=0.25)
    claims = [honest(amount=site.live().model.usual_amount) for _ in range(600)]
    replies = api.batch(claims)
    found = Counter(map(outcome, replies))
    assert found.keys() == {("investigate", "audit", None), ("auto_accept", "cost", None)}
    assert 90 < found["investigate", "audit", None] == count(site.database, cases) < 210  # over five deviations
    assert chances(site) == {("audit", 0.25), ("cost", 0.25)}

    for reply in [reply for reply in replies if reply["basis"] == "audit"][:5]:
        api.verdict(reply["claim_id"], "legitimate")
    again = api.batch([claim | {"age": 41} for claim in claims])
    assert [reply["decision"] for reply in again] == [reply["decision"] for reply in replies]


def test_a_larger_claim_has_a_larger_chance_of_an_audit(site, api, patch):
    patch(audit_share=0.1, investigation=1e9)
    usual = site.live().model.usual_amount
    api.batch([honest(amount=usual * times) for times in (0.01, 2, 100)])
    assert sorted(chance for _, chance in chances(site)) == pytest.approx([0.03925, 0.181, 0.343])


def test_only_what_a_rule_did_not_accept_is_audited(site, api, patch):
    patch(audit_share=1, rules=[ACCEPT_FORDS])
    replies = api.batch([honest(), honest(make="Honda"), suspect(make="Honda")])
    assert [reply["basis"] for reply in replies] == ["rule", "audit", "cost"]
    assert chances(site) == {("rule", 0), ("audit", 1), ("cost", 1)}


def test_observe_mode_records_but_opens_no_case_and_draws_no_audit(site, api, patch):
    patch(observe=True, audit_share=1)
    alert, accepted = api.batch([claim := suspect(), honest()])
    assert (alert["decision"], alert["observed"], accepted["decision"]) == ("investigate", True, "auto_accept")
    assert api.read(f"/decisions/{alert['decision_id']}")["decision"] == "investigate"
    assert (count(site.database, cases), chances(site)) == (0, {("cost", 0)})
    patch(observe=False)
    later = api.score(claim | {"age": 41})
    assert "observed" not in later and count(site.database, cases) == 1
    assert (alert["policy_version"], later["policy_version"]) == ("2", "3")
    assert rows(site.database, sa.select(decisions.c.policy_version).order_by("sequence")) == [(2,), (2,), (3,)]


def test_rules_force_either_decision_and_follow_their_lists(api, patch):
    patch(rules=[ACCEPT_FORDS, {"name": "watched", "when": "postcode in areas"}], lists={"areas": ["1234"]})
    claims = [suspect(), honest(postcode=1234), suspect(make="Honda"), suspect(make=None), honest(make="Honda")]
    assert list(map(outcome, api.batch(claims))) == [
        ("auto_accept", "rule", "trusted make"),
        ("investigate", "rule", "watched"),
        ("investigate", "cost", None),
        ("investigate", "cost", None),
        ("auto_accept", "cost", None),
    ]
    patch(lists={"areas": ["90210"]})
    assert [reply["rule"] for reply in api.batch([honest(postcode=1234), honest()])] == ["trusted make", "watched"]


@pytest.mark.parametrize(
    ("verdict", "decision"), [(None, "investigate"), ("fraud", "investigate"), ("legitimate", "auto_accept")]
)
def test_neither_rule_nor_capacity_accepts_an_open_case_or_a_fraud(api, patch, verdict, decision):
    claims = [suspect(), suspect(make="Honda")]
    for reply in api.batch(claims):
        if verdict:
            api.verdict(reply["claim_id"], verdict)
    patch(rules=[ACCEPT_FORDS], capacity=1)
    assert [reply["decision"] for reply in api.batch([claim | {"age": 41} for claim in claims])] == [decision] * 2


def test_the_most_valuable_alerts_get_the_days_room_and_forced_ones_always_get_in(site, api, patch):
    patch(capacity=4, rules=[{"name": "honda", "when": "make == 'Honda'"}])
    amounts = [3000, 9000, 4000, 8000, 5000, 7000]
    replies = api.batch([*(suspect(amount=amount) for amount in amounts), honest(make="Honda")])
    assert [reply["basis"] for reply in replies] == ["capacity", "cost"] * 3 + ["rule"]
    late = api.batch([suspect(amount=90_000), honest(make="Honda")])
    assert list(map(outcome, late)) == [("auto_accept", "capacity", None), ("investigate", "rule", "honda")]
    assert count(site.database, cases) == 5


def test_two_workers_share_one_days_capacity(site, api, patch):
    patch(capacity=7)
    with Process(site) as other, Client(other.port, site.key("scorer")) as second:

        def send(client):  # each is worth more than those before it, so only the limit turns one away
            return [client.score(suspect(amount=3000 * 2**step))["basis"] for step in range(10)]

        bases = Counter(basis for sent in at_once(send, [api, second] * 2) for basis in sent)
    assert bases == {"cost": 7, "capacity": 33}
