"""The built book: its pages, and a server that is as plain as any static host."""

import re
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SITE = ROOT / "_build" / "html"
AXE = Path(sys.prefix) / "node_modules" / "axe-core" / "axe.min.js"
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
CHAPTERS = [name for name in PAGES if name.startswith("notebooks/")]
SUB_PATH = "/a/sub-path"  # GitHub Pages serves a book under its repository's name


class Handler(SimpleHTTPRequestHandler):
    def translate_path(self, path):
        if path == "/axe.js":
            return str(AXE)
        if path.startswith(f"{SUB_PATH}/"):
            self.directory = str(SITE)
            return super().translate_path(path.removeprefix(SUB_PATH))
        return ""

    def log_request(self, code, size=None):
        if code >= 400 and self.path != "/favicon.ico":  # the browser's own guess
            self.server.missing.append(self.path)

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.missing = []
        server.address = f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.handle_error = lambda *args: None  # a browser may hang up at any time
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


# Only the failures are sent back, since the whole result is slow to copy out of the browser.
SERIOUS_VIOLATIONS = """async within => {
    // Tokens of one class look alike, so axe is shown one of each. That halves its time.
    const seen = new Set();
    for (const token of document.querySelectorAll('.line > span, .literal > .pre')) {
        const look = token.closest('div[class*=highlight-], a')?.className + token.className;
        if (seen.has(look)) token.replaceWith(token.textContent);
        else if (token.textContent.trim() && !token.closest('details')) seen.add(look);
    }
    const {violations} = await axe.run(within ?? 'article', {resultTypes: ['violations']});
    return violations.filter(v => ['serious', 'critical'].includes(v.impact))
        .map(v => [v.id, v.nodes[0].html.slice(0, 200), v.nodes[0].failureSummary]);
}"""

# With every fold open: what scrolls sideways, passes the column's edge, or has shrunk too far.
CUT_OFF = """async () => {
    const folds = [...document.querySelectorAll('article details:not([open])')];
    for (const fold of folds) fold.open = true;
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    const edge = document.querySelector('article').getBoundingClientRect().right + 1;
    const isCut = box => box.checkVisibility() && (
        box.matches('div, pre') && box.clientWidth > 1 && box.scrollWidth > box.clientWidth + 1
            && getComputedStyle(box).overflowX !== 'visible'
        || !box.matches('div') && box.getBoundingClientRect().right > edge
        || box.matches('div.math mjx-container') && parseFloat(getComputedStyle(box).fontSize) < 13
    );
    const boxes = 'div, pre, table, img, mjx-container, mjx-math';
    const cut = [...document.querySelectorAll(`article :is(${boxes}):not(.opatlas *)`)]
        .filter(isCut).map(box => box.outerHTML.slice(0, 300));
    if (document.documentElement.scrollWidth > innerWidth) cut.push('the page');
    for (const fold of folds) fold.open = false;
    return cut;
}"""
