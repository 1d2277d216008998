"""Every link from the built book to another site."""

import html
import re
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

from browser.built import SITE, serving

# A site that turns scripts away says nothing about its page.
TURNED_AWAY = (401, 403, 429)


def outside_links():
    pages = (path.read_text(encoding="utf-8") for path in SITE.rglob("*.html"))
    found = (re.findall(r'<a [^>]*href="(https?://[^"#]+)', page) for page in pages)
    return sorted({html.unescape(link) for links in found for link in links})


def fault_of(link):
    try:
        urlopen(Request(link, headers={"User-Agent": "opatlas link check"}), timeout=30).close()
    except HTTPError as error:
        error.close()
        return None if error.code in TURNED_AWAY else error.code
    except OSError as error:
        return str(error)
    return None


def test_the_check_finds_links_and_tells_a_broken_one():
    assert "https://pyodide.org" in outside_links()
    with serving() as server:
        assert fault_of(f"{server.address}/book/index.html") is None
        assert fault_of(f"{server.address}/book/gone.html") == 404


@pytest.mark.parametrize("link", outside_links())
def test_an_outside_link_leads_somewhere(link):
    if fault_of(link):
        time.sleep(10)  # the site may have been busy
        assert fault_of(link) is None
