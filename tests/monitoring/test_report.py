"""The report through the API, on figures to check by hand. A stake is 0.8 of the amount, and a case costs 200."""

import subprocess
import sys
from datetime import timedelta

import pytest
from pytest import approx

from claimtriage.service.monitoring import reporting, samples, shelf
from tests.support import commands
from tests.support.claims import honest, later_table, suspect, synthetic_table, without
from tests.support.past import decide, judge, noon, set_policy
from tests.support.servers import body, problem, refused_fields, serving, wait_until


def ids(replies, basis=None):
    return [reply["claim_id"] for reply in replies if basis in (None, reply["basis"])]


def part(mapping, expected):
    return {name: mapping[name] for name in expected}


def test_savings_count_each_claim_once_by_its_latest_verdict(api):
    claims = [suspect(amount=amount) for amount in (5000, 6000, 7000, 8000, 9000, 10_000, 11_000, 12_000)]
    replies = api.batch([*claims, honest(), honest()])
    a, b, c, d, e, f, g, _, paid, _ = ids(replies)
    api.score(claims[0] | {"amount": 50_000})  # a revision is no second claim, and its amount came after the alert
    api.verdict(a, "fraud", recovered_amount=100)
    api.verdict(a, "fraud", recovered_amount=1000)
    api.verdict(b, "fraud", recovered_amount=700)
    api.verdict(b, "legitimate")
    api.verdict(c, "legitimate")
    api.verdict(c, "fraud")
    api.verdict(d, "fraud")
    api.verdict(d, "inconclusive")
    for claim_id in (e, f, g):
        api.verdict(claim_id, "legitimate")
    api.verdict(paid, "fraud", recovered_amount=50)

    report = api.read("/report")
    found, cost = 0.8 * (5000 + 7000), 7 * 200
    expected = {"cases": 8, "open": 1, "frauds": 2, "legitimate": 4, "inconclusive": 1, "found": found, "cost": cost}
    expected |= {"estimated": found - cost, "recovered": 1000, "recovered_net": 1000 - cost}
    assert report["claims"] == 10
    assert part(report["sources"]["cost"], expected) == approx(expected)
    assert report["savings"]["estimated"] == approx(found - cost)
    assert report["savings"]["recovered"] == 1050
    assert report["savings"]["expected"] == approx(replies[7]["expected_saving"])
    assert report["savings"]["hit_rate"] == approx({"value": 2 / 6, "low": 0.0968, "high": 0.7000}, abs=1e-4)
    assert report["precision"]["verdicts"] == 6 and report["precision"]["observed"]["value"] == approx(2 / 6)
    judged = [replies[at]["fraud_probability"] for at in (0, 1, 2, 4, 5, 6)]
    assert report["precision"]["predicted"] == approx(sum(judged) / 6)
    # The verdict on an accepted claim is no random draw: it is told, and estimates nothing.
    assert sum(band["verdicts"] for band in report["calibration"]) == 6
    expected = {"accepted": 2, "beyond_audits": 2, "frauds": None, "found_later": 1, "found_later_money": 1200}
    assert part(report["missed"], expected) == expected
    assert "unknown" in report["missed"]["summary"] and "audit share" in report["missed"]["summary"]
    assert api.metric("savings_estimated") == approx(found - cost)
    assert api.metric("savings_recovered", source="no_case") == 50
    assert api.metric("precision", bound="estimate") == approx(2 / 6)
    assert "claimtriage_missed_money{" not in api.get("/metrics").text


