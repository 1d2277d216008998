"""Pictures in a real browser: in a saved file, on the site, and where styles are stripped."""

import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

import opatlas as oa
from opatlas.explorer import Explorer

X = np.zeros((2, 3))
# The text of each cell that a selector finds, with a dot for a place that is still empty.
TEXTS = """cells => cells
    .map(c => c.matches('.waiting') ? '.' : c.querySelector('text').textContent).join(' ')"""


@pytest.fixture
def saved(new_page, tmp_path):
    """Opens a picture as a saved file. The test fails if its script raises."""
    errors = []

    def open_picture(picture, *args, **options):
        picture.save(tmp_path / "picture.html")
        page = new_page(*args, **options)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "picture.html").as_uri())
        expect(page.locator(".caption")).not_to_be_empty()
        return page

    yield open_picture
    assert not errors


def texts(page, selector="[data-k]"):
    return page.locator(selector).evaluate_all(TEXTS)


def cell(page, text):
    return page.locator("[data-k]").filter(has_text=re.compile(f"^{text}$")).first


def seek(page, time):
    page.get_by_label("Time").evaluate("(s, time) => { s.value = time; s.oninput(); }", time)


def centre(locator):
    box = locator.bounding_box()
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_nothing_moves_until_asked_and_then_the_copies_are_laid(saved):
    page = saved(oa.show(oa.tile, np.zeros(2), [2]))
    page.clock.install()
    page.clock.run_for(5000)
    assert texts(page) == "a b a b a b" and not page.locator(".fliers *").count()
    page.get_by_role("button", name="Step").click()
    page.clock.run_for(5000)
    assert texts(page) == "a b a b . ."
    expect(page.locator(".caption")).to_have_text("1 of 2: x → out[0:2]")
    page.get_by_role("button", name="Play").click()
    expect(page.get_by_role("button", name="Pause")).to_be_visible()
    page.clock.run_for(5000)
    assert texts(page) == "a b a b a b" and not page.locator(".lit").count()


@pytest.mark.parametrize("width", [1280, 390])
def test_an_element_travels_from_its_source_to_its_place(saved, width):
    page = saved(oa.show(np.flip, np.zeros(8)), width)
    source, target = (centre(page.locator("[data-k]").nth(k)) for k in (7, 8))
    for time, place in [(0.201, source), (0.899, target)]:
        seek(page, time)
        assert np.abs(centre(page.locator(".fliers g rect")) - place).max() < 3
    seek(page, 0.55)
    assert min(np.hypot(*(centre(page.locator(".fliers g")) - p)) for p in (source, target)) > 30


def test_gradients_come_home_and_add_up(saved):
    page = saved(oa.show_grad(oa.tile, np.zeros(2), [3]))
    assert texts(page, ".lit") == "12 2 4 6" and page.locator("[mask] path").count() == 3
    totals = []
    for time in range(4):
        seek(page, time)
        totals.append(texts(page).split()[:2])
    assert totals == [["0", "0"], ["1", "2"], ["4", "6"], ["9", "12"]]


def test_with_reduced_motion_nothing_is_seen_in_flight(saved):
    page = saved(oa.show(oa.tile, np.zeros(2), [2]), reduced_motion="reduce")
    page.clock.install()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 1)
    page.get_by_role("button", name="Play").click()
    seen = set()
    for _ in range(12):
        page.clock.run_for(250)
        seen.add(texts(page))
        assert not page.locator(".fliers g").count()
    assert seen == {"a b a b . .", "a b a b a b"}


@pytest.mark.parametrize("gesture", ["hover", "tap"])
def test_pointing_draws_threads_and_lights_the_index(saved, gesture):
    page = saved(oa.show(oa.gather, np.zeros(3), [2, 0, 2]), has_touch=gesture == "tap")
    getattr(cell(page, "c"), gesture)()
    assert texts(page, ".lit") == "c 2 2 c c" and page.locator("[mask] path").count() == 2
    getattr(cell(page, "0"), gesture)()
    assert texts(page, ".lit") == "a 0 a"
    expect(page.locator(".caption")).to_have_text("index[1] is 0: x[0] → out[1]")


