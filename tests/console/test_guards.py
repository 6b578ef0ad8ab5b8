"""What holds on every route of the console, whoever adds one."""

import re
from datetime import UTC, datetime

import pytest
from fastapi.openapi.utils import get_openapi

from claimtriage.console.site import create_console
from claimtriage.service import access
from claimtriage.store.tables.access import sessions
from tests.support.databases import count, everything
from tests.support.servers import Client, problem, serving

PATHS = get_openapi(title="console", version="1", routes=create_console(None).routes)["paths"]
ROUTES = [
    (method.upper(), re.sub(r"{.*?}", "1", path))
    for path, methods in PATHS.items()
    for method in methods
    if path not in ("/console/sign-in", "/console/sign-out")
]
POSTS = [path for method, path in ROUTES if method == "POST"]
SIGN_IN = "/console/sign-in"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database_kind(request):
    return request.param


def allowed(role, path):
    if role == "admin" or path in ("/console", "/console/try"):
        return True
    return role == "investigator" and path.startswith("/console/case")


def ask(visitor, method, path):
    return visitor.get(path) if method == "GET" else visitor.submit(path)


def is_signed_in(visitor):
    return visitor.get("/console/try").status_code == 200


def test_every_route_needs_a_session_and_a_bearer_key_is_none(shared_api):
    assert ("GET", "/console/try") in ROUTES and "/console/try" in POSTS
    for method, path in ROUTES:
        response = shared_api.request(method, path)
        assert (response.status_code, response.headers["location"].partition("?")[0]) == (303, SIGN_IN), path
    shared_api.cookies.clear()


@pytest.mark.parametrize("role", ["scorer", "investigator", "admin"])
def test_each_role_reaches_its_own_routes_and_an_empty_request_breaks_none(shared_site, shared_api, visit, role):
    visitor = visit(shared_api, shared_site.key(role, f"one {role}"))
    for method, path in ROUTES:
        if "retrain" in path and method == "POST" and role == "admin":
            continue  # it would start a job
        response = ask(visitor, method, path)
        assert (response.status_code != 403) == allowed(role, path), path
        assert response.status_code < 500 and "json" not in response.headers.get("content-type", ""), path
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"], path
        assert response.headers["cache-control"] == "no-store", path


def test_every_post_needs_the_token_of_its_own_session(shared_site, shared_api, visit):
    visitor, other = visit(shared_api), visit(shared_api)
    before = everything(shared_site.database)
    for path in [*POSTS, "/console/sign-out"]:
        refused = [visitor.post(path, data=data) for data in ({}, {"_csrf": other.csrf}, {"_csrf": "é"})]
        refused.append(visitor.submit(path, headers={"Sec-Fetch-Site": "cross-site"}))
        assert [response.status_code for response in refused] == [403] * 4, path
    assert everything(shared_site.database) == before


def test_signing_in_needs_a_token_too(shared_site, shared_api, visit):
    visitor, other, key = visit(shared_api, ""), visit(shared_api, ""), shared_site.key(name="tokenless")
    for token in ("", other.csrf):
        assert visitor.post(SIGN_IN, data={"key": key, "_csrf": token}).status_code == 403
    assert not is_signed_in(visitor)


@pytest.mark.parametrize(
    "wanted", ["https://other.invalid/console", "//other.invalid", "/\\other.invalid", "/consoles", "/console/../docs"]
)
def test_signing_in_never_leads_out_of_the_console(shared_api, visit, wanted):
    key = shared_api.headers["Authorization"].split()[1]
    assert visit(shared_api, "").submit(SIGN_IN, {"key": key, "next": wanted}).headers["location"] == "/console"


@pytest.mark.parametrize("sign", [{}, {"Origin": "https://triage.invalid"}, {"X-Forwarded-Proto": "https"}])
def test_the_cookie_is_confined_and_secure_behind_tls(shared_api, visit, sign):
    key = shared_api.headers["Authorization"].split()[1]
    cookie = visit(shared_api, "").submit(SIGN_IN, {"key": key}, headers=sign).headers["set-cookie"]
    assert set(cookie.split("; ")[1:]) == {"HttpOnly", "Max-Age=43200", "Path=/console", "SameSite=lax"} | (
        {"Secure"} if sign else set()
    )


def test_a_session_serves_on_any_replica_is_stored_as_a_digest_and_opens_no_api(shared_site, shared_api, visit):
    token = visit(shared_api).cookies["claimtriage_session"]
    assert token not in everything(shared_site.database)
    with serving(shared_site) as replica, Client(shared_api.port, token) as bearer:
        replica.headers["Cookie"] = f"claimtriage_session={token}"
        assert is_signed_in(replica)
        problem(replica.get("/cases"), 401)
        problem(bearer.get("/cases"), 401)


def test_revoking_a_key_ends_its_sessions_at_once(shared_site, shared_api, visit):
    leaver, stayer = visit(shared_api, shared_site.key("investigator", "leaver")), visit(shared_api)
    assert is_signed_in(leaver)
    access.revoke_key(shared_site.database, "leaver")
    assert not is_signed_in(leaver) and is_signed_in(stayer)


def test_an_expired_session_says_that_its_form_was_not_saved_and_is_cleared_away(shared_site, shared_api, visit):
    visitor = visit(shared_api)
    with shared_site.database.write() as connection:
        connection.execute(sessions.update().values(expires_at=datetime.now(UTC)))
    response = visitor.submit("/console/try", headers={"Referer": f"{visitor.base_url}/console/try?a=1"})
    assert response.headers["location"] == f"{SIGN_IN}?next=%2Fconsole%2Ftry%3Fa%3D1"
    assert "was not saved" in visitor.open(response.headers["location"])
    visit(shared_api)
    assert count(shared_site.database, sessions) == 1


def test_bad_forms_and_addresses_get_a_page_that_says_why(shared_site, shared_api, visit):
    visitor = visit(shared_api, shared_site.key("investigator", "clumsy"))
    token = f"_csrf={visitor.csrf}&".encode()
    for status, cause, response in [
        (413, "at most 262,144 bytes", visitor.submit("/console/try", {"a": "x" * 300_000})),
        (400, "at most 5,000 fields", visitor.post("/console/try", content=token + b"a&" * 6_000)),
        (400, "UTF-8", visitor.post("/console/try", content=token + b"a=%ed%a0%80")),
        (422, "NUL", visitor.submit("/console/try", {"a": "\0"})),
        (422, "NUL", visitor.get("/console?q=%00")),
        (404, "no such page", visitor.get("/console/static/nothing.css")),
        (405, "no such page", visitor.submit("/console")),
    ]:
        assert (response.status_code, response.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert cause in response.text


def test_opening_a_forms_address_does_nothing_and_leads_home(shared_api, visit):
    visitor = visit(shared_api)
    assert visitor.get("/console/sign-out").headers["location"] == "/console"
    assert is_signed_in(visitor)


def test_without_a_model_a_page_says_so(empty_site):
    with serving(empty_site) as client:
        client.cookies["claimtriage_session"] = access.sign_in(empty_site.database, empty_site.key())
        for page in ("try", "overview", "policy"):
            response = client.get(f"/console/{page}")
            assert response.status_code == 503, page
            assert "This page needs a model" in response.text and "There is no model yet" in response.text


def test_the_root_leads_to_the_console_which_the_api_document_leaves_out(shared_api):
    assert [shared_api.get(path).headers["location"] for path in ("/", "/console/")] == ["/console"] * 2
    assert not [path for path in shared_api.read("/openapi.json")["paths"] if "console" in path or path == "/"]
