"""The scripts of book/recipes.md, to be run as they are written."""

import re
import runpy
from pathlib import Path

PAGE = (Path(__file__).parents[1] / "book" / "recipes.md").read_text(encoding="utf-8")
SCRIPTS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def run(word, folder, without=""):
    """Run the one script that has this word, from a file, since Triton reads a kernel's source."""
    [script] = [script for script in SCRIPTS if word in script]
    assert without in script
    path = folder / "recipe.py"
    path.write_text(script.replace(without, ""), encoding="utf-8")
    runpy.run_path(str(path))
