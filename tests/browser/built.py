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
SERIOUS_VIOLATIONS = """async () => {
    const {violations} = await axe.run('article', {resultTypes: ['violations']});
    return violations.filter(v => ['serious', 'critical'].includes(v.impact))
        .map(v => [v.id, v.nodes[0].html.slice(0, 200), v.nodes[0].failureSummary]);
}"""