def test_audits_stand_for_the_claims_that_were_accepted(api, site):
    api.batch([honest() for _ in range(7)])  # before there were audits
    set_policy(site, audit_share=0.25)
    claims = [honest(amount=1000) for _ in range(120)]
    audits = ids(api.batch(claims), "audit")
    accepted = 120 - len(audits)
    assert "unknown until audits have verdicts" in api.read("/report")["missed"]["summary"]

    for claim_id in audits[:8]:
        api.verdict(claim_id, "legitimate")
    missed = api.read("/report")["missed"]
    assert (missed["accepted"], missed["beyond_audits"]) == (accepted + 7, 7)
    assert missed["frauds"]["value"] == missed["frauds"]["low"] == 0
    assert missed["frauds"]["high"] > accepted * (1 - 0.025 ** (1 / 8))  # the exact bound for none in eight
    assert missed["summary"].startswith("8 audits found no fraud. Up to")

    api.verdict(audits[0], "fraud")
    api.verdict(audits[1], "fraud")
    api.verdict(audits[8], "inconclusive")
    body(api.post("/cases", json={"claim_id": audits[2]}), 201)  # opened again, it is still an audit
    report = api.read("/report")
    missed = report["missed"]
    assert (missed["audits"], missed["audit_verdicts"], missed["audit_frauds"]) == (len(audits), 8, 2)
    assert missed["frauds"]["value"] == approx(accepted * 2 / 8)
    assert missed["money"]["value"] == approx(accepted * 2 / 8 * 800)
    assert 0 < missed["money"]["low"] < missed["money"]["value"] < missed["money"]["high"] <= accepted * 800
    assert report["sources"]["audit"]["estimated"] == 2 * 800 - 9 * 200
    assert report["precision"] == {"verdicts": 0, "observed": None, "predicted": None}
    assert api.metric("missed_frauds", bound="estimate") == approx(accepted * 2 / 8)


def test_sources_are_apart_and_each_case_costs_what_its_policy_said(api, site):
    api.verdict(api.score(suspect())["claim_id"], "fraud")
    set_policy(site, investigation=50, rules=[{"name": "old", "when": "age > 60", "decision": "investigate"}])
    api.verdict(api.score(honest(age=65))["claim_id"], "legitimate")
    referred = api.score(honest(amount=100))["claim_id"]
    later_table(5).head(1).with_columns(amount=1000.0).write_csv(site.folder / "old.csv")
    commands.output(site, "import", "old.csv")
    for claim_id in (referred, "S1-0"):
        body(api.post("/cases", json={"claim_id": claim_id}), 201)
        api.verdict(claim_id, "fraud")
    report = api.read("/report")
    savings = {source: own["estimated"] for source, own in report["sources"].items()}
    assert savings == {"cost": 4000 - 200, "rule": -50, "referral": 80 + 800 - 2 * 50}
    assert (report["claims"], report["precision"]["verdicts"], report["missed"]["found_later"]) == (3, 2, 1)


def test_observe_mode_saves_and_spends_nothing(api, site):
    set_policy(site, observe=True)
    replies = api.batch([suspect(), suspect(), suspect(), honest()])
    for claim_id, verdict in zip(ids(replies)[1:], ("fraud", "legitimate", "fraud"), strict=True):
        api.verdict(claim_id, verdict)
    report = api.read("/report")
    assert (report["claims"], report["sources"], report["savings"]["estimated"]) == (0, {}, 0)
    assert report["observed"] == approx(
        {
            "claims": 4,
            "alerts": 3,
            "expected_saving": 3 * replies[0]["expected_saving"],
            "alerts_with_verdict": 2,
            "frauds_flagged": 1,
            "frauds_accepted": 1,
            "saving_on_verdicts": 4000 - 2 * 200,
        }
    )


def test_a_claim_that_is_referred_during_a_pilot_still_counts_in_it(api, site):
    set_policy(site, observe=True)
    flagged, waiting, accepted = ids(api.batch([suspect(), suspect(), honest(amount=1000)]))
    for claim_id in (flagged, waiting, accepted):
        body(api.post("/cases", json={"claim_id": claim_id}), 201)
    for claim_id in (flagged, accepted):
        api.verdict(claim_id, "fraud")
    report = api.read("/report")
    expected = {"alerts_with_verdict": 1, "frauds_flagged": 1, "frauds_accepted": 1, "saving_on_verdicts": 3800}
    assert part(report["observed"], expected) == expected
    assert report["sources"]["referral"]["estimated"] == 4000 + 800 - 2 * 200
    assert (report["missed"]["accepted"], report["missed"]["found_later"]) == (0, 0)


