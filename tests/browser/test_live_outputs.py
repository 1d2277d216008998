"""Every cell, run by the page's own Python, against the output that its notebook stores."""

import json

from playwright.sync_api import expect

from browser.built import ROOT

# Each output as text. A picture is spelled out element by element, with its styles and attributes.
READ_CELLS = """stored => {
    const spell = node => {
        if (node.nodeType === Node.TEXT_NODE) return node.data;
        if (node.matches('.live-settings, .live-typed')) return '';
        const attributes = [...node.attributes].map(a => ` ${a.name}="${a.value.trim()}"`).sort();
        return `<${node.localName}${attributes.join('')}>${inside(node)}</>`;
    };
    const inside = node => [...node.childNodes].map(spell).join('');
    const parse = innerHTML => Object.assign(document.createElement('template'), {innerHTML}).content;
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


def run_chapter(page, site, name):
    """As a reader would: all the cells, and after them each solution."""
    page.goto(f"{site}/{name}.html")
    page.get_by_role("button", name="Edit and run").click()
    page.locator(".live-bar").get_by_text("Run all").click()
    for run in page.locator(".tag_solution .live-controls button").all():
        run.dispatch_event("click")
    expect(page.locator(".live-bar").get_by_text("Stop", exact=True)).to_be_disabled(timeout=180_000)
    stored = [[as_shown(output) for output in cell["outputs"]] for cell in code_cells(name)]
    return page.evaluate(READ_CELLS, stored)
