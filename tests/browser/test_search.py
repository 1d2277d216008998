"""Searching the built book."""

import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from browser.built import CHAPTERS, SERIOUS_VIOLATIONS
from opatlas.cases import CASES
from opatlas.frameworks.spellings import NAMES
from pages import arithmetic  # noqa: F401 (it adds its cases)
from pages.examples import chapter_of

FIRST = {
    "notebooks/repeat_interleave": [
        *["np.repeat", "numpy.repeat", "jnp.repeat", "jax.numpy.repeat", "NumPy repeat"],
        *["repeat_interleave", "torch.repeat_interleave", " np.repeat(x, 2, axis=0) "],
    ],
    "notebooks/tile": ["torch.Tensor.repeat", "Tensor.repeat", "jnp.tile", "paddle.tile", "Tile"],
    "notebooks/gather": ["np.take", "gather", "paddle.gather", "onnx::Gather", "index_select"],
    "notebooks/take_along_axis": ["torch.gather", "pytorch gather", "GatherElements"],
    "notebooks/put_along_axis": ["torch.scatter", "torch.Tensor.scatter_", "aten::scatter_add"],
    "notebooks/scatter": ["scatter", "paddle.scatter", "np.add.at", "ScatterND"],
    "notebooks/pad": ["F.pad", "torch.nn.functional.pad", "paddle.nn.functional.pad"],
    "notebooks/embedding": ["nn.Embedding", "torch.nn.Embedding"],
    "notebooks/reshape": ["x.view", "torch.Tensor.view"],
    "notebooks/concat": ["torch.cat", "np.concatenate", "np.stack"],
    "notebooks/slice": ["Slice", "lax.slice"],
    "notebooks/finite_differences": ["finite difference"],
    "notebooks/selected_rows": ["SelectedRows"],
    "book/api/checks": ["check_grad", "oa.check_same"],
}

TYPE_EACH = """queries => queries.map(query => {
    const box = document.querySelector('article input');
    box.value = query;
    box.dispatchEvent(new Event('input'));
    return [...document.querySelectorAll('#search-results li > a')]
        .map(link => link.getAttribute('href').split('.html')[0]);
})"""


def pages_found(page, site, queries):
    page.goto(f"{site}/search.html")
    return dict(zip(queries, page.evaluate(TYPE_EACH, list(queries))))


def test_a_name_as_people_type_it_puts_its_page_first(page, site):
    expected = {query: [name] for name, queries in FIRST.items() for query in queries}
    found = pages_found(page, site, expected)
    assert {query: pages[:1] for query, pages in found.items()} == expected


def test_every_declared_name_puts_its_chapters_first(page, site):
    expected = {}
    for name in NAMES.keys() & CASES.keys():
        if (chapter := f"notebooks/{chapter_of(name)}") in CHAPTERS:
            for other in [name, f"paddle.{name}", *NAMES[name].split()]:
                expected.setdefault(re.sub(r"^op\.", "onnx.", other), set()).add(chapter)
    assert len(expected) > 140
    found = pages_found(page, site, expected)
    assert {q: found[q][:3] for q in expected if not expected[q] & {*found[q][:1]}} == {}
    assert {q for q in expected if not expected[q] <= {*found[q]}} == set()


def test_an_excerpt_is_prose_and_fits_a_phone(new_page, site):
    page = new_page(390)
    page.goto(f"{site}/book/index.html")
    page.get_by_role("link", name="Search").click()
    page.locator("input:focus").press_sequentially("np.repeat")
    first = page.locator("#search-results li").first
    expect(first).to_contain_text("NumPy’s repeat is nearest to repeat_interleave")
    for excerpt in page.locator(".context").all_text_contents():
        assert 0 < len(excerpt) < 300
        assert not re.search(r"a b c d|Point at a cell|<\w|import |\\|{|`", excerpt), excerpt
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.add_script_tag(url="/axe.js")
    assert not page.evaluate(SERIOUS_VIOLATIONS)
    first.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("repeat_interleave")
    page.go_back()
    expect(first).to_contain_text("repeat_interleave")


@pytest.mark.parametrize("query", ["tensorflow", "tf.nn.top_k"])
def test_tensorflow_is_said_not_to_be_covered(page, site, query):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site}/book/glossary.html")
    page.keyboard.press("Control+k")
    page.keyboard.type(f"{query}\n")
    expect(page.locator(".context").first).to_contain_text(re.compile("TensorFlow.* not covered"))


@pytest.mark.parametrize("query", ["<img src=x> zzz", "([*\\", "形状", "z" * 500])
def test_an_odd_query_finds_nothing_and_says_so(page, site, query):
    page.goto(f"{site}/search.html?{urlencode({'q': query})}")
    expect(page.get_by_role("searchbox")).to_have_value(query)
    expect(page.get_by_role("status")).to_contain_text("Nothing in the book")


# What is typed, the operator that the table puts first, and the page that the search does.
IN_BOTH = [
    ("paddle.index_add", "scatter_nd_add", "notebooks/gather_nd"),
    ("tf.gather_nd", "gather_nd", "notebooks/gather_nd"),
    ("nn.PixelShuffle", "pixel_shuffle", "notebooks/pixel_shuffle"),
    ("numpy repeat", "repeat_interleave", "notebooks/repeat_interleave"),
    ("y = torch.gather(x, 1, idx)", "take_along_axis", "notebooks/take_along_axis"),
    ("x.scatter_(1, i, v)", "put_along_axis", "notebooks/put_along_axis"),
    ("x.at[i].add(v)", "scatter_nd_add", "notebooks/gather_nd"),
    ("x = x.at[rows[0], 1].set(v)", "scatter", "notebooks/scatter"),
    ("k = k.repeat(2, 1)", "tile", "notebooks/tile"),
    ("k.repeat(2, axis=0)", "repeat_interleave", "notebooks/repeat_interleave"),
    ("autograd.Function", None, "book/gradient-checker"),
    ("gradcheck", None, "book/gradient-checker"),
]


def test_the_search_and_the_table_find_the_same(page, site):
    found = pages_found(page, site, [typed for typed, _, _ in IN_BOTH])
    page.goto(f"{site}/book/translation.html")
    for typed, operator, address in IN_BOTH:
        assert found[typed][:1] == [address], typed
        page.get_by_label("Find by any name").fill(typed)
        if operator:
            first = page.locator(".translation tbody:visible").first
            assert first.get_attribute("id") == f"op-{operator}", typed
        else:
            link = page.locator(".elsewhere a").evaluate("link => link.href")
            assert link == f"{site}/{address}.html"