def test_days_hold_their_own_claims_and_the_backlog_at_their_end(api, site):
    decide(site, [suspect()], noon(40))
    first, second = ids(decide(site, [suspect(), suspect()], noon(5)))
    accepted = honest()
    decide(site, [accepted], noon(3) - timedelta(hours=12))
    decide(site, [suspect(), accepted | {"age": 41}], noon(3) + timedelta(hours=12, milliseconds=-1))
    judge(site, first, "fraud", noon(4))
    judge(site, second, "legitimate", noon(2))

    report = api.read("/report", since=str(noon(6).date()), until=str(noon(2).date()))
    days = report["over_time"]
    assert [day["claims"] for day in days] == [0, 2, 0, 2, 0]
    assert [day["savings"]["estimated"] for day in days] == [0, 4000 - 400, 0, 0, 0]
    assert [day["precision"]["verdicts"] for day in days] == [0, 2, 0, 0, 0]
    assert [day["week_precision"]["verdicts"] for day in days] == [0, 2, 2, 2, 2]
    assert [day["backlog"] for day in days] == [1, 3, 2, 3, 2]
    assert [day["median_age_days"] for day in days] == approx([34.5, 0.5, 19, 2.5, 19.75], abs=1e-4)
    assert (report["backlog"]["open"], report["backlog"]["overdue"]) == (2, 1)
    assert report["backlog"]["oldest_days"] == approx(40, abs=0.51)
    assert api.metric("overdue_cases") == 1
    assert api.metric("oldest_case_seconds") == approx(40 * 86_400, rel=0.02)
    assert [api.read("/report", days=days)["claims"] for days in (1, 4, 30, 41, 10**30)] == [0, 2, 4, 5, 5]


def test_groups_have_their_own_rates_and_tiny_ones_are_hidden(api):
    women = [suspect() for _ in range(10)] + [honest(gender=" f") for _ in range(30)]
    men = [suspect(gender="M") for _ in range(5)] + [honest(gender="M") for _ in range(20)]
    replies = api.batch([*women, *men, suspect(gender="a rare answer")])
    for at, claim_id in enumerate(ids(replies[:10])):
        api.verdict(claim_id, "fraud" if at < 7 else "legitimate")
    response = api.get("/report")
    women, men, others = body(response)["groups"]["gender"]
    assert [(group["label"], group["claims"]) for group in (women, men)] == [("F", 40), ("M", 25)]
    assert women["flagged"] == approx({"value": 0.25, "low": 0.1419, "high": 0.4019}, abs=1e-4)
    assert (men["flagged"]["value"], women["false_alarms"]["value"]) == approx((0.2, 0.3))
    assert men["false_alarms"] is women["false_negative"] is women["false_positive"] is None
    assert (others["label"], others["flagged"]) == ("all others", None)
    assert "rare answer" not in response.text + api.get("/metrics").text
    assert api.metric("group_rate", group="F", rate="flagged", bound="estimate") == 0.25


def test_drift_names_what_moved_and_what_stopped(api, site, trained):
    commands.output(site, "import", trained.table)
    assert site.install(trained) == 2
    body(api.post("/models/2/promote", json={}))
    decide(site, later_table(400).to_dicts(), noon(1))
    changed = synthetic_table(400, seed=2).to_dicts()
    api.batch([claim | {"cover": "None", "age": None, "amount": 3 * claim["amount"]} for claim in changed])

    steady = api.read("/report", until=str(noon(1).date()))["drift"]
    assert (steady["sample"], steady["reference"], steady["score_reference"]) == (400, 1500, "training")
    assert {moved["level"] for moved in (steady["score"], *steady["fields"])} == {"steady"}
    assert not {"claim_id", "submitted"} & {moved["field"] for moved in steady["fields"]}
    assert steady["stopped"] == []

    drift = api.read("/report", days=1)["drift"]
    moved = {moved["field"]: moved for moved in drift["fields"] if moved["level"] != "steady"}
    assert {field: moved[field]["level"] for field in moved} == dict.fromkeys(("cover", "age", "amount"), "large")
    assert moved["cover"]["shift"] == {"values": "None", "before": approx(0.25, abs=0.03), "now": 1}
    assert drift["score"]["level"] == "large"
    assert [(one["field"], one["filled_now"]) for one in drift["stopped"]] == [("age", 0)]
    assert wait_until(lambda: api.metric("field_stopped", field="age")) == 1
    assert api.metric("field_drift", field="cover") > 0.25 > api.metric("field_drift", field="make")
    printed = commands.output(site, "report", "--days", 1)
    assert "None: from 2" in printed and "Fields that stopped arriving" in printed


