"""The pages that list things must list them all."""

import re
from pathlib import Path

import pytest

import opatlas as oa
from opatlas.checks.kernel.reading import checkable
from pages import lists
from pages.gallery import gallery

ROOT = Path(__file__).parents[2]


def test_the_gallery_leads_from_every_operator_to_a_chapter_that_uses_it():
    page = gallery().data
    found = re.findall(r'href="../(notebooks/\w+).html"><svg.*?<rect.*?</svg>(.*?)</small>', page)
    cards = [
        (chapter, name)
        for chapter, names in found
        for name in re.findall(r"\w+", names.replace("<small>", ""))
    ]
    assert sorted(name for _, name in cards) == sorted(checkable())
    for chapter, name in cards:
        text = (ROOT / f"{chapter}.ipynb").read_text(encoding="utf-8")
        assert re.search(rf"oa\.{name}\b|`{name}`", text), f"{chapter} must mention {name}"


def test_every_exported_name_is_in_the_api_reference():
    page = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("book/api/*.md"))
    listed = set(re.findall(r"auto\w+:: (?:opatlas\.static\.)?(\w+)", page))
    assert {*oa.__all__, *oa.static.__all__} - listed == {"static"}


@pytest.mark.parametrize("name", lists.WRITERS)
def test_a_list_is_what_the_declarations_give(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    assert lists.WRITERS[name](text) == text, "run `make lists`"


def test_the_names_page_leads_to_the_chapters():
    assert [name for name in [*checkable(), "x[key]"] if lists.link(name) == "api.md"] == []


@pytest.mark.parametrize("page", sorted(ROOT.glob("book/*.md")), ids=lambda page: page.stem)
def test_a_page_hides_no_more_than_a_call(page):
    """Anything longer belongs in book/pages, where it is linted."""
    cells = re.findall(r"^```{code-cell}.*?^```", page.read_text(encoding="utf-8"), re.M | re.S)
    for cell in filter(re.compile("remove-(input|cell)").search, cells):
        code = re.split(r"\n---\n|:tags:.*\n", cell.removesuffix("```"))[-1]
        assert len([line for line in code.splitlines() if line and "import" not in line]) <= 1, cell
