"""A live chapter and the playground in Firefox, under a sub-path.

Playwright drives only a Firefox of its own making, so this speaks WebDriver to geckodriver.
"""

import http.client
import json
import re
import shutil
import subprocess
import time
from urllib.parse import urlencode

import pytest

from browser.built import serving

PRESS = """[...document.querySelectorAll(arguments[0] + ' button')]
    .find(button => button.textContent === arguments[1]).click()"""


class Firefox:
    def __init__(self, port):
        self.port, self.session = port, ""
        options = {"args": ["-headless"], "prefs": {"network.dns.disabled": True}}
        wanted = {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}
        self.session = "/" + self.ask("POST", "", wanted)["sessionId"]

    def ask(self, method, path, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        headers = {"Content-Type": "application/json"}
        connection.request(method, f"/session{self.session}{path}", json.dumps(body), headers)
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        assert response.status == 200, value
        return value

    def go(self, url):
        self.ask("POST", "/url", {"url": url})

    def run(self, script, *args):
        return self.ask("POST", "/execute/sync", {"script": script, "args": args})

    def wait_for(self, selector, words=""):
        script = "return document.querySelector(arguments[0])?.textContent.includes(arguments[1])"
        deadline = time.monotonic() + 120
        while not self.run(script, selector, words):
            assert time.monotonic() < deadline, (selector, words)
            time.sleep(0.3)

    def count_live_pictures(self):
        pictures = "[...document.querySelectorAll('.live-output .opatlas')]"
        return self.run(f"return {pictures}.filter(p => p.shadowRoot?.querySelector('.c')).length")


@pytest.fixture(scope="module")
def firefox():
    assert shutil.which("geckodriver"), "these tests need firefox and geckodriver on the PATH"
    command = ["geckodriver", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as driver:
        try:
            port = re.search(r"Listening on .*:(\d+)", driver.stdout.readline())[1]
            browser = Firefox(int(port))
            yield browser
            browser.ask("DELETE", "", {})
        finally:
            driver.terminate()


@pytest.fixture
def site():
    with serving() as server:
        yield server.address
        assert not server.missing


def test_a_chapter_runs_and_marks_a_solution(firefox, site):
    firefox.go(f"{site}/notebooks/roll.html")
    firefox.run(PRESS, ".live-offer", "Edit and run")
    firefox.wait_for(".live-bar", "Ready")
    firefox.run(PRESS, ".live-bar", "Run all")
    firefox.run(PRESS, ".tag_solution", "Run")
    firefox.wait_for(".tag_solution[data-state=ran]")
    assert not firefox.run("return document.querySelectorAll('[data-state=raised]').length")
    assert firefox.count_live_pictures() >= 2


def test_the_playground_draws_pytorch_from_a_link(firefox, site):
    link = urlencode({"code": "x.repeat(2, 1)", "library": "torch"})
    firefox.go(f"{site}/book/playground.html#{link}")
    firefox.run(PRESS, ".live-controls", "Run")
    firefox.wait_for(".live-output", "[4., 5., 6.],\n        [1., 2., 3.]")
    assert firefox.count_live_pictures() == 2
