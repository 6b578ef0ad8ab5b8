import json
from datetime import UTC, datetime, timedelta
from random import Random

import polars as pl
import pytest
import tomli_w

from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.policy import policies, what_if
from tests.accountability.office import differences
from tests.history import clinic
from tests.support.claims import INVESTIGATION, RECOVERY_RATE, honest, later_table, suspect
from tests.support.commands import output, train
from tests.support.servers import body, refused_fields
from tests.training import synthetic
from tests.training.test_false_alarms import SECTIONS, brokers_mislead

BUSY = {
    "audit_share": 0.1,
    "capacity": 12,
    "rules": [
        {"name": "watched", "when": "make in watched and amount > 3000"},
        {"name": "old", "when": "age > 62", "decision": "auto_accept"},
    ],
    "lists": {"watched": ["honda"]},
}
START = datetime(2025, 3, 1, tzinfo=UTC)


def tried(api, edit=None, **period):
    return body(api.post("/policy/what-if", json=edit or {}, params=period))


def send(site, claims, at):
    [replies] = score_and_record(site, [Submission(clinic.CALLER, claims)], now=at).replies
    return list(map(json.loads, replies))


def send_days(site, prefix="", days=4):
    """100 claims a day in batches of all sizes, with some revisions and blank amounts."""
    draw, claims = Random(0), later_table(100 * days).drop("fraud").to_dicts()
    for at, claim in enumerate(claims):
        claim["claim_id"] = f"{prefix}{draw.randrange(at) if at % 8 == 7 else at}"
        claim["amount"] = None if at % 25 == 0 else claim["amount"] * 2
    replies, at = [], 0
    while at < len(claims):
        size = min(draw.choice([1, 1, 5, 20]), 100 - at % 100)
        replies += send(site, claims[at : at + size], START + timedelta(at / 100))
        at += size
    return replies


def test_the_live_policy_reproduces_the_stored_decisions_from_any_day_on(site, api, patch):
    patch(**BUSY)
    replies = send_days(site)
    assert {reply["basis"] for reply in replies} == {"cost", "rule", "audit", "capacity", "case"}
    for days in (30, 2, 1):
        found, sent = tried(api, days=days), replies[-100 * days :]
        assert (found["decisions"], found["unlike_record"], found["edits"]) == (len(sent), 0, [])
        assert found["live"]["audits"] == sum(reply["basis"] == "audit" for reply in sent)
        assert found["live"] == found["draft"]


def test_a_draft_foretells_what_it_then_decides(site, api, patch):
    before, draft = send_days(site, "a"), BUSY | {"investigation": 150, "average_claim": 9000, "audit_share": 0}
    found = tried(api, draft)
    assert found["draft"]["rules"][0]["holds"] > 0
    with site.database.write() as connection:
        connection.exec_driver_sql("DELETE FROM alerts")  # so that the same days start afresh
    patch(**draft)
    after = send_days(site, "b")
    changed = [(old["decision"], new["decision"]) for old, new in zip(before, after, strict=True)]
    assert found["changed"]["to_investigate"] == changed.count(("auto_accept", "investigate")) > 0
    assert found["changed"]["to_auto_accept"] == changed.count(("investigate", "auto_accept")) > 0
    assert found["draft"]["turned_away"] == sum(reply["basis"] == "capacity" for reply in after)
    worked = {reply["claim_id"]: reply["expected_saving"] for reply in after if reply["decision"] == "investigate"}
    assert (found["draft"]["cases"], found["draft"]["estimated_saving"]) == pytest.approx(
        (len(worked), sum(worked.values()))
    )
    for rule in found["draft"]["rules"]:
        assert rule["decides"] == sum(reply["rule"] == rule["name"] for reply in after)


def test_savings_on_verdicts_and_the_largest_changes(api):
    amounts = {"fraud": 9000, "legitimate": 6000, "inconclusive": 7000}
    for verdict, amount in amounts.items():
        api.verdict(api.score(suspect(amount=amount, claim_id=verdict))["claim_id"], verdict)
    api.score(honest())
    rule = {"name": "large", "when": "amount > 6500", "decision": "auto_accept"}
    found = tried(api, {"rules": [rule], "audit_share": 1})
    assert (found["verdicts"], found["frauds"], found["days"]) == (2, 1, 1)
    live, draft = found["live"], found["draft"]
    assert (live["verdict_saving"], live["frauds_caught"]) == (9000 * RECOVERY_RATE - 2 * INVESTIGATION, 1)
    assert (draft["verdict_saving"], draft["frauds_caught"]) == (-INVESTIGATION, 0)
    assert (live["by_basis"], draft["alerts"], draft["audit_cost"]) == ({"cost": 3}, 1, INVESTIGATION)
    largest = found["changed"]["largest"]
    assert [(one["stake"], one["verdict"]) for one in largest] == [(7200, "fraud"), (5600, None), (1200, None)]
    assert largest[0]["draft"] == {"decision": "auto_accept", "basis": "rule", "rule": "large"}
    assert tried(api, {"observe": True})["draft"]["cases"] == 0


