"""Lets a reader get the package from the site alone: its wheel, and the ways that lead to it."""

import contextlib
import os
from pathlib import Path
from typing import Any

import nbformat
from hatchling.build import build_wheel
from sphinx.application import Sphinx
from sphinx.config import Config

import opatlas

ROOT = Path(__file__).parents[2]
WHEEL = f"opatlas-{opatlas.__version__}-py3-none-any.whl"
# Only the reader's browser knows the site's address, and download.js puts it in place of this.
REQUIREMENT = f"./{WHEEL}[notebook]"
GUARD = f'''\
# This chapter needs opatlas, which is not on PyPI. Its wheel is on the book's site.
import importlib.util

if importlib.util.find_spec("opatlas") is None:
    raise ModuleNotFoundError(
        "opatlas is not installed. Run this in a cell, then run the chapter again:\\n"
        '%pip install "{REQUIREMENT}"\\n'
        "The wheel is on the book's site: see its page 'Installing and publishing'."
    )'''


def repository(config: Config) -> str:
    """The address in _config.yml, or else the one that GitHub Actions gives, or else nothing."""
    on_github = [os.environ.get(name) for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY")]
    configured = config.html_theme_options.get("repository_url")
    return configured or ("/".join(on_github) if all(on_github) else "")


def with_guard(chapter: Path) -> str:
    """The chapter, with a first cell that says how to get the package if it is missing."""
    notebook = nbformat.read(chapter, as_version=nbformat.NO_CONVERT)
    guard = nbformat.v4.new_code_cell(GUARD, id="needs-opatlas")
    guard.metadata["jupyter"] = {"source_hidden": True}
    notebook.cells.insert(0, guard)
    return nbformat.writes(notebook)


def _configure(app: Sphinx, config: Config) -> None:
    address = repository(config)
    config.myst_substitutions = config.myst_substitutions | {
        "wheel": f'<a class="wheel" href="../{WHEEL}" download>{WHEEL}</a>',
        "install": f'```sh\npip install "{REQUIREMENT}"\n```',
        "repository": f"[the repository]({address})" if address else "the repository",
    }
    config.html_context = config.html_context | {"repository": address}


def _build_wheel(app: Sphinx) -> None:
    if app.builder.format == "html":
        with contextlib.chdir(ROOT):
            build_wheel(str(app.outdir))


def _guard_downloads(app: Sphinx, error: Exception | None) -> None:
    for copy in Path(app.outdir, "_sources", "notebooks").glob("*.ipynb"):
        if (chapter := ROOT / "notebooks" / copy.name).exists():
            copy.write_text(with_guard(chapter), encoding="utf-8")


def setup(app: Sphinx) -> dict[str, Any]:
    app.connect("config-inited", _configure)
    app.connect("builder-inited", _build_wheel)
    app.connect("build-finished", _guard_downloads)
    return {"parallel_read_safe": True}
