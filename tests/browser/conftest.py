"""A real Chromium, which may talk only to servers that these tests start on this machine."""

import shutil
from urllib.parse import urlparse

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need chromium on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(browser):
    """Opens pages. The test fails if any of them asks for something from another host."""
    contexts, outside = [], []

    def block(route):
        outside.append(route.request.url)
        route.abort()

    def open_page(width=1280, height=800, **options):
        context = browser.new_context(viewport={"width": width, "height": height}, **options)
        context.route(lambda url: urlparse(url).hostname != "127.0.0.1", block)
        contexts.append(context)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not outside
