"""Every cell, run by the page's own Python, against the output that its notebook stores."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser.built import CHAPTERS, ROOT

# How many cells of each chapter need Matplotlib or bfloat16, and so keep their stored output.
KEPT = {
    "check_a_port": 4,
    "eye": 1,
    "finding_the_wrong_entry": 2,
    "finite_differences": 6,
    "higher_orders": 1,
    "low_precision": 11,
    "pad": 1,
    "pairs": 1,
    "selected_rows": 1,
    "slice": 1,
    "split_ids": 1,
    "tile": 3,
    "unfold": 3,
}

# Each output as text. A picture is spelled out element by element, with its styles and attributes.
READ_CELLS = """stored => {
    const spell = node => {
        if (node.nodeType === Node.TEXT_NODE) return node.data;
        if (node.matches('script, .live-settings, .live-typed')) return '';
        const attributes = [...node.attributes]
            .map(a => ` ${a.name}="${a.value.trim()}"`).sort();
        return `<${node.localName}${attributes.join('')}>${inside(node)}</>`;
    };
    const inside = node => [...node.childNodes].map(spell).join('');
    const parse = innerHTML =>
        Object.assign(document.createElement('template'), {innerHTML}).content;
    return [...document.querySelectorAll('article .cell')].map((cell, k) => ({
        state: cell.dataset.state,
        note: cell.querySelector('.live-note').textContent,
        live: [...cell.querySelector('.live-output').children]
            .map(output => output.matches('.text_html') ? inside(output) : output.textContent),
        stored: stored[k].map(output => output.text ?? inside(parse(output.html))),
    }));
}"""


def code_cells(name):
    cells = json.loads((ROOT / f"{name}.ipynb").read_bytes())["cells"]
    return [cell for cell in cells if cell["cell_type"] == "code"]


def as_shown(output):
    data = output.get("data") or {"text/plain": output["text"]}
    if "text/html" in data:
        return {"html": "".join(data["text/html"])}
    return {"text": "".join(data["text/plain"])}


class Lender:
    """A tab that holds one Python for all the chapters. See lent_worker.js."""

    def __init__(self, context, site):
        self.tab, self.site, self.is_idle = context.new_page(), site, False

    def prepare(self):
        if not self.is_idle:  # never started, or a chapter did not finish
            self.tab.goto(f"{self.site}/book/glossary.html")
            self.tab.evaluate("lendWorker('../_static/live/worker.js')")
        self.is_idle = False
        self.tab.evaluate("forget()")


@pytest.fixture(scope="module")
def lender(browser, server):
    context = browser.new_context()
    context.add_init_script(path=Path(__file__).with_name("lent_worker.js"))
    yield Lender(context, server.address)
    context.close()


@pytest.fixture(scope="module")
def warm_page(lender):
    return lender.tab.context.new_page()


def run_chapter(page, site, name):
    """As a reader would: all the cells, and after them each solution."""
    page.goto(f"{site}/{name}.html")
    page.get_by_role("button", name="Edit and run").click()
    page.locator(".live-bar").get_by_text("Run all").click()
    solutions = page.locator(".tag_solution .live-controls button:first-child")
    solutions.evaluate_all("buttons => buttons.forEach(button => button.click())")
    expect(page.locator(".live-bar").get_by_text("Stop", exact=True)).to_be_disabled(
        timeout=180_000
    )
    stored = [[as_shown(output) for output in cell["outputs"]] for cell in code_cells(name)]
    return page.evaluate(READ_CELLS, stored)


def lacks_a_package(cell):
    return cell["state"] == "kept"


def without_counts(outputs):
    """A check of every dtype has one fewer to try in a browser, and says so."""
    return [re.sub(r"[\d,]+ cases in 1[45] dtypes", "every dtype", output) for output in outputs]


@pytest.mark.parametrize("name", CHAPTERS)
def test_each_cell_gives_its_stored_output(page, site, lender, errors, name):
    lender.prepare()
    cells = run_chapter(page, site, name)
    lender.is_idle = True
    assert not errors
    expect(page.locator(".tag_opening > .cell_input ~ .cell_output")).to_have_count(0)
    kept = [number for number, cell in enumerate(cells, 1) if lacks_a_package(cell)]
    assert len(kept) == KEPT.get(name.removeprefix("notebooks/"), 0), kept
    for number, (cell, source) in enumerate(zip(cells, code_cells(name), strict=True), 1):
        if lacks_a_package(cell):
            assert re.match("This cell needs (Matplotlib|bfloat16)", cell["note"])
            assert "exercise_" not in "".join(source["source"]) or name.endswith("low_precision")
        else:
            assert cell["state"] == "ran", (number, cell["live"])
            assert without_counts(cell["live"]) == without_counts(cell["stored"]), number


def test_at_least_93_of_100_cells_run():
    assert sum(KEPT.values()) <= 0.07 * sum(len(code_cells(name)) for name in CHAPTERS)


def test_operators_give_the_same_with_32_bit_indices(new_page, site):
    rare = (Path(__file__).parents[1] / "rare.py").read_text()  # which a browser cannot import
    arithmetic = (Path(__file__).parents[2] / "book/pages/arithmetic.py").read_text()
    rare = rare.replace("from pages import arithmetic", arithmetic)
    sweep = Path(__file__).with_name("sweep.py").read_text()
    sweep = sweep.replace("from rare import calls_of", rare)
    expected = subprocess.check_output([sys.executable, "-c", sweep], text=True)
    page = new_page()
    page.goto(f"{site}/book/playground.html#{urlencode({'code': sweep})}")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.locator(".live-controls")).to_contain_text(re.compile("Done|error"), timeout=90_000)
    assert page.locator(".live-output").text_content().splitlines() == expected.splitlines()
