"""A chapter in a real JupyterLab, which has never seen it before."""

import json
import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.fixture
def lab(tmp_path):
    chapter = nbformat.read(NOTEBOOKS / "tile.ipynb", as_version=4)
    chapter.cells.append(nbformat.v4.new_code_cell("print('reached', 'the end')"))
    nbformat.write(chapter, tmp_path / "tile.ipynb")
    settings = tmp_path / "settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    # Otherwise only the cells on the screen are in the page.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name.rpartition("_")[2].lower())
        for name in ("_CONFIG", "_DATA", "_RUNTIME", "LAB_SETTINGS", "LAB_WORKSPACES")
    }
    options = [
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
            yield f"http://127.0.0.1:{info['port']}/lab/tree/tile.ipynb?token={info['token']}"
        finally:
            server.terminate()


def test_stills_when_opened_and_live_after_run_all(new_page, lab):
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
    picture.locator(".t").nth(1).hover()
    expect(picture.locator(".says > :visible")).to_contain_text("x[0, 1] goes to out[0, 1]")

    view = page.locator(".widget-html-content")
    repeats.fill("[3, 2]")
    repeats.press("Enter")
    expect(view.locator(".opatlas")).to_contain_text(["out(6, 4)", "g(6, 4)"], timeout=60_000)
    repeats.fill("[2.5]")
    repeats.press("Enter")
    expect(view).to_contain_text("tile: repeat_times must hold integers", timeout=60_000)
    # The unanswered exercises did not stop the run.
    expect(outputs.last).to_contain_text("reached the end", timeout=60_000)
