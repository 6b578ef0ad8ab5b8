"""The case's page."""

import html
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from claimtriage.console.filters import percent, sentence
from claimtriage.console.pages import link
from claimtriage.console.waterfall import steps
from claimtriage.store.tables.access import sessions
from tests.history import clinic
from tests.support.casework import AWKWARD_IDS, act, deeds, file_of, listed
from tests.support.claims import honest, suspect
from tests.support.servers import bearer, serving

MARKUP = '</textarea><img src=x onerror="alert(1)"><b>bold</b> {{ 7*7 }}'


def page_of(claim_id, view=""):
    return link(f"/console/case{view}", id=claim_id)


@pytest.fixture
def clinic_api(empty_site, tmp_path_factory):
    """A model that knows parties and duplicates."""
    empty_site.install(clinic.train(tmp_path_factory.mktemp("clinic"), clinic.table(), clinic.spec()))
    with serving(empty_site, empty_site.key()) as api:
        yield api


def test_cases_are_worked_and_corrected_by_keyboard_alone(site, api, browse):
    first, second = (reply["claim_id"] for reply in api.batch([suspect(amount=9000), suspect()]))
    key, page = site.key("investigator", "ana"), browse(api, "")

    def press(button, leads_to):
        with page.expect_navigation():
            page.keyboard.press(button)
        expect(page.get_by_role("heading", level=1)).to_have_text(leads_to)

    page.goto("/console")
    expect(page.get_by_label("Your key")).to_be_focused()
    page.keyboard.type(key)
    press("Enter", "Queue")
    press("n", f"Case {first}")
    page.keyboard.press("w")
    for text, then in [("filing is false", "Tab"), ("staged", "Tab"), ("120.5", "Enter")]:
        page.keyboard.type(text)  # neither the verdicts' letters nor Enter may give a verdict here
        page.keyboard.press(then)
    page.keyboard.press("Escape")
    press("f", f"Case {second}")
    [verdict] = api.claim(first)["verdicts"]
    typed = {"note": "filing is false", "fraud_kind": "staged", "recovered_amount": 120.5}
    assert verdict == verdict | typed | {"verdict": "fraud", "author": "ana"}

    press("u", f"Case {first}")
    press("l", f"Case {second}")
    corrected = api.claim(first)["verdicts"][1]
    assert corrected == corrected | dict.fromkeys(typed) | {"verdict": "legitimate"}
    press("i", "Queue")
    assert deeds(api, second) == [("ana", "taken", None), ("ana", "verdict", "inconclusive")]


def test_a_full_case_shows_its_evidence_and_markup_as_text(clinic_api, browse, inspect_page):
    original, fraud = clinic.claim(200, patient_name=MARKUP), clinic.claim(100, member_id="M-2", amount=900.0)
    copy = original | {"claim_id": "<i>copy</i>/?#", "submitted": clinic.day(203)}
    clinic_api.batch([fraud, original, copy, copy | {"amount": 104.0, MARKUP: [MARKUP]}])
    clinic_api.verdict(fraud["claim_id"], "fraud")
    act(clinic_api, "", copy["claim_id"], note=MARKUP)
    page = browse(clinic_api)
    page.goto(page_of(copy["claim_id"]))
    page.get_by_label("Note", exact=True).fill(f"seen: {MARKUP}")
    page.get_by_role("button", name="Save the note alone").click()

    def section(name):
        return page.get_by_role("region", name=name)

    expect(section("Notes and history")).to_contain_text(f"seen: {MARKUP}")
    expect(section("The claim, revision 2").get_by_role("row", name="patient_name")).to_contain_text(MARKUP)
    expect(section("resembles").locator("mark").first).to_have_text(clinic.day(203)[:10])
    expect(section("resembles").get_by_role("row", name="amount (differs)").locator("mark")).to_have_text(
        ["104", "100"]
    )
    expect(section("How it was revised").get_by_role("row", name="amount").get_by_role("cell")).to_have_text(
        ["100.0", "104.0"]
    )
    expect(section("Linked claims").get_by_role("row").nth(1)).to_contain_text(
        re.compile(rf"{fraud['claim_id']}.*Fraud", re.S)
    )
    assert [timeline.locator("circle").count() for timeline in page.locator(".timeline").all()] == [3, 2]
    assert page.locator("main :is(img, b, i)").count() == 0
    inspect_page(page, "case")
    page.get_by_role("link", name="Referral to print").click()
    expect(page.get_by_role("article")).to_contain_text(f"seen: {MARKUP}")
    assert page.locator("main :is(img, b, i)").count() == 0
    inspect_page(page, "case-print")


