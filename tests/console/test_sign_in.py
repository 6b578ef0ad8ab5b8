from playwright.sync_api import expect


def test_signing_in_leads_to_the_page_asked_for_and_signing_out_ends_it(shared_site, shared_api, browse, inspect_page):
    page = browse(shared_api, "")
    page.goto("/console/try?from=mail")
    inspect_page(page, "sign-in")
    page.get_by_label("Your key").fill("ct_wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("unknown or has been revoked")).to_be_visible()
    page.get_by_label("Your key").fill(f" {shared_site.key('investigator', 'first')} ")
    page.keyboard.press("Enter")
    expect(page).to_have_url("/console/try?from=mail")
    cookies = page.context.cookies()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    page.context.add_cookies(cookies)
    page.goto("/console/try")
    expect(page.get_by_role("heading")).to_have_text("Sign in")


def test_an_error_is_a_page(shared_api, browse, inspect_page):
    page = browse(shared_api)
    assert page.goto("/console/nowhere").status == 404
    expect(page.get_by_role("heading")).to_have_text("Not found")
    inspect_page(page, "error")
