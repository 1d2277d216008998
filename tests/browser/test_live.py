"""A reader's path through a live chapter, and through the playground."""

import gzip
import json
import re
from urllib.parse import urlencode, urlparse

import pytest
from playwright.sync_api import expect

from browser.built import CUT_OFF, ROOT, SERIOUS_VIOLATIONS, SITE, SUB_PATH

SLOW = {"timeout": 90_000}  # Python starts, perhaps beside other tests


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def cell_with(page, code):
    """The first cell that holds `code`. It is still found after an edit."""
    texts = page.locator("article .cell .cell_input").all_text_contents()
    return page.locator("article .cell").nth([code in text for text in texts].index(True))


def type_and_run(cell, code):
    cell.locator(".cm-content").click()
    cell.page.keyboard.press("ControlOrMeta+a")
    cell.page.keyboard.insert_text(code)
    cell.page.keyboard.press("Shift+Enter")
    return cell.locator(".live-output")


def open_live(page, site, chapter):
    page.goto(f"{site}/notebooks/{chapter}.html")
    press(page, "Edit and run")
    expect(page.locator(".live-bar")).to_be_visible()


@pytest.mark.parametrize("width", [1280, 390])
def test_a_reader_answers_an_exercise_and_comes_back(new_page, site, width):
    page = new_page(width)
    open_live(page, site, "roll")
    blank = cell_with(page, "def my_roll")
    answer = "def my_roll(line, shift):\n    return {}\n\nexercise_2.check(my_roll)"

    output = type_and_run(blank, answer.format("np.concatenate([line[-shift:], line[:-shift]])"))
    expect(output.locator(".opatlas").first).to_be_visible(**SLOW)
    expect(output).not_to_contain_text("✓")
    expect(page.locator("article .cell").first).to_have_attribute("data-state", "ran")
    expect(page.locator(".tag_solution").first).to_have_attribute("data-state", "idle")

    type_and_run(blank, answer.format("line[(np.arange(len(line)) - shift) % len(line)]"))
    expect(output).to_contain_text("✓ Right", **SLOW)
    assert not page.evaluate(CUT_OFF)
    page.add_script_tag(url="/axe.js")
    assert not page.evaluate(SERIOUS_VIOLATIONS)

    page.reload()
    expect(blank.locator(".cm-content")).to_contain_text("% len(line)")
    press(page, "Reset")
    expect(blank.locator(".cm-content")).to_contain_text("return ...")
    page.reload()
    expect(page.get_by_role("button", name="Edit and run")).to_be_visible()
    expect(page.locator(".cm-content")).to_have_count(0)


def test_errors_an_endless_loop_and_an_explorer(new_page, site):
    page = new_page()
    open_live(page, site, "roll")
    second = page.locator("article .cell").nth(1)

    output = type_and_run(second, "print('<b>text</b>')\noa.roll(x, 0.5)")
    expect(output).to_contain_text(re.compile("<b>text</b>.*TypeError: roll: shifts", re.S), **SLOW)

    type_and_run(second, "print('going')\nwhile True: pass")
    expect(output).to_have_text("going")
    press(page.locator(".live-bar"), "Stop")
    expect(second).to_contain_text("did not finish")
    third = page.locator("article .cell").nth(2)
    page.reload()
    press(third, "Run")
    expect(page.locator(".live-bar")).to_contain_text("Skipped cell 2", **SLOW)
    expect(third).to_have_attribute("data-state", re.compile("ran|raised"))
    type_and_run(second, "len(x) * 100")  # x is made again by the cell above
    expect(output).to_have_text("800", **SLOW)

    press(third, "Run")
    expect(page.locator(".live-bar")).to_contain_text("Ready")
    expect(third).not_to_have_class(re.compile("live-stale"))
    type_and_run(second, "for k in range(99_999): print(k)")
    expect(output).to_contain_text("no more is printed", **SLOW)
    assert second.bounding_box()["height"] < 800
    expect(third).to_contain_text("A cell above has changed")
    expect(third).to_have_class(re.compile("live-stale"))
    with page.expect_download() as download:
        type_and_run(third, "oa.show(oa.flip, x, 0).save('a.svg')")
    assert download.value.suggested_filename == "a.svg"
    assert download.value.path().read_text().startswith("<svg")
    press(second, "Reset this cell")
    expect(second).not_to_contain_text("99_999")
    expect(third).to_contain_text("save('a.svg')")

    explorer = cell_with(page, "Explorer(")
    press(explorer, "Type your own")
    shifts = explorer.locator(".live-settings").get_by_label("shifts")
    shifts.fill("[2, 1]", **SLOW)
    shifts.press("Enter")
    expect(explorer.locator(".live-typed")).to_contain_text("[2, 1]")
    shifts.fill("two")
    shifts.press("Enter")
    expect(explorer.locator(".live-typed")).to_contain_text("must be written as in Python")