def test_an_alert_shows_both_models_reasons(shared_api, browse, inspect_page):
    reply, page = shared_api.score(suspect()), browse(shared_api)
    page.goto(page_of(reply["claim_id"]))
    for name, explanation in [("Why it was flagged", reply), ("false alarm", reply["false_positive"])]:
        rows = page.get_by_role("region", name=name).locator("tbody th")
        expect(rows).to_contain_text([sentence(one["text"]) for one in explanation["reasons"]])
    expect(page.locator(".case > :first-child").get_by_role("region", name="The claim")).to_be_visible()  # no parties
    inspect_page(page, "case-alert")


def test_the_waterfall_runs_from_the_base_to_the_claims_chance(shared_api):
    reply = shared_api.score(suspect())
    *drawn, rest = steps(reply)
    assert rest.after == pytest.approx(reply["fraud_probability"])
    scale = (drawn[0].end - drawn[0].start) / reply["reasons"][0]["contribution"]
    assert [(step.end - step.start) / scale for step in drawn] == pytest.approx(
        [reason["contribution"] for reason in reply["reasons"]], abs=0.01
    )


def test_the_forms_work_for_any_id(shared_site, shared_api, visit):
    shared_site.key("investigator", "bo")
    visitor = visit(shared_api)
    for claim_id in AWKWARD_IDS:
        shared_api.score(honest(claim_id=claim_id))
        assert "This claim has no case" in visitor.open(page_of(claim_id))
        page = visitor.submit("/console/case/refer", {"claim_id": claim_id}, follow_redirects=True).text
        assert f"<h1>Case {claim_id}</h1>" in html.unescape(page)
    for action, fields in [
        ("take", {}),
        ("release", {}),
        ("hand-over", {"to": "bo"}),
        ("due-date", {"due_on": "2031-05-06"}),
        ("report", {"reported_on": "2020-01-02", "reference": "PD 7"}),
    ]:
        assert visitor.submit(f"/console/case/{action}", {"claim_id": "..", **fields}).status_code == 303
    assert [action for _, action, _ in deeds(shared_api, "..")[1:]] == [
        *("taken", "released", "handed_over", "due_date", "reported")
    ]
    printed = visitor.open(page_of("..", "/print"))
    assert "due on 6 May 2031" in printed and "2 Jan 2020, reference PD 7" in printed
    assert visitor.get(page_of("nobody")).status_code == 404


def test_a_refused_verdict_keeps_what_was_typed(shared_site, shared_api, visit):
    claim_id, visitor = shared_api.score(suspect())["claim_id"], visit(shared_api)
    form = {"claim_id": claim_id, "verdict": "fraud", "note": "an hour's work", "seen": "0"}
    for amount in ("-1", "lots", "nan", "1e999"):
        refused = visitor.submit("/console/case/verdict", form | {"recovered_amount": amount})
        assert refused.status_code == 422 and "an hour's work</textarea>" in html.unescape(refused.text)
    shared_api.verdict(claim_id, "legitimate", bearer(shared_site.key("investigator", "cy")))
    late = visitor.submit("/console/case/verdict", form)
    assert late.status_code == 409 and "an hour's work</textarea>" in html.unescape(late.text)
    assert [verdict["author"] for verdict in file_of(shared_api, claim_id)["verdicts"]] == ["cy"]


def test_a_form_that_is_sent_twice_takes_one_case(api, visit):
    first, second, _ = (reply["claim_id"] for reply in api.batch([suspect(amount=n) for n in (9000, 8000, 7000)]))
    visitor = visit(api)
    verdict = {"claim_id": first, "verdict": "fraud", "seen": "0"}
    for page, action, fields, given in [("/console", "next", {}, first), (page_of(first), "verdict", verdict, second)]:
        once = re.search(r'name="once" value="(\w+)"', visitor.open(page))[1]
        for _ in range(2):
            visitor.submit(f"/console/case/{action}", fields | {"once": once})
        assert listed(api, assigned="mine") == [given]
    assert len(file_of(api, first)["verdicts"]) == 1


