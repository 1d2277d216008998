"""A chapter in a real JupyterLab, which has never seen it before."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from browser.built import ROOT

CHAPTER = "notebooks/tile.ipynb"


@pytest.fixture
def lab(tmp_path):
    """It serves a copy of one chapter, and of the pages that it links to, as `make lab` does."""
    chapter = nbformat.read(ROOT / CHAPTER, as_version=4)
    chapter.cells.append(nbformat.v4.new_markdown_cell("See [the limits](../book/limits.md)."))
    chapter.cells.append(nbformat.v4.new_code_cell("print('reached', 'the end')"))
    (tmp_path / CHAPTER).parent.mkdir()
    nbformat.write(chapter, tmp_path / CHAPTER)
    shutil.copytree(ROOT / "book", tmp_path / "book")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    settings = tmp_path / "settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    # Otherwise only the cells on the screen are in the page.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name.rpartition("_")[2].lower())
        for name in ("_CONFIG", "_DATA", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    options = [
        *re.search(r"jupyter lab (.*) \$", (ROOT / "Makefile").read_text())[1].split(),
        "--no-browser",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={secrets.token_hex(16)}",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        *["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + 90
            while "is running at" not in (tmp_path / "log").read_text():
                assert server.poll() is None and time.monotonic() < deadline, Path(
                    log.name
                ).read_text()
                time.sleep(0.2)
            [found] = (tmp_path / "runtime").glob("jpserver-*.json")
            info = json.loads(found.read_text())
            yield f"http://127.0.0.1:{info['port']}/lab/tree/{CHAPTER}?token={info['token']}"
        finally:
            server.terminate()


def test_a_chapter_is_opened_run_saved_and_opened_again(new_page, lab, tmp_path):
    page = new_page(height=1000)
    page.goto(lab)
    outputs = page.locator(".jp-OutputArea-output")
    still = outputs.locator("img[alt^='tile(x, [3, 2])']")
    expect(still).to_be_visible(timeout=90_000)
    assert still.evaluate("image => image.naturalWidth") > 400
    assert (
        outputs.filter(has=page.locator("img[alt^='tile(x, [3, 2])']")).inner_text().strip() == ""
    )

    expect(page.get_by_text("| Idle")).to_be_visible(timeout=90_000)
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
    repeats = page.locator(".widget-text").get_by_label("repeats")
    expect(repeats).to_have_value("[1, 3]", timeout=120_000)
    expect(still).to_be_hidden()
    picture = outputs.locator(".opatlas").first
    picture.locator("[data-k]").nth(1).click()
    expect(picture.locator(".caption")).to_contain_text("x[0, 1] goes to out[0, 1]")
    page.keyboard.press("ArrowDown")  # JupyterLab would move to the next cell of the notebook
    expect(picture.locator(".caption")).to_contain_text("x[1, 1] goes to out[1, 1]")
    picture.get_by_role("button", name="Step").click()
    expect(picture.locator(".waiting")).to_have_count(30)
    picture.locator(".save summary").click()
    with page.expect_download() as download:
        picture.get_by_role("button", name="PNG").click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")

    view = page.locator(".widget-html-content")
    repeats.fill("[3, 2]")
    repeats.press("Enter")
    expect(view.locator(".stage")).to_contain_text(["out(6, 4)", "g(6, 4)"], timeout=60_000)
    repeats.fill("[2.5]")
    repeats.press("Enter")
    expect(view).to_contain_text("tile: repeat_times must hold integers", timeout=60_000)
    # The unanswered exercises did not stop the run.
    expect(outputs.last).to_contain_text("reached the end", timeout=60_000)

    with page.expect_response(
        lambda response: response.request.method == "PUT" and "contents" in response.url
    ):
        page.locator("[data-jp-item-name=save]").click()
    assert "widget-view" in (tmp_path / CHAPTER).read_text(encoding="utf-8")
    page.get_by_role("menuitem", name="Kernel", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Shut Down Kernel", exact=True).click()
    expect(page.get_by_text("No Kernel").first).to_be_visible(timeout=60_000)
    page.close()

    page = new_page(height=1000)
    page.goto(lab)
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=90_000)
    explorer = page.locator(".jp-OutputArea:has(.opatlas-explorer)")
    expect(explorer.locator(".stage:visible")).to_contain_text(["out(2, 6)", "g(2, 6)"])
    dead_fields = explorer.get_by_text("model not found")
    expect(dead_fields).to_be_attached(timeout=60_000)
    expect(dead_fields).to_be_hidden()

    page.get_by_role("link", name="the limits").click()
    tabs = page.locator(".lm-DockPanel-tabBar")
    expect(tabs.get_by_text("limits.md")).to_be_visible(timeout=30_000)

    command = [sys.executable, "-m", "pytest", "--nbval", CHAPTER]
    tested = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert tested.returncode == 0, tested.stdout[-2000:]
