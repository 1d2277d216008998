"""Puts book/live on the site: "Edit and run" in each chapter, and the playground."""

import gzip
import json
import os
import shutil
import zipfile
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from extensions import package, runtime

FOLDER = "_static/live"
MODULES = "playground.zip"
SCRIPTS = ["start.js", "chapter.js", "playground.js", "worker.js"]
# The modules are renamed, since not every host knows that .mjs is JavaScript.
PYODIDE_SCRIPTS = {"pyodide.mjs": "pyodide.js", "pyodide.asm.mjs": "pyodide.asm.js"}
PYODIDE_DATA = ["pyodide.asm.wasm", "python_stdlib.zip", "pyodide-lock.json"]


def publish(site: Path, npm: str) -> None:
    packages, folder = runtime.fetch(npm), site / FOLDER
    modules, pyodide = packages / "node_modules", packages / "node_modules" / "pyodide"
    folder.mkdir(parents=True)
    for name, new_name in PYODIDE_SCRIPTS.items():
        shutil.copy(pyodide / name, folder / new_name)
    wheels = sorted(packages.glob("*.whl"))
    for path in [*(pyodide / name for name in PYODIDE_DATA), *wheels]:
        shutil.copy(path, folder)
    _zip_modules(folder / MODULES)
    archives = [*(path.name for path in wheels), MODULES]
    (folder / "licences.txt").write_text(_licences(modules), encoding="utf-8")

    wheel = site / package.WHEEL
    data = [*(folder / name for name in [*PYODIDE_DATA, *archives]), wheel]
    sources = [path for path in runtime.files_in(runtime.SOURCES) if path.suffix != ".pyc"]
    version = runtime.digest([wheel, *sources])[:10]  # so that no browser mixes two builds
    downloads = [*data, *(folder / name for name in PYODIDE_SCRIPTS.values())]
    compressed = sum(len(gzip.compress(path.read_bytes(), 1)) for path in downloads)
    constants = {
        "VERSION": version,
        "WHEELS": [
            *(path.name for path in wheels),
            f"../../{wheel.name}?v={version}",
            f"{MODULES}?v={version}",
        ],
        "DOWNLOAD_BYTES": sum(path.stat().st_size for path in data),
        "DOWNLOAD_MB": round(compressed / 1e6),
    }
    _bundle(modules, folder, constants)


def _zip_modules(target: Path) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(runtime.SOURCES.rglob("*.py")):
            archive.write(path, path.relative_to(runtime.SOURCES.parent))


def _bundle(modules: Path, folder: Path, constants: dict[str, Any]) -> None:
    options = ["--bundle", "--minify", "--format=esm", "--loader:.py=text", f"--outdir={folder}"]
    options += [f"--define:{name}={json.dumps(value)}" for name, value in constants.items()]
    esbuild = ["node", modules / "esbuild" / "bin" / "esbuild"]
    environment = os.environ | {"NODE_PATH": str(modules)}
    runtime.run(*esbuild, *SCRIPTS, "live.css", *options, cwd=runtime.SOURCES, env=environment)


def _licences(modules: Path) -> str:
    """The bundles lose the notices of what is in them. Each wheel holds its own."""
    notices = ["Pyodide is under the MPL 2.0. Its source: https://github.com/pyodide/pyodide"]
    for path in sorted([*modules.glob("*/LICENSE"), *modules.glob("@*/*/LICENSE")]):
        name = path.parent.relative_to(modules).as_posix()
        notices.append(f"== {name} ==\n\n{path.read_text(encoding='utf-8')}")
    return "\n\n".join(notices)


def _publish_if_possible(app: Sphinx) -> None:
    shutil.rmtree(app.outdir / FOLDER, ignore_errors=True)
    if app.builder.format != "html":
        return
    if npm := shutil.which("npm"):
        publish(Path(app.outdir), npm)
    else:  # printed, since a warning would stop the build and --quiet hides the rest
        print("npm was not found, so the book is built without live cells.")


def _add_to_page(app: Sphinx, name: str, *_: Any) -> None:
    script = "start.js" if name.startswith("notebooks/") else "playground.js"
    has_cells = name.startswith("notebooks/") or name == "book/playground"
    if has_cells and (app.outdir / FOLDER).exists():
        app.add_js_file(f"live/{script}", type="module")
        app.add_css_file("live/live.css")


def setup(app: Sphinx) -> dict[str, Any]:
    app.setup_extension("extensions.package")
    app.connect("builder-inited", _publish_if_possible, priority=600)  # after the wheel
    app.connect("html-page-context", _add_to_page)
    return {"parallel_read_safe": True}
