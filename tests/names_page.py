"""The table of book/names.md, made from opatlas.frameworks.names. `make record` writes it."""

import re
from pathlib import Path

from opatlas.frameworks.names import NAMES

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "book" / "names.md"
SHARED_CHAPTERS = {
    **dict.fromkeys(["ones", "zeros", "zeros_like"], "ones_like"),
    **{"full_like": "full", "merge_ids": "split_ids", "x[key]": "slice"},
    **{"stack": "concat", "split": "concat", "triu": "tril", "diag": "tril"},
}
COLUMNS = {"NumPy, JAX": ("np", "jax"), "PyTorch": ("torch", "F"), "ONNX": ("op",)}


def link(name):
    """From a page of book/ to the operator's chapter. Arithmetic has only the reference."""
    chapter = f"notebooks/{SHARED_CHAPTERS.get(name, name)}.ipynb"
    return f"../{chapter}" if (ROOT / chapter).exists() else "api.md"


def cell(name, prefixes):
    others = [other for other in NAMES[name].split() if other.partition(".")[0] in prefixes]
    return ", ".join(f"`{re.sub(r'^(np|torch|op)[.]', '', other)}`" for other in others) or "–"


def up_to_date():
    """The page, with its table made afresh."""
    rows = [["opatlas", *COLUMNS], ["---"] * 4] + [
        [f"[`{name}`]({link(name)})", *[cell(name, prefixes) for prefixes in COLUMNS.values()]]
        for name in sorted(NAMES)
    ]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(^\|.*\n)+", table, PAGE.read_text(encoding="utf-8"), count=1, flags=re.M)
