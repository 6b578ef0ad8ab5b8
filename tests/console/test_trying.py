from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from claimtriage.console.filters import percent
from claimtriage.service.deciding.trying import try_claim
from tests.history import clinic
from tests.support.claims import assert_close, suspect, without
from tests.support.databases import everything
from tests.support.servers import bearer, body, fresh_site, refused_fields

MARKUP = '"><img src=x onerror=alert(1)>'


@pytest.fixture(scope="module")
def remembering(tmp_path_factory):
    return clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(), clinic.spec())


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_try_says_what_scoring_then_says_and_leaves_no_trace(remembering, kind, tmp_path):
    first, copy = clinic.claim(198), clinic.claim(200)
    tried = []
    with fresh_site(kind, tmp_path) as site:  # with no server, whose chores also write
        site.install(remembering)
        clinic.send(site, first, clinic.claim(199, procedure="scan", amount=410))
        for claim in (copy, clinic.claim(201, diagnosis="unheard of"), copy | {"amount": 7}):
            before = everything(site.database)
            tried.append(try_claim(site, claim))
            assert everything(site.database) == before
            assert_close(tried[-1], without(clinic.send(site, claim)[0], "decision_id", "revision"))
    assert [similar["claim_id"] for similar in tried[0]["similar_claims"]] == [first["claim_id"]]


def test_a_try_needs_a_key_and_a_sound_claim_but_no_id(shared_api):
    assert body(shared_api.post("/score/try", json=without(suspect(), "claim_id")))["decision"] == "investigate"
    assert refused_fields(shared_api.post("/score/try", json=suspect(amount="NaN"))) == ["amount"]
    assert refused_fields(shared_api.post("/score/try", json=suspect(claim_id="a\0"))) == ["claim_id"]
    assert shared_api.post("/score/try", json=suspect(), headers=bearer("ct_wrong")).status_code == 401


def test_a_scorer_tries_the_example_then_a_mistake_then_a_suspect(shared_site, shared_api, browse, inspect_page):
    page = browse(shared_api, shared_site.key("scorer"))
    before = everything(shared_site.database)
    page.goto("/console")
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Try a claim"])
    assert page.get_by_label("submitted").input_value().startswith(f"{datetime.now(UTC):%Y-%m-%d}")
    inspect_page(page, "try-empty")
    page.keyboard.press("s")
    expect(page.locator("#decision")).to_be_visible()

    page.get_by_label("amount").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.get_by_label("amount")).to_have_accessible_description(
        'Expected a number, got "\\"><img src=x onerror=alert(1)>".'
    )
    expect(page.get_by_label("amount")).to_have_value(MARKUP)
    inspect_page(page, "try-refused")

    page.get_by_label("amount").fill("5,000")
    page.get_by_label("prior_claims").fill("4")
    page.get_by_label("cover").select_option("None")
    page.get_by_label("postcode").select_option("01234")
    page.get_by_role("button", name="Score it").click()
    expect(page.locator("#decision")).to_have_text("Investigate")
    reply = body(shared_api.post("/score/try", json=suspect()))
    expect(page.locator(".stat strong").nth(1)).to_have_text(percent(reply["threshold"]))
    expect(page.get_by_role("main")).to_contain_text("01234")
    inspect_page(page, "try-scored")
    assert everything(shared_site.database) == before
