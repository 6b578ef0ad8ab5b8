"""Scoring live traffic with a second version."""

import random
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa

from claimtriage.service.learning import shadowing, versions
from claimtriage.service.learning.shadowing import score_shadow
from claimtriage.service.learning.shadows import shadow_result, start_shadow
from claimtriage.store.tables.models import shadow_scores, shadows
from tests.history import clinic
from tests.history.clinic import judge, send
from tests.support.claims import INVESTIGATION, RECOVERY_RATE, honest, suspect, without
from tests.support.commands import output, run
from tests.support.databases import count, rows
from tests.support.past import set_policy
from tests.support.servers import Site, at_once, body, fresh_site, problem, wait_until

sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)


@pytest.fixture(autouse=True)
def without_rests(monkeypatch):
    monkeypatch.setattr(shadowing, "CPU_SHARE", 1.0)


@pytest.fixture(scope="session")
def remembering(tmp_path_factory):
    """A model whose score moves with every input that history can give."""
    return clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(300), clinic.spec())


@pytest.fixture(scope="session")
def forgetful(tmp_path_factory):
    """It keeps no history, so a shadow has to index its own."""
    return clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(300), clinic.spec(entities=()))


@pytest.fixture(scope="session")
def scores_when_live(remembering, tmp_path_factory):
    with fresh_site("sqlite", tmp_path_factory.mktemp("twin")) as twin:
        twin.install(remembering)
        return live_through(twin, lambda at: None)


def drain(site):
    while score_shadow(site):
        pass


def probabilities(site):
    return [p for (p,) in rows(site.database, sa.select(shadow_scores.c.probability).order_by("sequence"))]