def test_verdicts_and_referrals_hold_revisions_as_they_did(api):
    names = "fraud", "legitimate", "open"
    api.batch([*(suspect(claim_id=name) for name in names), honest(claim_id="referred")])
    for name in names[:2]:
        api.verdict(name, name)
    api.post("/cases", json={"claim_id": "referred"}).raise_for_status()
    replies = api.batch([honest(claim_id=name, age=50) for name in (*names, "referred")])
    assert [reply["basis"] for reply in replies] == ["case", "cost", "case", "case"]
    assert tried(api)["unlike_record"] == 0


@pytest.fixture(scope="module")
def remembering(tmp_path_factory):
    return clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(), clinic.spec())


@pytest.fixture(scope="module")
def releasing(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releasing")
    synthetic.claims(4_000, log_odds=brokers_mislead).write_csv(folder / "claims.csv")
    spec = SECTIONS | {"columns": synthetic.ROLES, "costs": {"investigation": 200}}
    (folder / "spec.toml").write_text(tomli_w.dumps(spec))
    return train(folder / "claims.csv", folder / "spec.toml", folder)


def test_taking_a_rule_away_uncovers_the_duplicate_that_it_hid(empty_site, remembering):
    empty_site.install(remembering)
    rule = {"name": "all", "when": "amount > 0", "decision": "auto_accept"}
    policies.save(empty_site.database, policies.propose(empty_site, {"rules": [rule]}), "test")
    clinic.send(empty_site, clinic.claim(), clinic.claim())
    found = what_if.what_if(empty_site, policies.propose(empty_site, {"rules": []}))
    assert (found["live"]["by_basis"], found["draft"]["by_basis"]) == ({}, {"duplicate": 1})


def test_released_false_alarms_and_unfamiliar_claims_are_reproduced(empty_site, releasing):
    empty_site.install(releasing)
    claims = synthetic.claims(300, seed=9).drop("fraud").with_columns(pl.col("filed").cast(pl.String)).to_dicts()
    replies = clinic.send(empty_site, *claims, dict.fromkeys(claims[0]) | {"id": "blank"})
    assert {reply["basis"] for reply in replies} == {"cost", "false_positive", "unfamiliar"}
    released = [reply for reply in replies if reply["basis"] == "false_positive"]
    assert not any(differences(empty_site, reply) for reply in released[:5])
    assert what_if.what_if(empty_site, policies.propose(empty_site, {}))["unlike_record"] == 0


def test_a_draft_that_observes_is_not_taken_for_a_gain(site, api):
    api.score(suspect())
    assert "saves nothing" in output(site, "policy", "try", "--observe")
    assert "saves nothing" not in output(site, "policy", "try", "--investigation", 5)


def test_a_recorded_file_is_reproduced(site, api, patch):
    patch(capacity=25)
    later_table(1200).with_columns(pl.col("amount") * 2).write_csv(site.folder / "tonight.csv")
    output(site, "score", "tonight.csv", "--record")
    found = tried(api)
    assert (found["live"]["alerts"], found["unlike_record"]) == (25, 0)


def test_the_period_is_whole_days_within_the_cap(site, api, monkeypatch):
    assert (tried(api)["decisions"], tried(api)["first_day"]) == (0, None)
    for day in (0, 1, 2, 40):
        send(site, [honest() for _ in range(10)], START + timedelta(day))

    def period(**options):
        found = tried(api, **options)
        return found["first_day"], found["last_day"], found["decisions"], found["capped"]

    assert period() == ("2025-04-10", "2025-04-10", 10, False)
    assert period(until="2025-04-09", days=2) == ("2025-03-02", "2025-03-03", 20, False)
    assert period(until="0001-01-01") == (None, None, 0, False)
    for cap, expected in {25: ("2025-03-03", "2025-04-10", 20), 4: ("2025-04-10", "2025-04-10", 4)}.items():
        monkeypatch.setattr(what_if, "MAX_DECISIONS", cap)
        assert period(days=366) == (*expected, True)
    assert refused_fields(api.post("/policy/what-if?days=0", json={})) == ["days"]


def test_it_needs_no_write_lock_and_saves_nothing(site, api):
    api.score(suspect())
    with site.database.write():
        assert tried(api, {"capacity": 1})["decisions"] == 1
    assert api.read("/policy")["version"] == "1"
