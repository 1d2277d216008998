"""The built book, as a reader meets it."""

import io
import json
import shlex
import subprocess
import sys
from html.parser import HTMLParser
from urllib.parse import unquote, urlparse

import matplotlib.pyplot as plt
import pytest
from playwright.sync_api import expect

from browser.built import CHAPTERS, CUT_OFF, PAGES, ROOT, SERIOUS_VIOLATIONS, SITE


def view(page, width, theme):
    """Change the screen and the theme, and wait for the page to follow."""
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    expect(page.locator("html")).to_have_attribute("data-theme", theme)
    page.evaluate(
        """async () => {
            await window.MathJax?.startup?.promise;
            await new Promise(requestAnimationFrame);
            await document.fonts.ready;
            for (const animation of document.getAnimations()) animation.finish();
        }"""
    )


def visit(page, url, width, theme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=theme)
    page.goto(url)
    view(page, width, theme)


def test_a_solution_is_folded_until_asked_for(new_page, site):
    page = new_page()
    page.goto(f"{site}/notebooks/tile.html")
    solution = page.locator(".tag_solution").first
    expect(solution.locator("pre").first).to_be_hidden()
    solution.get_by_text("Show the solution").click()
    expect(solution.locator("pre").first).to_be_visible()


def test_prose_code_and_formulas_are_set_in_fonts_from_the_site(new_page, site):
    page = new_page()
    visit(page, f"{site}/notebooks/tile.html", 1280, "light")
    expect(page.locator(".math mjx-container").first).to_be_visible()
    fonts = page.evaluate("[...document.fonts].map(font => [font.family, font.status])")
    assert {status for _, status in fonts} == {"loaded", "unloaded"}
    loaded = {name for name, status in fonts if status == "loaded"}
    assert {"Source Serif 4", "Source Sans 3", "JetBrains Mono", "MJXTEX-I"} <= loaded


def test_a_chosen_theme_is_kept(new_page, site):
    page = new_page(color_scheme="light")
    page.goto(f"{site}/book/glossary.html")
    page.get_by_role("button", name="Dark theme").click()
    page.goto(f"{site}/book/install.html")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.get_by_role("button", name="Dark theme", pressed=True)).to_be_visible()


def brightness(element):
    return plt.imread(io.BytesIO(element.screenshot()))[..., :3].mean()


def test_a_plot_is_no_bright_slab_and_a_photograph_is_no_negative(page, site):
    visit(page, f"{site}/notebooks/finite_differences.html", 1280, "dark")
    assert brightness(page.locator(".cell_output > img").first) < 0.25
    page.goto(f"{site}/notebooks/pad.html")
    photographs = page.locator(".cell_output > img").first
    expect(photographs).to_have_css("filter", "none")
    assert brightness(photographs) < 0.45


def assert_is_the_chapter(download, name):
    notebook = json.loads(download)
    assert notebook["cells"].pop(0)["id"] == "needs-opatlas"
    assert notebook == json.loads((ROOT / f"{name}.ipynb").read_bytes())


@pytest.mark.parametrize("width", [1280, 390])
def test_a_chapter_offers_its_notebook_and_says_how_to_run_it(new_page, site, width):
    page = new_page(width)
    page.goto(f"{site}/notebooks/tile.html")
    link = page.get_by_role("link", name="Download this chapter")
    expect(link).to_be_in_viewport()
    with page.expect_download() as download:
        link.click()
    assert download.value.suggested_filename == "tile.ipynb"
    assert_is_the_chapter(download.value.path().read_bytes(), "notebooks/tile")
    page.get_by_role("link", name="how to run it").click()
    expect(page.locator(":target")).to_contain_text("[notebook]")


def test_the_command_on_the_site_installs_the_package_from_the_site(page, site, tmp_path):
    page.goto(f"{site}/book/install.html")
    command = shlex.split(page.locator(".highlight-sh pre").first.inner_text())
    assert site in command[-1]
    alone = ["--no-deps", "--no-index", "--no-compile", "--target", tmp_path]
    subprocess.run([sys.executable, "-m", *command, *alone], check=True)
    assert (tmp_path / "opatlas/ops/tile.py").read_bytes() == (
        ROOT / "src/opatlas/ops/tile.py"
    ).read_bytes()

    page.goto(f"{site}/notebooks/tile.html")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download this chapter").click()
    assert command[-1] in download.value.path().read_text(encoding="utf-8")


def test_the_contents_show_one_part_and_close_on_a_phone(new_page, site):
    page = new_page(390)
    page.goto(f"{site}/notebooks/tile.html")
    contents = page.get_by_role("navigation", name="Contents")
    expect(contents).to_be_hidden()
    page.get_by_role("button", name="Contents").click()
    expect(contents.get_by_role("link", name="reshape")).to_be_visible()
    expect(contents.get_by_text("gather_nd")).to_be_hidden()
    contents.get_by_text("Picking and placing").first.click()
    expect(contents.get_by_text("gather_nd")).to_be_visible()
    page.add_script_tag(url="/axe.js")
    assert not page.evaluate(SERIOUS_VIOLATIONS, "#contents")
    contents.get_by_role("link", name="Exercises").click()
    expect(contents).to_be_hidden()
    expect(page.get_by_role("heading", name="Exercises")).to_be_in_viewport()


def test_the_index_of_the_reference_leads_to_an_entry(page, site):
    page.goto(f"{site}/book/api.html")
    page.locator(".entries").get_by_role("link", name="Tensor.backward", exact=True).click()
    page.wait_for_url("**/api/tensors.html#opatlas.Tensor.backward")
    expect(page.locator(":target")).to_be_in_viewport()


@pytest.mark.parametrize("name", PAGES)
def test_every_page(page, site, errors, name):
    visit(page, f"{site}/{name}.html", 390, "dark")
    expect(page.locator(".math mjx-container")).to_have_count(page.locator(".math").count())
    expect(page.locator("mjx-merror")).to_have_count(0)

    offered = page.locator("article a[download$='.ipynb']")
    expect(offered).to_have_count(int(name in CHAPTERS))
    if name in CHAPTERS:
        notebook = page.request.get(offered.evaluate("link => link.href")).body()
        assert_is_the_chapter(notebook, name)
    expect(page.locator(".tag_opening > .cell_input + .cell_output")).to_have_count(0)

    page.add_script_tag(url="/axe.js")
    for width, theme in [(390, "dark"), (1280, "light")]:
        view(page, width, theme)
        assert not page.evaluate(SERIOUS_VIOLATIONS), (width, theme)
        assert not page.evaluate(CUT_OFF), width
    assert not errors


class Links(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.links, self.ids = [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.links += [attributes[key] for key in ("href", "src") if attributes.get(key)]
        self.ids.add(attributes.get("id"))


def test_no_internal_link_is_broken():
    paths = [SITE / f"{name}.html" for name in [*PAGES, "search", "genindex"]]
    pages = {path: Links(path) for path in paths}
    broken = []
    for path, page in pages.items():
        for link in (link for link in map(urlparse, page.links) if not link.scheme):
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            lost_anchor = (
                link.fragment and target in pages and link.fragment not in pages[target].ids
            )
            if not (target.is_relative_to(SITE) and target.exists()) or lost_anchor:
                broken.append((path.name, link.geturl()))
    assert not broken