def test_an_edited_plot_does_not_show_the_stored_one_as_its_own(new_page, site):
    page = new_page()
    open_live(page, site, "pad")
    plot = cell_with(page, "matplotlib")
    plot.locator("summary").first.click()  # its code is folded
    press(plot, "Run")
    expect(plot).to_contain_text("This is the book's stored output", **SLOW)
    expect(plot.locator("img").first).to_be_visible()
    type_and_run(plot, "import matplotlib")
    expect(plot).to_contain_text("It runs in the downloaded chapter")
    expect(plot.locator("img").first).to_be_hidden()
    type_and_run(plot, "import matplotlib.pyplot as plt\naxes = plt.axes()")
    output = type_and_run(cell_with(page, "exercise_1.check"), "axes + 1")
    expect(output).to_contain_text("NameError: name 'axes' is not defined", **SLOW)


def test_edits_of_an_older_book_come_back_on_the_right_cells(new_page, site):
    page = new_page()
    page.goto(f"{site}/book/glossary.html")
    stored = json.loads((ROOT / "tests/stored/0.1.0/edits.json").read_text(encoding="utf-8"))
    for chapter, edits in stored.items():
        prefix = f"opatlas:{SUB_PATH}/notebooks/{chapter}:"
        items = {prefix + key: f"# edit of {now}" for key, now in edits.items()}
        items[f"{prefix}0:gone = True"] = "<b>homeless</b>"
        page.evaluate("items => Object.assign(localStorage, items)", items)
        page.goto(f"{site}/notebooks/{chapter}.html")
        expect(page.locator(".live-homeless pre")).to_have_text("<b>homeless</b>")
        shown = page.locator("article .cell .cm-content").all_text_contents()
        cells = json.loads((ROOT / f"notebooks/{chapter}.ipynb").read_bytes())["cells"]
        ids = [cell["id"] for cell in cells if cell["cell_type"] == "code"]
        found = {now: text for now, text in zip(ids, shown, strict=True) if "# edit of" in text}
        assert found == {now: f"# edit of {now}" for now in edits.values()}


@pytest.mark.parametrize("width", [1280, 390])
def test_the_bar_does_not_cover_the_buttons_of_a_tall_picture(new_page, site, width):
    page = new_page(width, 500)
    page.context.route("**/worker.js*", lambda route: route.abort())  # Python is not needed
    open_live(page, site, "tile")
    picture = page.locator(".opatlas").first
    picture.get_by_role("button", name="Play").click()
    picture.evaluate("picture => scrollBy(0, picture.getBoundingClientRect().top - 300)")
    pause, bar = picture.locator(".play").bounding_box(), page.locator(".live-bar").bounding_box()
    assert bar["y"] + bar["height"] < pause["y"] < 500 - pause["height"]


def test_the_path_for_learners_can_be_followed_to_its_end(page, site):
    page.goto(f"{site}/book/index.html")
    links = page.locator("#where-to-start dd").first.locator("a")
    first, *others = links.evaluate_all("links => links.map(link => link.href)")
    page.goto(first)
    for address in others:
        page.locator("footer [rel=next]").first.click()
        page.wait_for_url(address)
    expect(page.locator("article")).to_contain_text("the end of the path")


def test_little_is_loaded_until_asked_and_then_at_most_15_mb(new_page, site):
    page, paths = new_page(), set()
    page.context.on("request", lambda request: paths.add(urlparse(request.url).path))

    def compressed():
        live = [path for path in paths if "/live/" in path or path.endswith(".whl")]
        files = [SITE / path.removeprefix(f"{SUB_PATH}/") for path in live]
        return sum(len(gzip.compress(file.read_bytes(), 1)) for file in files)

    page.goto(f"{site}/notebooks/roll.html", wait_until="networkidle")
    assert 0 < compressed() < 10_000
    press(page, "Edit and run")
    expect(page.locator(".live-bar progress")).to_be_visible()
    expect(page.locator(".live-bar")).to_contain_text("Ready", **SLOW)
    assert 5e6 < compressed() <= 15e6


