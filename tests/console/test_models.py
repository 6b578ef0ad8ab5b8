"""The models page."""

from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from claimtriage.service.learning import jobs, versions
from claimtriage.store import jobs as stored_jobs
from tests.support.claims import honest, suspect, without
from tests.support.commands import output
from tests.support.servers import serving, wait_until
from tests.versions.rivals import damage, rival_table, train_rival

PAGE = "/console/models"


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    return train_rival(tmp_path_factory.mktemp("rival"))


def open_page(browse, api):
    page = browse(api)
    page.on("dialog", lambda dialog: dialog.accept())
    assert page.goto(PAGE).ok
    return page


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def test_from_no_model_to_a_retrained_challenger(empty_site, rival, browse, inspect_page):
    with serving(empty_site, empty_site.key()) as api:
        page = open_page(browse, api)
        expect(page.get_by_text("There is no model yet")).to_be_visible()
        inspect_page(page, "models-empty")
        output(empty_site, "train", rival.table, "--spec", rival.spec)
        rival_table(seed=1, first_day=datetime(2024, 1, 1)).write_csv(empty_site.folder / "later.csv")
        output(empty_site, "import", "later.csv")
        page.reload()
        press(page, "Retrain")
        expect(page.get_by_role("progressbar")).to_be_visible()
        expect(page.get_by_text("It made version 2.")).to_be_visible(timeout=600_000)
        [job] = api.read("/retraining")
        expect(page.get_by_role("region", name="Version 2 as challenger")).to_contain_text(
            job["result"]["challenge"]["summary"]
        )
        sides = [job["result"]["challenge"][side]["roc_auc"] for side in ("champion", "challenger")]
        shown = page.get_by_role("row", name="ROC-AUC").first.get_by_role("cell")
        expect(shown).to_have_text([f"{figure:.3f}" for figure in sides])
        inspect_page(page, "models-retrained")
        page.get_by_role("link", name="Card of version 2").click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("2")


def test_shadow_promote_and_roll_back(api, site, rival, browse, inspect_page):
    site.install(rival)
    page = open_page(browse, api)
    press(page, "Shadow version 2")
    expect(page.get_by_role("status")).to_contain_text("in the shadow")
    marked, lacking = suspect(claim_id="<b>7</b>", channel="post"), honest()
    api.batch([marked, lacking, suspect(channel="web"), honest(channel="web"), honest(channel="post", amount=90)])
    api.verdict(marked["claim_id"], "legitimate")
    wait_until(lambda: api.read("/models/shadow")["scored"])

    press(page, "Promote version 2")
    expect(page.get_by_role("alert")).to_contain_text("would refuse 1 of the latest 5 claims (channel is missing in 1)")
    expect(page.get_by_role("row", name="Estimated savings")).to_contain_text(
        "−400"
    )  # one verdict stands for two cases
    page.get_by_text("The latest decisions that would change").click()
    expect(page.get_by_role("row", name="<b>7</b>")).to_contain_text("accept")
    inspect_page(page, "models-full")

    api.score(lacking | {"channel": "post", "amount": 1})
    press(page, "Promote version 2")
    expect(page.get_by_role("status")).to_have_text("Version 2 is live.")
    assert api.score(without(honest(channel="post"), "cover"))["model_version"] == "2"
    press(page, "Roll back to version 1")
    expect(page.get_by_role("alert")).to_contain_text("cover is missing in 1")
    press(page, "Roll back anyway")
    expect(page.get_by_role("row", name="Rolled back to version 1")).to_contain_text("Forced")
    assert api.score(honest())["model_version"] == "1"


def test_a_damaged_version_and_a_failed_job_are_shown(site, trained, visit):
    versions.promote(site, site.install(trained), "test")
    damage(site, 2)
    with site.database.write() as connection:
        stored_jobs.add(connection, "test", False, datetime.now(UTC) - 2 * jobs.SILENCE)
    with serving(site, site.key()) as api:
        visitor = visit(api)
        text = visitor.open(PAGE)
        assert "Version 1 is scoring in its place" in text and f"It failed: {jobs.DIED}" in text
        assert visitor.get(PAGE, params={"version": 9}).status_code == 404
        assert visitor.submit(f"{PAGE}/1/rollback").status_code == 303
        assert "in its place" not in visitor.open(PAGE)