def test_a_note_outlasts_a_detour_its_session_and_an_outage_until_it_is_saved(site, api, browse):
    claim_id, key = api.score(suspect(claim_id="<i>'\"/受付"))["claim_id"], site.key("investigator", "ana")
    page = browse(api, key)
    note = page.get_by_label("Note", exact=True)

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name).click()

    def sign_in():
        page.get_by_label("Your key").fill(key)
        press("Sign in")

    page.goto(page_of(claim_id))
    note.fill("an hour's work")
    press("Take it")
    with site.database.write() as connection:
        connection.execute(sessions.update().values(expires_at=datetime.now(UTC)))
    press("Save the note alone")
    sign_in()
    expect(note).to_have_value("an hour's work")
    page.route("**/case/note", lambda route: route.fulfill(status=503, body="A proxy's own page"), times=1)
    press("Save the note alone")
    page.go_back()
    page.reload()
    expect(note).to_have_value("an hour's work")
    press("Save the note alone")
    expect(note).to_have_value("")
    assert deeds(api, claim_id) == [("ana", "taken", None), ("ana", "note", "an hour's work")]
    note.fill("not for the next person at this desk")
    press("Sign out")
    assert page.evaluate("sessionStorage.length") == 0


def test_a_key_replaces_a_colleagues_verdict_only_after_asking(shared_site, shared_api, browse):
    claim_id = shared_api.score(suspect())["claim_id"]
    shared_api.verdict(claim_id, "fraud")
    page, asked = browse(shared_api, shared_site.key("investigator", "a passer-by")), []
    page.goto(page_of(claim_id))
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    page.keyboard.press("i")
    page.once("dialog", lambda dialog: dialog.accept())
    with page.expect_navigation():
        page.keyboard.press("l")
    first, second = shared_api.claim(claim_id)["verdicts"]
    assert asked == [f"Replace the verdict that {first['author']} gave?"] and second["verdict"] == "legitimate"


def test_a_revision_does_not_hide_how_suspect_the_claim_was(shared_api, visit):
    visitor, first = visit(shared_api), shared_api.score(suspect())
    warning = f"Revision 1 had a higher chance of fraud: {percent(first['fraud_probability'])}."
    assert "had a higher chance" not in visitor.open(page_of(first["claim_id"]))
    shared_api.score(honest(claim_id=first["claim_id"]))
    assert warning in html.unescape(visitor.open(page_of(first["claim_id"])))


def test_a_busy_partys_frauds_crowd_out_no_closer_link(clinic_api, visit):
    frauds = [clinic.claim(100 + n, member_id=f"M-{n}x") for n in range(12)]
    closest, own = clinic.claim(50), clinic.claim(200, amount=900.0)
    clinic_api.batch([closest, *frauds, own])
    for fraud in frauds:
        clinic_api.verdict(fraud["claim_id"], "fraud")
    links = visit(clinic_api).open(page_of(own["claim_id"])).partition('id="links"')[2].partition("</section>")[0]
    assert links.count(">Fraud<") == 9 and f">{closest['claim_id']}<" in links


def test_a_verdict_never_closes_a_revision_that_its_author_has_not_seen(shared_api, visit):
    claim, visitor = suspect(), visit(shared_api)
    shown, revised = shared_api.score(claim), shared_api.score(claim | {"amount": 99_000})
    form = {"claim_id": claim["claim_id"], "verdict": "legitimate", "seen": "0"}
    refused = visitor.submit("/console/case/verdict", form | {"decision_id": shown["decision_id"]})
    assert refused.status_code == 409 and "has just been revised" in refused.text
    assert f'name="decision_id" value="{revised["decision_id"]}"' in refused.text
    assert file_of(shared_api, claim["claim_id"])["case"]["status"] == "open"
    assert visitor.submit("/console/case/verdict", form | {"decision_id": revised["decision_id"]}).status_code == 303


def test_each_role_is_offered_its_own_pages_and_refused_the_others(shared_site, shared_api, browse):
    case = page_of(shared_api.score(suspect())["claim_id"])
    for role, sections, refused in [
        ("scorer", ["Try a claim"], [case, "/console/overview"]),
        ("investigator", ["Queue", "Try a claim"], ["/console/overview", "/console/models", "/console/policy"]),
        ("admin", ["Queue", "Overview", "Models", "Policy", "Try a claim", "Access log"], []),
    ]:
        page = browse(shared_api, shared_site.key(role, f"some {role}"))
        page.goto("/console")
        expect(page.get_by_role("heading", level=1)).to_have_text(sections[0])
        expect(page.get_by_role("navigation", name="Sections").get_by_role("link")).to_have_text(sections)
        for path in refused:
            assert page.goto(path).status == 403
            expect(page.get_by_role("heading")).to_have_text("Not allowed")
