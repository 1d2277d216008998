"""Films the README's picture in Chromium: `make readme-picture`."""

import io
import shutil
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import opatlas as oa
from opatlas.markup import page

FILM = Path(__file__).parents[1] / "tile.gif"
FRAMES_A_BEAT, BEATS = 16, 4
SEEK = "(slider, time) => { slider.value = time; slider.oninput(); }"


def film(tab, picture):
    """Each frame, and for how many milliseconds it shows."""
    tab.set_content(page(picture.summary, picture._repr_html_()))
    tab.locator(".controls").evaluate("controls => controls.style.visibility = 'hidden'")
    for frame in range(FRAMES_A_BEAT * BEATS + 1):
        tab.locator("input").evaluate(SEEK, frame / FRAMES_A_BEAT)
        image = Image.open(io.BytesIO(tab.screenshot())).convert("RGB")
        yield image, 2000 if frame == FRAMES_A_BEAT * BEATS else 70


def main():
    pictures = [show(oa.tile, np.zeros((2, 3)), [2, 2]) for show in (oa.show, oa.show_grad)]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 720, "height": 350})
        images, times = zip(*(frame for picture in pictures for frame in film(tab, picture)))
    # One palette for all, so that only changes are stored. These two frames have every colour.
    palette = Image.fromarray(np.vstack([images[FRAMES_A_BEAT + 8], images[-1]])).quantize(128)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    first.save(FILM, save_all=True, append_images=rest, duration=times, loop=0)


if __name__ == "__main__":
    main()
