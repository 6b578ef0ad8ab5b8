import json
import os
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest

from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import Spec
from claimtriage.model import bundle
from claimtriage.training import groundwork
from claimtriage.training.card import render_card
from claimtriage.training.pipeline import train_model
from claimtriage.training.report import REPORT, write_report

SHOP, RISKY, GROUP, MEMBER = "<b>shop</b>", "<i>A & B</i>", "<u>group</u>", "<script>x</script>"
SPEC = f"""
columns = {{ label = "fraud", id = "id", time = "day", amount = "amount", protected = ["{GROUP}"] }}
costs = {{ investigation = 100 }}
model = {{ members = ["logistic"] }}
"""


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.parts = set(), [], []
        self.feed(html)
        self.text = " ".join(" ".join(self.parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.parts.append(data)


def synthetic_claims(size=1_500):
    random = np.random.default_rng(0)
    shop = random.choice([RISKY, "north", "south"], size, p=[0.2, 0.4, 0.4])
    group = np.where(random.random(size) < np.where(shop == RISKY, 0.9, 0.2), MEMBER, "other")
    shop[-1] = group[-1] = "one of a kind"
    return pl.DataFrame(
        {
            "id": [f"CLAIM-{n}" for n in range(size)],
            "day": np.datetime64("2024-01-01") + np.arange(size) // 5,
            "amount": random.uniform(200, 1_000, size).round(2),
            SHOP: shop,
            GROUP: group,
            "fraud": random.random(size) < np.where(shop == RISKY, 0.5, 0.03),
        }
    )


def run(folder, *arguments, flags=()):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CLAIMTRIAGE_")}
    command = sys.executable, *flags, "-m", "claimtriage", *arguments
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("card")
    synthetic_claims().write_csv(folder / "claims.csv")
    (folder / "spec.toml").write_text(SPEC)
    printed = run(folder, "train", "claims.csv", "--spec", "spec.toml", "--json")
    assert printed.returncode == 0, printed.stderr
    (folder / "claims.csv").unlink()
    return folder, json.loads(printed.stdout)["report"], json.loads((folder / "models/1/report.json").read_bytes())


@pytest.fixture(scope="module")
def page(trained):
    assert run(trained[0], "models", "card").stdout == "model-card-1.html\n"
    return Page((trained[0] / "model-card-1.html").read_text(encoding="utf-8"))


def test_train_prints_the_stored_report_without_the_cards_findings(trained):
    _, printed, stored = trained
    assert printed == {name: value for name, value in stored.items() if name not in ("findings", "challenge")}


def test_the_card_tells_what_was_planted(trained, page):
    assert f"saves {trained[1]['worth']['savings']:,.0f}" in page.text
    assert f'{SHOP} is "{RISKY}"' in page.text
    assert f"Results differ by {GROUP}" in page.text
    effects = {effect["label"]: effect["log_odds"] for effect in trained[2]["findings"]["effects"][SHOP]}
    assert effects[f'"{RISKY}"'] > 1 > 0 > effects['"north"']


def test_markup_stays_text_and_nothing_is_fetched(page):
    assert all(text in page.text for text in (SHOP, RISKY, GROUP, MEMBER))
    assert page.tags.isdisjoint({"b", "i", "u", "script", "link", "img"})
    assert {link[0] for link in page.links} == {"#"}


def test_no_single_claim_appears(page):
    assert "CLAIM-" not in page.text
    assert "one of a kind" not in page.text


def test_with_amounts_the_policy_is_at_once_each_claims_own_threshold(trained):
    worth, findings = trained[2]["worth"], trained[2]["findings"]
    (policy,) = (cut for cut in findings["by_multiple"] if cut["at"] == 1)
    assert findings["threshold"] is None
    assert policy["savings"] == pytest.approx(worth["savings"])
    assert findings["by_threshold"][0]["savings"] == pytest.approx(worth["savings_investigating_all"])


def test_a_named_version_goes_to_a_named_file_without_loading_a_learner(trained):
    done = run(trained[0], "models", "card", "1", "--out", "review.html", flags=("-X", "importtime"))
    assert done.stdout == "review.html\n"
    assert "Model card: version 1" in (trained[0] / "review.html").read_text(encoding="utf-8")
    assert "jinja2" in done.stderr
    assert "sklearn" not in done.stderr
    assert "lightgbm" not in done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["7"], "there is no model version 7"),
        (["--out", "claimtriage.db"], "--out must end in .html"),
        (["--out", "absent/card.html"], "No such file or directory"),
    ],
)
def test_mistakes_get_a_short_message(trained, arguments, cause):
    refused = run(trained[0], "models", "card", *arguments)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert cause in refused.stderr


def test_there_is_no_card_before_training(tmp_path):
    assert "there is no model yet" in run(tmp_path, "models", "card").stderr


def card_of(folder, investigation, member):
    """Without a time, an amount or a protected column."""
    synthetic_claims().select(SHOP, "amount", "fraud").sort("fraud").write_csv(folder / "claims.csv")
    costs = {"investigation": investigation, "average_claim": 1_000}
    spec = Spec(columns={"label": "fraud"}, costs=costs, model={"members": [member]})
    history = read_training_table(folder / "claims.csv", spec).history()
    outcomes, policy = read_outcomes(history), groundwork.first_policy(history)
    ground = groundwork.lay_groundwork(history, outcomes.examples)
    fitted = train_model(ground, policy, lambda step: None)
    report = write_report("claims.csv", history, outcomes, ground, fitted, policy)
    return report, Page(render_card(2, fitted.model, bundle.pack(fitted.model, REPORT.dump_json(report)))).text


def test_a_thinned_table_is_reported_at_its_real_size(tmp_path, monkeypatch):
    monkeypatch.setattr(groundwork, "MOST_ROWS", 600)
    report, text = card_of(tmp_path, 200, "network")
    (policy,) = (cut for cut in report.findings.by_threshold if cut.at == 0.2)
    assert policy.savings == pytest.approx(report.worth.savings)
    assert policy.precision == pytest.approx(report.worth.frauds_found / report.worth.investigated, abs=0.01)
    assert sum(effect.claims for effect in report.findings.effects[SHOP]) == pytest.approx(1_500, abs=5)
    assert report.findings.segments.rules[0].fraud_rate.value == pytest.approx(0.5, abs=0.12)
    for words in ("one threshold: 20.0%", "counts of results are estimates", "Estimated values", "have no time"):
        assert words in text


def test_a_model_that_flags_nothing_says_so(tmp_path):
    report, text = card_of(tmp_path, 5_000, "logistic")
    assert report.worth.investigated == 0
    assert "not shown to beat investigating none" in text
    assert "too few alerts" in text
