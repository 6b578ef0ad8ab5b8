import re
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from claimtriage.console import filters
from claimtriage.store.tables.casework import cases
from tests.support.claims import honest, suspect

MARKUP = "<img src=x onerror=alert(1)>&\"'"


def listed(page):
    return page.locator("a.claim")


def test_an_investigator_finds_takes_and_hands_over_cases(site, api, browse, inspect_page):
    page = browse(api, site.key("investigator", "first"))
    site.key("investigator", "second")
    page.goto("/console")
    expect(page.get_by_role("navigation", name="Sections").get_by_role("link")).to_have_text(["Queue", "Try a claim"])
    page.keyboard.press("n")
    expect(page.get_by_role("status")).to_have_text("No case is free.")
    expect(page.get_by_text("No open cases")).to_be_visible()
    inspect_page(page, "queue-empty")

    long = "L" * 200
    claims = [suspect(claim_id=name, amount=amount) for name, amount in (("small", 2000), (MARKUP, 9000), (long, 5000))]
    replies = api.batch([*claims, honest()])
    with site.database.write() as connection:
        connection.execute(cases.update().filter_by(claim_id="small").values(due_at=datetime.now(UTC)))
    page.reload()
    expect(page.get_by_role("status")).to_have_count(0)
    expect(listed(page)).to_have_text([MARKUP, long, "small"])
    top = page.get_by_role("row").nth(1)
    expect(top.locator("td.num")).to_have_text(
        [re.compile(r"\d,\d{3}"), "9,000", filters.percent(replies[1]["fraud_probability"]), re.compile("min")]
    )
    expect(top).to_contain_text(filters.sentence(replies[1]["reasons"][0]["text"]))
    inspect_page(page, "queue-full")

    page.get_by_role("link", name="Overdue").click()
    expect(listed(page)).to_have_text(["small"])
    page.get_by_role("button", name="Take small").click()
    expect(page.get_by_role("status")).to_have_text("small is yours.")
    expect(page).to_have_url("/console?overdue=true")
    page.get_by_role("link", name="Mine").click()
    page.get_by_text("You", exact=True).click()
    page.get_by_label("Hand small to").select_option("second")
    page.get_by_role("button", name="Hand over").click()
    expect(page.get_by_text("You have no cases")).to_be_visible()
    page.get_by_role("link", name="All open").click()
    expect(page.locator(".holder")).to_have_text(["Take", "Take", "second"])
    page.get_by_role("button", name=f"Take {MARKUP}").click()
    expect(page.get_by_role("status")).to_have_text(f"{MARKUP} is yours.")
    expect(page.get_by_text("· 3 cases")).to_be_visible()

    for claim_id, verdict in [("small", "fraud"), (long, "fraud"), ("small", "legitimate")]:
        api.verdict(claim_id, verdict)
    page.goto("/console?status=closed&limit=1")
    expect(page.get_by_text("· over 1 case")).to_be_visible()
    page.goto("/console?status=closed")
    expect(page.locator(".queue .badge")).to_have_text(["Fraud", "Legitimate"])
    inspect_page(page, "queue-closed")


def test_the_keyboard_searches_pages_and_opens_but_never_fires_while_typing(api, browse):
    api.batch([suspect(claim_id=f"K{n}", amount=9000 - 900 * n, make=["Honda", "Ford"][n % 2]) for n in range(6)])
    page = browse(api)
    page.goto("/console?limit=2")
    page.keyboard.press("/")
    page.keyboard.type("honda\n")  # its n would otherwise take the next case
    expect(listed(page)).to_have_text(["K0", "K2"])
    page.get_by_role("link", name="Next page").click()
    expect(listed(page)).to_have_text(["K4"])
    page.get_by_role("link", name="First page").click()
    page.wait_for_url("/console?search=honda&limit=2")

    page.get_by_label("Keyboard shortcuts").uncheck()
    page.keyboard.press("j")
    expect(page.get_by_label("Keyboard shortcuts")).to_be_focused()
    page.get_by_label("Keyboard shortcuts").check()
    for key in ("j", "j", "j", "k", "j", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url("/console/case?id=K2")
    assert [case["assignee"] for case in api.read("/cases")["items"]] == [None] * 6


def test_a_double_press_takes_one_case(api, browse):
    api.batch([suspect(), suspect(amount=7000)])
    page = browse(api)
    page.goto("/console")
    sent = page.get_by_role("button", name="Next case").evaluate(
        """button => {
            const sent = [];
            addEventListener("submit", event => sent.push(!event.defaultPrevented));
            button.click(); button.click();
            return sent;
        }"""
    )
    assert sent == [True, False]


@pytest.mark.parametrize("query", ["cursor=x", "mark=x", "limit=0", "status=x", f"search={'x' * 201}"])
def test_a_mistaken_address_is_refused_by_name(shared_api, visit, query):
    response = visit(shared_api).get(f"/console?{query}")
    assert response.status_code == 422 and f"{query.partition('=')[0]}: " in response.text.lower()


def test_an_admin_reads_who_viewed_what(site, api, browse, visit, inspect_page):
    api.score(suspect(claim_id=MARKUP))
    reader = visit(api, site.key("investigator", "reader"))
    reader.get("/console")
    reader.get("/console/case", params={"id": MARKUP})
    page = browse(api)
    page.goto("/console/access-log?author=reader")
    expect(page.locator("tbody tr")).to_contain_text([MARKUP, "view queue"])
    inspect_page(page, "access-log")
    page.get_by_label("Claim id").fill("another")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No entries")).to_be_visible()


def test_figures_are_rounded_without_misleading():
    shares = [None, 0, 0.0004, 0.0123, 0.0996, 0.5, 0.9951, 1]
    assert list(map(filters.percent, shares)) == ["–", "0%", "<0.1%", "1.2%", "10%", "50%", ">99%", "100%"]
    assert [filters.number(value) for value in (-0.2, -1234.6)] == ["0", "−1,235"]
    assert [filters.age(timedelta(hours=hours)) for hours in (0, 0.5, 47, 49)] == ["1 min", "30 min", "47 h", "2 days"]
