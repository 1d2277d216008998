"""A live chapter's first result, beside bare Pyodide with NumPy. It needs the built book."""

from _measure import store  # isort: skip

import shutil
import time

from playwright.sync_api import sync_playwright

from browser.built import SITE, serving

# The same files as the chapter fetches, in a worker, with no editor and no opatlas.
BARE = """async ([folder, wheel]) => {
    const script = `
        import {loadPyodide} from "${folder}pyodide.js";
        import createPyodideModule from "${folder}pyodide.asm.js";
        const numpy = fetch("${folder}${wheel}").then(response => response.arrayBuffer());
        const python = await loadPyodide({indexURL: "${folder}", createPyodideModule});
        python.unpackArchive(await numpy, "wheel");
        postMessage(python.runPython("import numpy; repr(numpy.arange(3))"));`;
    const blob = new Blob([script], {type: "text/javascript"});
    const worker = new Worker(URL.createObjectURL(blob), {type: "module"});
    await new Promise((onmessage, onerror) => Object.assign(worker, {onmessage, onerror}));
}"""
RUN_CELL = """async cell => {
    cell.querySelector(".live-controls button").click();
    await new Promise(ran => new MutationObserver(() => cell.dataset.state === "ran" && ran())
        .observe(cell, {attributes: true}));
}"""

# Pressed from inside the page, since Playwright's search for a button would be on the clock too.
OPEN_EDITORS = """async cell => {
    document.querySelector(".live-offer button").click();
    await new Promise(opened => new MutationObserver(opened).observe(cell, {attributes: true}));
}"""


def on_the_clock(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def first_picture(page):
    return page.query_selector("article .cell:has(.opatlas)")


def open_and_run(cell):
    cell.evaluate(OPEN_EDITORS)
    cell.evaluate(RUN_CELL)


def visit(browser, site, chapter):
    """A reader whose browser has nothing cached."""
    page = browser.new_page()
    page.goto(f"{site}/notebooks/{chapter}.html", wait_until="networkidle")
    return page


def one_round(browser, site, chapter):
    [numpy] = SITE.glob("_static/live/numpy*.whl")
    with visit(browser, site, chapter) as page:
        bare = on_the_clock(lambda: page.evaluate(BARE, [f"{site}/_static/live/", numpy.name]))
    with visit(browser, site, chapter) as page:
        cell = first_picture(page)
        first = on_the_clock(lambda: open_and_run(cell))
        again = on_the_clock(lambda: cell.evaluate(RUN_CELL))
    return {"first picture": first, "bare Pyodide": bare, "again": again}


def chapters():
    with serving() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for chapter in ("tile", "split_ids", "how_backward_works"):
            rounds = [one_round(browser, server.address, chapter) for _ in range(3)]
            best = {name: round(min(times[name] for times in rounds), 3) for name in rounds[0]}
            yield {"case": chapter, "seconds": best}


if __name__ == "__main__":
    store("live", chapters())