def live_through(site, after_each_batch):
    """Late claims, revisions and changed verdicts, for one provider who soon has more claims than are read."""
    draw, sent, replies = random.Random(0), [], []
    for at, claim in enumerate(clinic.table(170, seed=1, providers=1, members=6)):
        sent.append(without(claim, "fraud") | {"submitted": clinic.day(at // 3 - draw.choice([0, 0, 0, 9]))})
        if at % 10 == 9:
            moved = {"amount": 3000.0 + at, **draw.choice([{}, {"provider_id": "P9"}])}
            replies += send(site, *sent[-10:-4], draw.choice(sent[:-4]) | moved, *sent[-4:])
            for claim in draw.sample(sent[-30:], 5):
                judge(site, claim["claim_id"], draw.choice(["fraud", "fraud", "legitimate", "inconclusive"]))
            after_each_batch(at)
    return [reply["fraud_probability"] for reply in replies]


@pytest.mark.parametrize("live", ["remembering", "forgetful"])
def test_a_shadow_gives_the_score_that_it_would_have_given_then(
    empty_site, live, remembering, scores_when_live, request, monkeypatch
):
    monkeypatch.setattr(shadowing, "A_TURN", 45)
    empty_site.install(request.getfixturevalue(live))
    start_shadow(empty_site, empty_site.install(remembering), "test")
    live_through(empty_site, lambda at: at == 59 and score_shadow(empty_site))
    drain(empty_site)
    assert probabilities(empty_site) == pytest.approx(scores_when_live, rel=1e-9) and len(scores_when_live) == 187


def test_the_result_counts_alerts_refusals_and_savings(api, site, rival):
    site.install(rival)
    api.score(suspect(channel="post"))
    assert body(api.post("/models/2/shadow"))["scored"] == 0
    both, dropped = suspect(channel="web"), [suspect(channel="post", amount=1000) for _ in range(2)]
    unseen, audited = honest(channel="web"), honest(channel="web")
    api.batch([both, *dropped, unseen, honest(channel="post", amount=100), honest()])
    wait_until(lambda: api.read("/models/shadow")["scored"] == 5)
    api.verdict(both["claim_id"], "fraud")
    for claim in dropped:
        api.verdict(claim["claim_id"], "legitimate")
    assert "None of the added alerts has been audited" in output(site, "models", "shadow")

    set_policy(site, audit_share=1.0)
    assert api.score(audited)["basis"] == "audit"
    api.verdict(audited["claim_id"], "fraud")
    result = wait_until(lambda: (found := api.read("/models/shadow"))["scored"] == 6 and found)
    counts = {"alerts": 3, "live_alerts": 3, "alerts_added": 2, "alerts_dropped": 2, "refused": 1, "waiting": 0}
    assert result == result | counts | {"refused_fields": {"channel": 1}, "agreement": pytest.approx(2 / 6)}
    assert [(one["claim_id"], one["would_be"]) for one in result["differences"]] == [
        *((claim["claim_id"], "investigate") for claim in (audited, unseen)),
        *((claim["claim_id"], "auto_accept") for claim in reversed(dropped)),
    ]
    shared, savings = 5000 * RECOVERY_RATE - INVESTIGATION, result["savings"]
    assert savings["live"] == pytest.approx(shared - 2 * INVESTIGATION)
    assert savings["shadow"] == pytest.approx(shared + 1500 * RECOVERY_RATE - INVESTIGATION)
    assert (savings["verdicts"], savings["verdicts_on_added"]) == (4, 1)


def test_workers_take_turns_and_carry_on_after_one_dies(site, rival, monkeypatch):
    monkeypatch.setattr(shadowing, "A_TURN", 7)
    start_shadow(site, site.install(rival), "test")
    send(site, *(honest(channel="web") for _ in range(60)))
    for seconds in (60, -1):  # a worker has the turn, and then its time is up
        with site.database.write() as connection:
            connection.execute(shadows.update().values(taken_until=datetime.now(UTC) + timedelta(seconds=seconds)))
        assert score_shadow(site) == (seconds < 0)
    assess, assessed = shadowing.assess, []
    monkeypatch.setattr(shadowing, "assess", lambda live, ids, *rest: assessed.extend(ids) or assess(live, ids, *rest))

    def work(_):
        with closing((worker := Site(site.settings.database_url, site.folder)).database):
            wait_until(lambda: not score_shadow(worker) and not shadow_result(worker).waiting)

    at_once(work, range(3))
    assert sorted(map(int, assessed)) == list(range(8, 61))
    assert count(site.database, shadow_scores) == shadow_result(site).scored == 60


@sqlite_only
def test_a_shadow_that_is_too_far_behind_skips_to_the_present(empty_site, remembering, monkeypatch):
    monkeypatch.setattr(shadowing, "MOST_CHANGED", 1)
    empty_site.install(remembering)
    start_shadow(empty_site, empty_site.install(remembering), "test")
    for reply in send(empty_site, clinic.claim(), clinic.claim(), clinic.claim())[:2]:
        judge(empty_site, reply["claim_id"], "fraud")
    for _ in range(2):
        drain(empty_site)
        send(empty_site, clinic.claim())
    result = shadow_result(empty_site)
    assert (result.skipped, result.scored, result.waiting) == (3, 1, 1)


@sqlite_only
def test_a_shadow_ends_when_it_is_stopped_or_the_live_version_changes(api, site, trained):
    assert "no version has been a shadow" in problem(api.get("/models/shadow"), 404)
    assert "is live" in run(site, "models", "shadow", 1).err
    for version in (site.install(trained), 2, site.install(trained)):
        assert "as they come" in output(site, "models", "shadow", version)
    assert [version["shadow"] for version in api.read("/models")] == [False, False, True]
    assert "the shadow of version 3 has stopped" in versions.promote(site, 2, "test").warnings[0]
    body(api.post("/models/1/shadow"))
    assert body(api.delete("/models/shadow"))["running"] is False
    assert "as they come" not in output(site, "models", "shadow")
    api.score(honest())
    assert not score_shadow(site) and not count(site.database, shadow_scores)
    assert api.read("/models/shadow", version=3)["live_version"] == "1"
    assert [f"{change['action']} {change['version']}" for change in api.read("/models/history")][::-1] == [
        *("promote 1", "shadow 2", "stop_shadow 2", "shadow 3", "stop_shadow 3"),
        *("promote 2", "shadow 1", "stop_shadow 1"),
    ]
