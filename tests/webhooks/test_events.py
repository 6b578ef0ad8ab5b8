import pytest

from claimtriage.service.notifying.delivering import deliver_webhooks
from tests.history import clinic
from tests.support.claims import honest, suspect
from tests.support.commands import output
from tests.webhooks.receiver import backlog, drain, judge, score, set_policy


def test_alerts_and_verdicts_carry_ids_alone_and_retries_add_none(site, listen):
    receiver, claim = listen(site), suspect(claim_id='Škoda "1"')
    for _ in range(2):
        reply, _ = score(site, claim, honest())
        judge(site, claim, "fraud", note="private", recovered_amount=9, fraud_kind="staged")
    drain(site)
    ids = {"claim_id": 'Škoda "1"', "decision_id": reply["decision_id"]}
    assert [(event["type"], event["data"]) for event in receiver.events] == [
        ("alert", ids),
        ("verdict", ids | {"verdict": "fraud"}),
    ]
    assert receiver.events[0].keys() == {"type", "timestamp", "data"}
    assert backlog(site) == (0, 0)


def test_an_audit_looks_like_any_alert(site, listen):
    receiver = listen(site)
    set_policy(site, audit_share=1.0)
    (reply,) = score(site, honest())
    drain(site)
    assert reply["basis"] == "audit"
    assert [(event["type"], *event["data"]) for event in receiver.events] == [("alert", "claim_id", "decision_id")]


def test_each_endpoint_gets_the_events_that_it_chose(site, listen):
    alerts, verdicts, claim = listen(site, "alert"), listen(site, "verdict"), suspect()
    score(site, claim)
    judge(site, claim, "legitimate")
    drain(site)
    assert (alerts.story, verdicts.story) == (["alert"], ["legitimate"])


@pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
def test_changed_behaviour_goes_only_to_those_who_ask(empty_site, listen, tmp_path_factory):
    site = empty_site
    site.install(clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(), clinic.spec()))
    usual, asking = listen(site), listen(site, "behaviour_changed")
    amounts = [100 + number for number in range(30)] + [2_000, 400, 2_100, 2_200]
    replies = score(site, *(clinic.claim(200 + day, amount=amount) for day, amount in enumerate(amounts)))
    changed = {reply["claim_id"] for reply in replies if "behaviour_changed" in reply["signals"]}
    drain(site)
    assert 0 < len(changed) < len(replies)
    assert {(event["type"], event["data"]["claim_id"]) for event in asking.events} == {
        ("behaviour_changed", claim_id) for claim_id in changed
    }
    assert "behaviour_changed" not in usual.story


def test_nothing_is_queued_or_leaves_while_observing(site, listen):
    receiver, before, overruled, during = listen(site), suspect(), honest(), suspect()
    score(site, before, overruled)
    judge(site, overruled, "legitimate")
    set_policy(site, observe=True)
    score(site, during)
    judge(site, during, "fraud")
    judge(site, overruled, "fraud")
    deliver_webhooks(site)
    assert (receiver.posts, backlog(site)) == ([], (1, 0))
    set_policy(site, observe=False)
    drain(site)
    assert [(event["type"], event["data"]["claim_id"]) for event in receiver.events] == [("alert", before["claim_id"])]


def test_verdicts_from_a_file_are_announced_once(site, listen):
    receiver, (reply,) = listen(site, "verdict"), score(site, suspect())
    (site.folder / "verdicts.csv").write_text(f"claim_id,verdict\n{reply['claim_id']},legitimate\n")
    for _ in range(2):
        output(site, "verdicts", "import", "verdicts.csv")
    drain(site)
    said = {"claim_id": reply["claim_id"], "decision_id": reply["decision_id"], "verdict": "legitimate"}
    assert [event["data"] for event in receiver.events] == [said]
