"""The overview page."""

from playwright.sync_api import expect

from tests.support import commands
from tests.support.claims import honest, later_table, suspect
from tests.support.past import live_through, noon, set_policy

MARKUP = "<img src=x onerror=alert(1)>"


def test_an_empty_overview_says_so(api, browse, inspect_page):
    page = browse(api)
    page.goto("/console/overview")
    expect(page.get_by_text("No claims were decided in this period")).to_be_visible()
    inspect_page(page, "overview-empty")


def test_the_overview_shows_the_report_for_the_period_in_its_address(api, site, trained, browse, inspect_page):
    commands.output(site, "import", trained.table)
    api.post(f"/models/{site.install(trained)}/promote", json={}).raise_for_status()
    set_policy(site, audit_share=0.1)
    live_through(site, weeks=12, claims_a_week=120)
    api.batch([claim | {"age": None, "gender": MARKUP} for claim in later_table(200).to_dicts()])
    report = api.read("/report", days=90)

    page = browse(api)
    page.goto("/console/overview")
    page.get_by_role("link", name="90 days").click()
    page.wait_for_url("**/console/overview?days=90")
    money, missed = report["savings"], report["missed"]
    shown = money["estimated"], money["recovered"], report["backlog"]["open"], missed["money"]["high"]
    for figure in shown:
        expect(page.locator(".stats")).to_contain_text(f"{figure:,.0f}")
    expect(page.get_by_text(missed["summary"])).to_be_visible()
    expect(page.locator(".notice.bad")).to_contain_text("Stopped arriving: age")
    expect(page.get_by_role("region", name="Rates by gender")).to_contain_text(MARKUP)
    inspect_page(page, "overview-full")

    chart = page.get_by_role("region", name="Money by week")
    chart.locator("summary").click()
    weeks = [week["savings"]["estimated"] for week in report["over_time"]]
    expect(chart.locator("tbody td:nth-child(2)")).to_have_text([f"{w:,.0f}".replace("-", "−") for w in weeks])
    heights = chart.locator("g.series-1 rect").evaluate_all("bars => bars.map(bar => bar.getBBox().height)")
    tallest = max(map(abs, weeks))
    assert max(abs(height / max(heights) - abs(w) / tallest) for height, w in zip(heights, weeks, strict=True)) < 0.01

    page.get_by_label("From", exact=True).fill(str(noon(8).date()))
    page.get_by_label("To", exact=True).fill(str(noon(2).date()))
    page.get_by_role("button", name="Show").click()
    page.wait_for_url(f"**/console/overview?since={noon(8).date()}&until={noon(2).date()}")
    expect(page.locator(".page-head")).to_contain_text("120 claims")


def test_a_pilot_and_a_deployment_without_audits_are_told_plainly(api, site, visit):
    visitor = visit(api)
    api.batch([honest(), suspect()])
    assert "Missed fraud is unknown" in visitor.open("/console/overview")
    set_policy(site, observe=True)
    api.score(suspect())
    assert "In observe mode" in visitor.open("/console/overview")


def test_a_wrong_period_keeps_the_form(api, visit):
    visitor = visit(api)
    for query in ("since=2020-02-01&until=2020-01-01", "since=soon", "days=0", "until=0001-01-01"):
        response = visitor.get(f"/console/overview?{query}")
        assert response.status_code == 422 and "That period cannot be shown" in response.text
    assert visitor.get("/console/overview?since=&until=").status_code == 200
