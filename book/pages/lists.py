"""The lists that are written from the operators' declarations. `make lists` runs this."""

import re
from functools import partial
from pathlib import Path

from opatlas import exported
from opatlas.cases import CASES
from opatlas.frameworks.spellings import NAMES
from pages.examples import chapter_of

# For each part of the book: its page in book/api, its title, and its files of cases in order.
PARTS = {
    "shapes": ("Shapes and copies", "tile reshape transpose expand pixel_shuffle"),
    "cutting": ("Cutting, joining and turning", "joining borders reorder diagonals unfold"),
    "picking": ("Picking and placing", "gather along_axis scatter where"),
    "making": ("Making tensors", "making"),
    "ids": ("Ids and tables", "ids"),
    "arithmetic": ("Arithmetic", "arithmetic"),
}
ROOT = Path(__file__).parents[2]
COLUMNS = {"NumPy, JAX": ("np", "jax"), "PyTorch": ("torch", "F"), "ONNX": ("op",)}


def by_part():
    """The operators in each part of the book, in the order of their cases."""
    homes = {name: type(table).__module__.rpartition(".")[2] for name, table in CASES.items()}
    return {
        title: [name for file in files.split() for name, home in homes.items() if home == file]
        for title, files in PARTS.values()
    }


def link(name):
    """From a page of book/ to the operator's chapter. Arithmetic has only the reference."""
    chapter = f"notebooks/{chapter_of('slice' if name == 'x[key]' else name)}.ipynb"
    return f"../{chapter}" if (ROOT / chapter).exists() else "api.md"


def names_page(text):
    def cell(name, prefixes):
        others = [other for other in NAMES[name].split() if other.partition(".")[0] in prefixes]
        return ", ".join(f"`{re.sub(r'^(np|torch|op)[.]', '', other)}`" for other in others) or "–"

    rows = [["opatlas", *COLUMNS], ["---"] * 4] + [
        [f"[`{name}`]({link(name)})", *[cell(name, prefixes) for prefixes in COLUMNS.values()]]
        for name in sorted(NAMES)
    ]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(^\|.*\n)+", table, text, count=1, flags=re.M)


def api_page(title, text):
    """The reference to one part's operators. The other pages of book/api are written by hand."""
    entries = "".join(f".. autofunction:: {name}\n" for name in by_part()[title])
    body = f"```{{eval-rst}}\n.. currentmodule:: opatlas\n\n{entries}```\n"
    return f"% `make lists` writes this file.\n\n# {title}\n\n{body}"


def contents(text):
    """In _toc.yml, the operators' pages stand between these two."""
    lines = "".join(f"          - file: book/api/{page}\n" for page in PARTS)
    return re.sub(
        r"(?<=book/api/tensors\n).*(?=^ +- file: book/api/bits)", lines, text, flags=re.M | re.S
    )


def type_stub(text):
    found = sorted((getattr(exported, name).__module__, name) for name in exported.__all__)
    lines = [f"from {module} import {name} as {name}\n" for module, name in found]
    return f"# `make lists` writes this file.\n{''.join(lines)}"


WRITERS = {
    "book/names.md": names_page,
    **{f"book/api/{page}.md": partial(api_page, title) for page, (title, _) in PARTS.items()},
    "_toc.yml": contents,
    "src/opatlas/exported.pyi": type_stub,
}

if __name__ == "__main__":
    for name, rewrite in WRITERS.items():
        path = ROOT / name
        path.touch()
        path.write_text(rewrite(path.read_text(encoding="utf-8")), encoding="utf-8")
