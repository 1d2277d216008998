"""A real Chromium, which may talk only to servers that these tests start on this machine."""

import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import sync_playwright

from browser.built import serving

# Playwright's own way to block requests would switch off the cache, and slow every page.
NO_OTHER_HOST = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]


@pytest.fixture(scope="session")
def browser():
    paths = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    path = next(paths, None)
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=NO_OTHER_HOST)


@pytest.fixture(scope="session")
def warm_page(browser):
    return browser.new_context().new_page()


@pytest.fixture
def note_request():
    """The test fails if a request that is noted here went to another host."""
    urls = []
    yield lambda request: urls.append(urlparse(request.url))
    assert not [url.geturl() for url in urls if url.hostname not in (None, "127.0.0.1")]


@pytest.fixture
def new_page(browser, note_request):
    """Opens pages, each for a reader who has never been here."""
    contexts = []

    def open_page(width=1280, height=800, **options):
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        context.on("request", note_request)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()


@pytest.fixture
def page(warm_page, note_request):
    """One tab for many tests. With the scripts cached, a page loads in half the time."""
    warm_page.context.on("request", note_request)
    yield warm_page
    warm_page.context.remove_listener("request", note_request)


@pytest.fixture
def errors(page):
    """What the page's scripts have thrown, and the errors in its console."""
    found = []
    listeners = {
        "pageerror": lambda error: found.append(error.message),
        "console": lambda message: message.type == "error" and found.append(message.text),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield found
    for event, listener in listeners.items():
        page.remove_listener(event, listener)


@pytest.fixture(scope="session")
def server():
    with serving() as server:
        yield server


@pytest.fixture
def site(server):
    """The book's address. The test fails if it asks for something that is not there."""
    server.missing = []
    yield server.address
    assert not server.missing
