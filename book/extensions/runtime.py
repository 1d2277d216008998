"""Fetches what the live cells are made of, at the versions and hashes that book/live pins."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from sphinx.errors import ExtensionError

SOURCES = Path(__file__).parents[1] / "live"
CACHE = Path(__file__).parents[2] / ".live_cache"
PINS = ["package.json", "package-lock.json", "requirements.txt"]
BROWSER_PYTHON = ["--python-version=3.14", "--platform=pyemscripten_2026_0_wasm32"]


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> None:
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    if done.returncode:
        words = " ".join(map(str, command[:4]))
        raise ExtensionError(f"live cells: {words} failed:\n{done.stderr[-2000:]}")


def fetch(npm: str, sources: Path = SOURCES, cache: Path = CACHE) -> Path:
    """The folder that has the packages. It is filled again if it, or a pin, has changed."""
    packages, seal = cache / "packages", cache / "sha256"
    pins = [sources / name for name in PINS]
    if seal.exists() and seal.read_text() == digest([*pins, *files_in(packages)]):
        return packages

    shutil.rmtree(cache, ignore_errors=True)
    packages.mkdir(parents=True)
    for pin in pins:
        shutil.copy(pin, packages)
    run(npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=packages)
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    run(*download, *BROWSER_PYTHON, "--require-hashes", "-r", "requirements.txt", cwd=packages)
    seal.write_text(digest([*pins, *files_in(packages)]))
    return packages


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def digest(paths: list[Path]) -> str:
    whole = hashlib.sha256()
    for path in paths:
        whole.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return whole.hexdigest()
