"""claimtriage retrain, as its user runs it."""

import shutil

import polars as pl
import pytest

from claimtriage.service.policy import policies
from claimtriage.training import sampling
from tests.history.clinic import judge, send
from tests.support.claims import SPEC, honest, later_table, synthetic_table, without
from tests.support.commands import output, printed_json, run
from tests.support.servers import fresh_site

QUICK = f'{SPEC}[model]\nmembers = ["logistic"]\n'


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    with fresh_site("sqlite", tmp_path_factory.mktemp("first")) as site:
        synthetic_table(800).write_csv(site.folder / "claims.csv")
        (site.folder / "spec.toml").write_text(QUICK)
        output(site, "train", "claims.csv", "--spec", "spec.toml")
    return site.folder


@pytest.fixture
def site(first, tmp_path):
    with fresh_site("sqlite", shutil.copytree(first, tmp_path / "site")) as site:
        yield site


def live_through(site, table, change=lambda claim: claim):
    """Score the claims, and give verdicts on those that were investigated."""
    claims = table.sort("submitted").to_dicts()
    for claim, reply in zip(claims, send(site, *map(change, claims)), strict=True):
        if reply["decision"] == "investigate":
            judge(site, claim["claim_id"], "fraud" if claim["fraud"] == "yes" else "legitimate")


def with_scheme(site):
    """From now on every Honda is a fraud."""
    policies.save(site.database, policies.propose(site, {"audit_share": 0.5}), "test")
    return later_table(600).with_columns(fraud=pl.when(make="Honda").then(pl.lit("yes")).otherwise("fraud"))


def test_a_challenger_that_has_learned_a_scheme_is_promoted(site):
    live_through(site, later := with_scheme(site))
    result = printed_json(site, "retrain", "--promote")
    challenge = result["challenge"]
    assert (result["version"], result["live_version"], result["promoted"]) == (2, 2, True)
    assert challenge["outcome"] == "gain" and 0 < challenge["gain_interval"][0] < challenge["gain"]
    assert challenge["chance_of_gain"] > 0.95
    assert result["sources"]["imported"] == 800 and result["sources"]["audited"] > 100
    assert send(site, honest(make="Honda", cover="NA", prior_claims=2))[0]["basis"] == "cost"
    assert site.live().model.used.count("make") == 1
    recent = pl.concat([synthetic_table(800), later]).sort("submitted")[700:]
    assert result["report"]["worth"]["fraud_rate"] == pytest.approx((recent["fraud"] == "yes").mean(), abs=0.06)
    output(site, "models", "card")
    assert "A gain over version 1" in (site.folder / "model-card-2.html").read_text()

    again = output(site, "retrain", "--promote")
    assert "Too little evidence to compare with version 2" in again and "Version 2 stays live" in again


def test_nothing_is_promoted_unasked(site):
    live_through(site, with_scheme(site))
    printed = output(site, "retrain")
    assert "A gain over version 1" in printed and "Version 1 stays live" in printed


def test_a_challenger_that_would_refuse_traffic_is_kept_but_not_promoted(site):
    live_through(
        site, with_scheme(site), lambda claim: claim | {"mileage": len(claim["make"]) * 1_000 + claim["amount"] // 100}
    )
    send(site, *(honest(mileage="lots") for _ in range(20)))
    result = printed_json(site, "retrain", "--promote", "--spec", "spec.toml")
    assert (result["version"], result["live_version"], result["challenge"]["outcome"]) == (2, 1, "gain")
    assert "mileage" in result["refusal"] and not result["promoted"]


def test_a_changed_spec_carries_a_renamed_column_and_takes_up_extra_keys(site):
    live_through(site, later_table(300), lambda claim: claim | {"channel": "web", "adjuster": "A", "photos": [1]})
    changed = QUICK.replace('"adjuster_remark"', '"adjuster"') + '[aliases]\ncover = "cover_type"'
    (site.folder / "new.toml").write_text(changed)
    result = printed_json(site, "retrain", "--spec", "new.toml")
    assert "cover_type" in result["report"]["fields_used"]
    assert "no audit stands for them" in result["report"]["cautions"][0]
    output(site, "models", "promote", "2")
    schema = site.live().model.schema
    assert schema.profiles["cover_type"].blank_share == 0
    assert {"channel", "cover", "adjuster", "photos"} & schema.by_name.keys() == {"channel"}
    old, new = send(site, honest(cover="None"), without(honest(cover_type="None"), "cover"))
    assert old["fraud_probability"] == new["fraud_probability"]


def test_an_extra_key_that_cannot_name_a_column_is_left_out(site):
    send(site, *(honest() | dict.fromkeys(("^a$", "*", " ", "channel"), "web") for _ in range(20)))
    before = site.live().model.schema.by_name.keys()
    output(site, "retrain", "--spec", "spec.toml")
    output(site, "models", "promote", "2")
    assert site.live().model.schema.by_name.keys() - before == {"channel"}


def test_the_card_counts_the_claims_that_faded(site, monkeypatch):
    for name, value in {"ENOUGH_FRAUDS": 80, "RECENT": 0, "HALF_LIFE": 1e-3}.items():
        monkeypatch.setattr(sampling, name, value)
    table = synthetic_table(800)
    old = (table["submitted"] < table.filter(fraud="yes")["submitted"].sort()[-80]).sum()
    data = printed_json(site, "retrain")["report"]["data"]
    assert data["faded"] == old > 0 and data["frauds"] + data["legitimate"] == 800
    output(site, "models", "card", "2")
    assert f"{old} were left out as old" in (site.folder / "model-card-2.html").read_text()


def test_mistakes_are_named(site, tmp_path):
    (site.folder / "new.toml").write_text(QUICK.replace('"gender"', '"gendre"'))
    assert "'gendre'" in (refused := run(site, "retrain", "--spec", "new.toml").err) and "gender" in refused
    with fresh_site("sqlite", tmp_path / "empty") as empty:
        assert "there is no model yet" in run(empty, "retrain").err