def test_without_training_claims_the_score_is_compared_with_the_first_decisions(api, monkeypatch):
    monkeypatch.setattr(samples, "FIRST_SCORES", 200)
    api.batch(later_table(200).to_dicts())
    assert api.read("/report")["drift"]["score"]["level"] == "too_few"
    api.batch([suspect() for _ in range(200)])
    drift = api.read("/report")["drift"]
    assert (drift["reference"], drift["score_reference"], drift["score"]["level"]) == (0, "first_decisions", "large")
    assert {moved["level"] for moved in drift["fields"]} == {"too_few"}


def test_extreme_amounts_spoil_no_figure(api, site):
    set_policy(site, audit_share=0.5, rules=[{"name": "all", "when": "age == 1", "decision": "auto_accept"}])
    extremes = [honest(amount=amount, age=age) for amount in (1.7e308, 5e-324, -1e308) for age in (1, 1, 40, 40, 40)]
    for reply in api.batch(extremes):
        api.verdict(reply["claim_id"], "fraud", recovered_amount=1.7e308)
    assert api.read("/report")["savings"]["recovered"] == 15e15
    assert api.metric("savings_recovered") == 15e15


def test_a_large_report_is_kept_for_a_while(api, monkeypatch):
    monkeypatch.setattr(shelf, "LARGE", 2)
    monkeypatch.setattr(shelf, "LARGE_FOR_A_SCRAPE", 2)
    monkeypatch.setattr(shelf, "FRESH_SECONDS", 3600)
    first, *_ = ids(api.batch([suspect() for _ in range(3)]))
    kept = api.read("/report")
    api.verdict(first, "fraud")
    assert api.read("/report") == kept
    stamp = wait_until(lambda: api.metric("report_timestamp_seconds"))
    assert (api.metric("savings_estimated"), api.metric("open_cases")) == (0, 2)
    assert api.metric("report_timestamp_seconds") == stamp

    later = shelf.time.monotonic() + 10**6
    monkeypatch.setattr(shelf, "time", type("Clock", (), {"monotonic": lambda: later}))
    assert wait_until(lambda: api.metric("savings_estimated")) == 3800
    assert api.read("/report")["savings"]["estimated"] == 3800


def test_a_long_period_is_counted_from_a_sample_but_its_cases_are_not(api, monkeypatch):
    monkeypatch.setattr(reporting, "TALLIED", 200)
    monkeypatch.setattr(samples, "DRIFT_CLAIMS", 200)
    api.batch([honest() for _ in range(360)] + [suspect() for _ in range(40)])
    report = api.read("/report", days=1)
    assert (report["counts_sampled"], report["claims"], report["savings"]["cases"]) == (True, 400, 40)
    # Ids are random, so these allow six standard errors.
    assert report["missed"]["accepted"] == approx(360, abs=38)
    assert report["drift"]["sample"] == approx(200, abs=60)


def test_the_command_prints_the_same_report(api, site):
    assert "0 claims and 0 cases" in commands.output(site, "report")
    api.verdict(api.score(suspect())["claim_id"], "fraud", recovered_amount=1234)
    api.batch([honest(gender="\x1b[2J") for _ in range(20)])
    assert without(commands.printed_json(site, "report"), "as_of") == without(api.read("/report"), "as_of")
    printed = commands.output(site, "report", "--since", noon(3).date())
    assert "Estimated saving  3,800" in printed and "Recovered         1,234" in printed
    assert "Missed fraud is unknown" in printed and "\x1b" not in printed
    assert "days: must be at least 1" in commands.run(site, "report", "--days", 0).err


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({"days": 0}, "days"),
        ({"days": "nan"}, "days"),
        ({"since": "2020-01-01", "days": 3}, "days"),
        ({"since": "2020-02-30"}, "since"),
        ({"since": "9999-12-31"}, "since"),
        ({"since": "2020-01-02", "until": "2020-01-01"}, "since"),
        ({"until": "0001-01-01"}, "until"),
    ],
)
def test_a_period_that_cannot_be_is_refused(shared_api, query, field):
    assert refused_fields(shared_api.get("/report", params=query)) == [field]


def test_the_report_takes_an_admin_and_a_model(empty_site):
    with serving(empty_site, empty_site.key()) as api:
        assert "claimtriage train" in problem(api.get("/report"), 503)
        problem(api.get("/report", headers={"Authorization": f"Bearer {empty_site.key('investigator')}"}), 403)


def test_reporting_needs_no_heavy_library():
    script = "import sys, claimtriage.api.routes.reports; print({'scipy', 'sklearn', 'polars'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
