"""The pages that list things must list them all."""

import re
import runpy
from pathlib import Path

import opatlas as oa
from opatlas.checks.kernel.cases import checkable

ROOT = Path(__file__).parents[2]


def test_the_gallery_leads_from_every_operator_to_a_chapter_that_uses_it():
    page = runpy.run_path(ROOT / "book" / "gallery.py")["gallery"]()
    cards = re.findall(r'<a href="../(notebooks/\w+).html"><svg.*?<rect.*?</svg>(\w+)</a>', page)
    assert sorted(name for _, name in cards) == sorted(checkable())
    for chapter, name in cards:
        text = (ROOT / f"{chapter}.ipynb").read_text(encoding="utf-8")
        assert re.search(rf"oa\.{name}\b|`{name}`", text), name


def test_every_exported_name_is_in_the_api_reference():
    page = (ROOT / "book" / "api.md").read_text(encoding="utf-8")
    listed = set(re.findall(r"auto\w+:: (?:opatlas\.static\.)?(\w+)", page))
    assert {*oa.__all__, *oa.static.__all__} - listed == {"static"}
