"""The translation table and the support matrix, as a porter uses them."""

import pytest
from playwright.sync_api import expect

from opatlas.frameworks.spellings import NAMES
from pages.recorded import load

SHOWN = ".translation tbody:visible"


def operators(page):
    return [
        name[len("op-") :] for name in page.locator(SHOWN).evaluate_all("r => r.map(t => t.id)")
    ]


def is_uncovered(locator):
    """Whether it is on the screen, with nothing over it."""
    return locator.evaluate(
        """element => {
            const { x, y, width, height } = element.getClientRects()[0];
            return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }"""
    )


def test_the_table_finds_an_operator_by_any_name(new_page, site):
    page = new_page()
    page.goto(f"{site}/book/translation.html")
    assert set(operators(page)) == set(NAMES)
    assert page.evaluate("document.documentElement.scrollHeight") < 130 * len(NAMES)
    words = page.get_by_label("Find by any name")
    for typed, first in {
        "torch.gather": "take_along_axis",
        "torch.index_add": "scatter_nd_add",
        "paddle.gather": "gather",
        "gather": "gather",
        "np.repeat": "repeat_interleave",
        "jnp.repeat(x, 2)": "repeat_interleave",
        "torch.Tensor.repeat": "tile",
        "F.pad": "pad",
        " ScatterElements": "put_along_axis",
        "onnx::Trilu": "tril",
        "concaten": "concat",
        "x.repeat(2, 1)": "tile",
        "x.gather(1, i)": "take_along_axis",
        "out.scatter_(1, i, v)": "put_along_axis",
        "torch.transpose": "transpose",
        "reflect": "pad",
        "mode='replicate'": "pad",
    }.items():
        words.fill(typed)
        assert operators(page)[0] == first, typed

    for typed, said in {"tf.nn.top_k": "TensorFlow is not covered", "<b>x": "“<b>x”"}.items():
        words.fill(typed)
        expect(page.get_by_role("status")).to_contain_text(said)
        assert not operators(page)

    words.fill("y = x.unsqueeze(1).expand(-1, 4, -1).contiguous()")
    assert operators(page) == ["unsqueeze", "expand"]
    expect(page.get_by_role("status")).to_contain_text("Not here: contiguous.")

    chapter = page.get_by_role("link", name="the chapter on SAME padding")
    expect(chapter).to_be_hidden()
    for typed in ["SAME", "tf.nn.conv2d"]:
        words.fill(typed)
        expect(chapter).to_be_visible()
    assert page.request.get(chapter.evaluate("link => link.href")).ok

    words.fill("torch.gather")
    expect(page.locator(f"{SHOWN} tr", has_text="for torch.gather")).to_contain_text("gather(arr")
    page.locator(SHOWN).get_by_role("link").click()
    expect(page).to_have_url(f"{site}/notebooks/take_along_axis.html")


def test_after_a_link_and_back_the_box_and_the_rows_agree(new_page, site):
    page = new_page()
    page.goto(f"{site}/book/translation.html")
    page.get_by_label("Find by any name").fill("torch.gather")
    page.locator(SHOWN).get_by_role("link").click()
    page.wait_for_url("**/take_along_axis.html")
    page.go_back()
    expect(page.get_by_label("Find by any name")).to_have_value("torch.gather")
    assert operators(page) == ["take_along_axis"]


def test_the_table_works_by_keyboard(new_page, site):
    page = new_page()
    page.goto(f"{site}/book/translation.html")
    page.get_by_label("Find by any name").focus()
    page.keyboard.type("torch.cat")
    for key in ["Tab", "Space", *["Tab"] * 6, "Enter"]:  # Paddle's box, then the differences
        page.keyboard.press(key)
    columns = page.locator(".translation thead th:visible").all_inner_texts()
    assert columns == ["opatlas", "NumPy", "PyTorch", "JAX", "ONNX"]
    expect(page.get_by_text("PyTorch skips an empty vector")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("PyTorch skips an empty vector")).to_be_hidden()


@pytest.mark.parametrize("width", [390, 1280])
def test_a_link_opens_its_operator_and_everything_fits(new_page, site, width):
    page = new_page(width)
    page.goto(f"{site}/book/translation.html#op-scatter")
    page.evaluate("document.fonts.ready")
    assert is_uncovered(page.locator("#op-scatter th a"))
    expect(page.locator("#op-scatter").get_by_text("JAX drops a write")).to_be_visible()

    page.get_by_label("Find by any name").fill("jax.lax.slice")  # a phone starts without JAX
    expect(page.locator("#op-slice [data-library=jax]")).to_be_visible()

    page.get_by_label("Find by any name").fill("")
    page.locator(".more, .more details").evaluate_all(
        "all => all.forEach(part => Object.assign(part, {hidden: false, open: true}))"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(("width", "theme"), [(390, "dark"), (1280, "light")])
def test_the_matrix_has_colour_and_a_header_that_stays(new_page, site, width, theme):
    page = new_page(width, 600, color_scheme=theme)
    page.goto(f"{site}/book/support.html")
    matrix = page.get_by_role("table", name="Support matrix")
    expect(matrix.locator("tbody tr")).to_have_count(len(load()["operators"]))
    looks = matrix.locator(".verdict").evaluate_all(
        "marks => marks.map(mark => [mark.textContent, getComputedStyle(mark).backgroundColor])"
    )
    marks, colours = zip(*set(map(tuple, looks)))
    assert len(marks) == len(set(marks)) == len(set(colours)) == 5

    matrix.locator("tbody tr").last.scroll_into_view_if_needed()
    assert all(map(is_uncovered, matrix.locator("thead th").all()))
    matrix.get_by_role("link", name="full_like in Paddle: wrong").click()
    expect(page.locator("#support-full_like")).to_be_in_viewport()