def test_a_failed_download_is_reported_and_can_be_tried_again(new_page, site):
    page = new_page()
    page.context.route("**/*.wasm", lambda route: route.abort())
    open_live(page, site, "roll")
    expect(page.locator(".live-bar")).to_contain_text("could not be downloaded", **SLOW)
    page.context.unroute("**/*.wasm")
    expect(type_and_run(page.locator("article .cell").first, "6 * 7")).to_have_text("42", **SLOW)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_playground_draws_an_expression_and_shares_it(new_page, site, width):
    page = new_page(width, permissions=["clipboard-read", "clipboard-write"])
    page.goto(f"{site}/book/index.html")
    page.locator("article").get_by_role("link", name="playground").click()
    code = "y = np.arange(3.0) + 4  # größe & <b>\ny[[2, 2, 0]] * 1.0"
    output = type_and_run(page.locator(".live-playground"), code)
    expect(output.locator(".opatlas")).to_have_count(2, **SLOW)
    expect(output).to_contain_text("array([6., 6., 4.])")
    assert not page.evaluate(CUT_OFF)
    press(page, "Copy link")
    expect(page.locator(".live-bar")).to_contain_text("Copied")

    friend, workers = new_page(width), []
    friend.on("worker", workers.append)
    friend.goto(page.evaluate("navigator.clipboard.readText()"), wait_until="networkidle")
    expect(friend.locator(".cm-line")).to_have_text(code.splitlines(), **SLOW)
    expect(friend.locator(".live-note")).to_contain_text("has not run")
    expect(friend.locator(".opatlas:visible")).to_have_count(0)
    assert not workers


def test_the_playground_reads_each_library_and_follows_several_lines(new_page, site):
    page = new_page()
    page.goto(f"{site}/book/playground.html#{urlencode({'code': 'x.repeat(2, 1)'})}")
    cell, chosen = page.locator(".live-playground"), page.locator(".live-library :checked")
    expect(chosen).to_have_value("numpy")  # a link that names no library is an old one
    press(cell, "Run")
    output = cell.locator(".live-output")
    expect(output).to_contain_text(re.compile(r"NumPy’s repeat.*array\(\[\[1., 1.,", re.S), **SLOW)

    for code, library, summary in [
        ("x.permute(1, 0)", "torch", "x.permute(1, 0): x (2, 3) to out (3, 2)"),
        ("y = x.T", "numpy", "y = x.T: x (2, 3) to out (3, 2)"),
        ("rearrange(x, 'h w -> (w h)')", "numpy", "x (2, 3) to out (6,)"),
        ("    k = x.reshape(3, 2)\n    k = k.T\n    k", "numpy", "k = x.reshape(3, 2); k = k.T: x"),
        ("paddle.tile(x, [1, 2])", "paddle", "x (2, 3) to out (2, 6)"),
        ("import torch\ntorch.cat([x, x])", "torch", "x (2, 3) to out (4, 3)"),
        ("x.repeat(2, 1)", "torch", "x (2, 3) to out (4, 3)"),
    ]:
        type_and_run(cell, code)
        expect(chosen).to_have_value(library)
        still = output.locator(".opatlas > img").first
        expect(still).to_have_attribute("alt", re.compile(re.escape(summary)), **SLOW)
        expect(cell).to_have_attribute("data-state", "ran", **SLOW)
    expect(page).to_have_url(re.compile("library=torch"))
    page.add_script_tag(url="/axe.js")
    assert not page.evaluate(SERIOUS_VIOLATIONS)

    friend = new_page()
    friend.goto(page.url)
    expect(friend.get_by_role("radio", name="PyTorch")).to_be_checked()
    page.get_by_role("radio", name="NumPy").check()
    expect(cell).to_contain_text("Not run as it now stands")
    type_and_run(cell, "def f(x):\n    return x.T")
    expect(output).to_contain_text("add a last line that calls it: f(x)")


def test_an_output_runs_no_script(new_page, site):
    page = new_page()
    code = """class Page:
    def _repr_html_(self): return '<p onclick="document.title=1">words</p>'
Page()"""
    page.goto(f"{site}/book/playground.html#{urlencode({'code': code})}")
    press(page, "Run")
    page.locator(".live-output").get_by_text("words").click(**SLOW)
    assert page.title().startswith("Playground")
