import re
from html import unescape

import pytest
from playwright.sync_api import expect

from tests.support.claims import later_table, suspect
from tests.support.servers import body

PAGE = "/console/policy"
MARKUP = "</textarea><img src=x onerror=alert(1)>"
FORM = {
    "version": "1",
    "investigation": "200",
    "average_claim": "2000",
    "recovery_rate": "80",
    "audit_share": "0",
    "due_days": "14",
}


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).click()


def test_an_admin_edits_sees_the_what_if_and_saves(api, browse, inspect_page):
    page = browse(api)
    page.goto(PAGE)
    inspect_page(page, "policy-empty")
    api.batch(later_table(300).drop("fraud").to_dicts())
    api.verdict(api.score(suspect(claim_id=MARKUP, amount=90_000))["claim_id"], "fraud")

    page.get_by_label("Audit share").fill("2.9")
    page.get_by_label("Investigations a day").fill("0")
    press(page, "Add a list")
    page.keyboard.type("watched")
    page.get_by_label("Values, one a line").fill(f"Honda\n{MARKUP}")
    press(page, "Add a rule")
    page.keyboard.type("Watched make")
    page.get_by_label("When").fill("make in watchd and amount > 2500")
    press(page, "Add a rule")
    page.keyboard.type("Very large")
    page.get_by_label("When").last.fill("amount > 80000")
    page.get_by_label("Then").last.select_option("auto_accept")
    press(page, "Try the draft")
    expect(page.get_by_label("Investigations a day")).to_have_accessible_description(re.compile("equal to 1"))
    page.get_by_label("Investigations a day").fill("40")
    press(page, "Try the draft")
    expect(page.get_by_label("When").first).to_have_accessible_description(re.compile("the nearest is 'watched'"))
    inspect_page(page, "policy-errors")

    page.get_by_label("When").first.fill("make in watched and amount > 2500")
    press(page, "Try the draft")
    expect(page.get_by_role("row", name="Confirmed frauds caught")).to_have_text(re.compile("of 110-1"))
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    inspect_page(page, "policy-what-if")

    page.get_by_label("Days until").fill("7")
    press(page, "Save as version 2")
    expect(page.get_by_role("alert")).to_contain_text("tried again")
    with page.expect_navigation():
        page.get_by_label("Days until").press("Enter")
    assert api.read("/policy")["version"] == "1"
    press(page, "Save as version 2")
    expect(page.get_by_role("status")).to_have_text("Policy version 2 is in force.")
    saved = {"audit_share": 0.029, "capacity": 40, "due_days": 7, "lists": {"watched": ["Honda", MARKUP]}}
    assert api.read("/policy").items() >= (saved | {"author": "admin"}).items()
    inspect_page(page, "policy-full")

    page.get_by_role("link", name="Start from this").click()
    press(page, "Try the draft")
    press(page, "Save as version 3")
    assert api.read("/policy").items() >= {"version": "3", "rules": [], "capacity": None}.items()


def try_and_save(visitor, fields):
    digest = re.search(r'name="tried" value="(\w+)"', visitor.submit(PAGE, fields).text)[1]
    return visitor.submit(PAGE, fields | {"action": "save", "tried": digest})


def test_a_long_list_is_edited_without_being_shown_and_an_untouched_number_keeps_its_digits(api, visit):
    values = [f"V{number}" for number in range(5000)]
    body(api.patch("/policy", json={"lists": {"long": values, "short": ["a"]}, "average_claim": 1000 / 3}))
    visitor = visit(api)
    assert "5,000 values" in (text := visitor.open(PAGE)) and "V4999" not in text
    long = {"lists.0.name": "long", "lists.0.long": "on", "lists.0.values": "new", "lists.0.dropped": "v0\nV1"}
    short = {"lists.1.name": "short", "lists.1.values": "a", "lists.1.remove": "on"}
    assert try_and_save(visitor, FORM | long | short | {"version": "2", "average_claim": "333.33"}).is_redirect
    assert api.read("/policy").items() >= {"lists": {"long": [*values[2:], "new"]}, "average_claim": 1000 / 3}.items()


def test_an_overtaken_draft_is_kept_and_not_saved(api, visit):
    body(api.patch("/policy", json={"observe": True}))
    answer = visit(api).submit(PAGE, FORM | {"capacity": "77", "action": "save"})
    assert answer.status_code == 409 and 'value="77"' in answer.text and "observe from off to on" in answer.text
    assert api.read("/policy")["version"] == "2"


@pytest.mark.parametrize(
    ("fields", "faulty", "cause"),
    [
        ({"investigation": ""}, "investigation", "must be given"),
        ({"average_claim": "1e999"}, "average_claim", "finite"),
        ({"capacity": "many"}, "capacity", "integer"),
        ({"audit_share": "nan"}, "audit_share", "percentage from 0 to 100"),
        (
            {"rules.0.name": "a", "rules.0.remove": "on", "rules.1.name": "b", "rules.1.decision": "investigate"},
            "rules.1.when",
            "must be given",
        ),
        ({"lists.0.name": "a.b"}, "lists.0.name", "letter"),
        ({"lists.0.name": "", "lists.0.values": "x"}, "lists.0.name", "letter"),
        ({"lists.0.name": "a", "lists.0.values": "x" * 201}, "lists.0.values", "200 characters"),
        ({"lists.0.name": "a", "lists.1.name": "a"}, "lists.1.name", "another list"),
    ],
)
def test_an_error_stands_beside_its_field(shared_api, visit, fields, faulty, cause):
    answer = visit(shared_api).submit(PAGE, FORM | fields)
    beside = dict(re.findall(r'class="error" id="field-(\S+)-note">([^<]*)', answer.text))
    assert answer.status_code == 422 and list(beside) == [faulty] and cause in unescape(beside[faulty]).lower()