def test_an_id_lights_its_own_place_and_not_its_duplicates(saved):
    page = saved(oa.show(oa.split_ids, [4, 9, 4], 3))
    cell(page, "4").hover()
    assert texts(page, ".lit") == "4 4"


def test_arrow_keys_reach_every_cell_and_tab_moves_on(saved):
    page = saved(oa.show(oa.tile, X, [2, 3]))
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    assert texts(page, "[data-k]:focus") == "d"
    page.keyboard.press("Home")
    captions = set()
    for _ in range(42):
        captions.add(page.locator(".caption").text_content())
        page.keyboard.press("ArrowRight")
    assert len(captions) == 42
    page.keyboard.press("Escape")
    expect(page.locator(".lit")).to_have_count(0)
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Play")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Pause")).to_be_visible()


def test_the_caption_of_a_tall_picture_stays_in_sight_on_a_phone(new_page, site):
    page = new_page(390, 500, has_touch=True)
    page.goto(f"{site}/notebooks/transpose.html")
    picture = page.locator(".opatlas").first
    first = picture.locator("[data-k]").first
    first.evaluate("cell => cell.scrollIntoView({block: 'center', behavior: 'instant'})")
    expect(picture.locator(".caption")).not_to_be_in_viewport()
    first.tap()
    expect(picture.locator(".caption")).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize("width", [1280, 390])
def test_the_front_page_opens_on_a_picture_to_play(new_page, site, width):
    page = new_page(width)
    page.goto(f"{site}/")
    picture = page.locator(".opatlas").first
    expect(picture.get_by_role("button", name="Play")).to_be_in_viewport()
    expect(picture.locator("img")).to_be_hidden()


def test_an_explorer_works_with_no_kernel(page, site):
    page.goto(f"{site}/notebooks/tile.html")
    explorer = page.locator(".opatlas-explorer")
    pictures = explorer.locator(".stage:visible")
    expect(pictures).to_contain_text(["out(2, 6)", "g(2, 6)"])
    explorer.get_by_label("shape=(3,), repeats=[2, 2]").check()
    expect(pictures).to_contain_text(["x(3,)", "x.grad(3,)"])
    explorer.get_by_label("repeats=[2, -1]").check()
    expect(pictures).to_have_count(0)
    expect(explorer.get_by_text("must not hold a negative number")).to_be_visible()


@pytest.mark.parametrize("also", [' style="[^"]*"', " hidden(?= )"])
def test_a_viewer_that_strips_styles_shows_stills_and_nothing_else(new_page, also):
    explorer = Explorer(oa.tile, lambda n: (X, [n]), [{"n": 2}, {"n": 3}, {"n": -1}])
    markup = oa.show(np.flip, X)._repr_html_() + explorer._repr_mimebundle_()["text/html"]
    page = new_page()
    page.set_content(re.sub(rf"(?s)<(style|script)[ >].*?</\1>|{also}", "", markup))
    expect(page.locator("img:visible")).to_have_count(3)
    assert page.locator("body").inner_text().strip() == ""
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 200)")


def test_a_label_shows_as_typed(saved):
    label = '<b>&"]>'
    page = saved(oa.show_steps({label: np.flip}, np.zeros(2)))
    expect(page.locator("svg.across text")).to_have_text(label)
    expect(page.get_by_role("group").first).to_have_accessible_name(f"x (2,) through {label}")
    seek(page, 0.5)
    expect(page.locator(".caption")).to_have_text(f"1 of 1: {label}")
    expect(page.locator("b")).to_have_count(0)


def test_the_player_takes_only_plain_shapes_from_a_still(new_page):
    """The playground draws what a shared link's code gives it."""
    picture = oa.show(np.flip, X)
    extras = '<g class="c" onclick="1"><script>1</script><a href="x"><text>link</text></a></g>'
    still = picture.still().replace("</svg>", f"{extras}</svg>", 1)
    address = f"base64,{base64.b64encode(still.encode()).decode()}"
    page = new_page()
    page.set_content(re.sub('base64,[^"]*', address, picture._repr_html_()))
    expect(page.locator(".c")).to_have_count(13)
    expect(page.locator(".stage").locator("script, a, [onclick]")).to_have_count(0)


