"""The console in Debian's Chromium, and without a browser for tests that need none."""

import os
import re
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

SIZES = {"laptop": {"width": 1366, "height": 800}, "phone": {"width": 390, "height": 800}}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="package")
def chromium():
    """Playwright keeps an event loop running in this thread, so it stops before any other folder's tests start."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="module")
def database_kind():
    """A module may override this to run on PostgreSQL too."""
    return "sqlite"


@contextmanager
def watched_page(chromium, origin):
    """A page that fails its test on a script error, a breach of the content policy, a 500 or a call to another host."""
    faults = []

    def on_message(message):
        refusal = re.search("status of (4..|503)", message.text) and "/static/" not in message.location["url"]
        if message.type == "error" and not refusal:
            faults.append(message.text)

    with chromium.new_context(base_url=origin, viewport=SIZES["laptop"]) as context:
        context.set_default_timeout(60_000)
        context.on("console", on_message)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: request.url.startswith(f"{origin}/") or faults.append(request.url))
        yield context.new_page()
    assert not faults


def key_of(client):
    return client.headers["Authorization"].removeprefix("Bearer ")


@pytest.fixture
def browse(chromium):
    """`browse(api)` is a page signed in with that client's key, and `browse(api, key)` with another; "" is nobody."""
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    with ExitStack() as pages:

        def open_page(api, key=None):
            page = pages.enter_context(watched_page(chromium, str(api.base_url).rstrip("/")))
            if key != "":
                with signed_in(api, key) as visitor:
                    cookie = {"name": "claimtriage_session", "value": visitor.cookies["claimtriage_session"]}
                page.context.add_cookies([cookie | {"domain": api.base_url.host, "path": "/console"}])
            return page

        yield open_page


@contextmanager
def signed_in(api, key=None):
    from tests.support.servers import Client

    class Visitor(Client):
        def submit(self, path, fields=None, **options):
            return self.post(path, data={"_csrf": self.csrf} | (fields or {}), **options)

        def open(self, path):
            text = self.get(path, follow_redirects=True).text
            self.csrf = re.search(r'name="_csrf" value="(\w+)"', text)[1]
            return text

    with Visitor(api.port) as visitor:
        visitor.open("/console/sign-in")
        if key != "":
            assert visitor.submit("/console/sign-in", {"key": key or key_of(api)}).status_code == 303
            visitor.open("/console/try")
        yield visitor


@pytest.fixture
def visit():
    """Like `browse`, but an HTTP client. Its `submit(path, fields)` posts a form with the CSRF token."""
    with ExitStack() as visitors:
        yield lambda api, key=None: visitors.enter_context(signed_in(api, key))


@pytest.fixture
def inspect_page():
    """Asserts that a page has no serious axe finding and needs no sideways scrolling, on a laptop and on a phone.

    If CLAIMTRIAGE_TEST_SCREENSHOTS names a folder, a page that is given a name is saved there at both sizes.
    """
    from axe_playwright_python.sync_playwright import Axe

    def inspect(page, name=None):
        page.wait_for_load_state()
        for size in ("phone", "laptop"):
            page.set_viewport_size(SIZES[size])
            if name and (folder := os.environ.get("CLAIMTRIAGE_TEST_SCREENSHOTS")):
                page.screenshot(path=Path(folder) / f"{name}-{size}.png", full_page=True, caret="initial")
            # Preloading would fetch the style sheets in a way that the content policy forbids.
            findings = Axe().run(page, options={"resultTypes": ["violations"], "preload": False}).response["violations"]
            serious = [finding for finding in findings if finding["impact"] in ("serious", "critical")]
            assert not [(size, finding["id"], node["html"]) for finding in serious for node in finding["nodes"]]
            assert page.evaluate("document.documentElement.scrollWidth") <= SIZES[size]["width"], size

    return inspect
