"""A line that says how far a long check has come, in a terminal or a notebook."""

import os
import sys
import time

from opatlas.calls import undo
from opatlas.values.messages import counted

QUIET, EVERY = 5.0, 0.5  # seconds before the first line, and between lines
WIDTH = 79


class Progress:
    """Make it within `undo.undoing`, which wipes the line. OPATLAS_PROGRESS=0 turns it off."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._due, self._count, self._is_shown = self._start + QUIET, 0, False
        undo.later(self._wipe)

    def step(self, noun: str) -> None:
        self._count += 1
        if (now := time.monotonic()) < self._due:
            return
        self._due = now + EVERY
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        if is_watched and os.environ.get("OPATLAS_PROGRESS") != "0":
            self._is_shown = True
            self._write(
                f"Still checking: {counted(self._count, noun)} in {now - self._start:.0f} s"
            )

    def _wipe(self) -> None:
        if self._is_shown:
            self._write("")

    def _write(self, words: str) -> None:
        print(f"\r{words:<{WIDTH}}\r", end="", file=sys.stderr, flush=True)