# axe does not judge text in SVG. The result is the worst contrast, and the smallest size in pixels.
LEGIBILITY = """texts => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const paint = (colour, opacity = 1) => {
        Object.assign(canvas, {fillStyle: colour, globalAlpha: opacity}).fillRect(0, 0, 1, 1);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const paper = getComputedStyle(document.body).getPropertyValue('--opatlas-paper');
    const contrasts = texts.map(text => {
        let behind = paint(paper);
        if (text.previousElementSibling?.matches('.c > rect')) {
            const {fill, fillOpacity} = getComputedStyle(text.previousElementSibling);
            behind = paint(fill, fillOpacity);
        }
        const ink = paint(getComputedStyle(text).fill, getComputedStyle(text.parentNode).opacity);
        return Math.max(behind, ink) / Math.min(behind, ink);
    });
    const sizes = texts.filter(t => t.matches('.c > text')).map(t => 13 * t.getScreenCTM().a);
    return [texts.length, Math.min(...contrasts), Math.min(...sizes)];
}"""


@pytest.mark.parametrize("name", ["tile", "split_ids", "static_programs", "draw_any_function"])
def test_pictures_are_legible_on_a_phone(page, site, name):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{site}/notebooks/{name}.html")
    for theme in ["light", "dark"]:
        page.emulate_media(color_scheme=theme)
        expect(page.locator("html")).to_have_attribute("data-theme", theme)
        count, contrast, size = page.locator(".stage text:visible").evaluate_all(LEGIBILITY)
        assert count > 20 and contrast >= 4.5 and size >= 8.5


def test_pointing_while_paused_tells_of_that_step(saved):
    page = saved(oa.show_grad(np.tile, np.zeros(1), 3))
    for time, words in [
        (0.1, "has had nothing yet"),
        (2, "holds 3 so far"),
        (3, "= 1 + 2 + 3 = 6"),
    ]:
        seek(page, time)
        page.locator("[data-k]").first.hover()
        expect(page.locator(".caption")).to_have_text(f"A.grad[0] {words}")


def test_pointing_at_a_product_lights_its_row_and_its_column(saved):
    page = saved(oa.show(np.matmul, np.zeros((2, 2)), np.zeros((2, 2))))
    cell(page, r"cq\+ds").hover()
    assert texts(page, ".lit") == "c d q s cq+ds"
    expect(page.locator(".caption")).to_have_text("out[1, 1] = c·q + d·s")


def test_a_tape_fits_the_screen_of_a_phone(saved):
    x, w = oa.to_tensor([1.0, 2.0], stop_gradient=False), oa.to_tensor([10.0, 20.0, 30.0, 40.0])
    page = saved(oa.show_tape((oa.tile(x, [2]) * w).sum(), x=x, w=w), 390)
    assert page.locator(".picture").bounding_box()["height"] < 640


def test_a_picture_steps_back_and_is_saved_as_it_stands(saved, tmp_path):
    page = saved(oa.show_steps({"</script><b>": lambda x: np.tile(x, 2)}, np.zeros(2)))
    page.get_by_role("button", name="Back").click()
    assert texts(page) == "a b . . . ."
    page.get_by_text("Save", exact=True).click()

    def take(choice, name):
        with page.expect_download() as download:
            page.get_by_role("button", name=choice).click()
        download.value.save_as(tmp_path / name)
        return tmp_path / name

    before = imread(take("PNG", "before.png"))
    page.get_by_label("Time").press("ArrowRight")
    after = imread(take("PNG", "after.png"))
    assert (after[..., :3] < 0.9).sum() > 1.5 * (before[..., :3] < 0.9).sum() > 0
    drawing = ElementTree.parse(take("SVG", "still.svg"))
    assert "</script><b>" in [text.text for text in drawing.iterfind(".//{*}text")]

    page.goto(take("Web page", "again.html").as_uri())
    expect(page.locator(".stage")).to_contain_text("</script><b>")
    expect(page.locator(".picture.busy")).to_be_visible()  # it plays with no press
