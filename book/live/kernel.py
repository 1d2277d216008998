"""Runs a page's cells in the browser's Python, and shows their results as a notebook would."""

import ast
import builtins
import dis
import io
import json
import linecache
import pprint
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from opatlas.explorer import Explorer

Send = Callable[[dict[str, Any]], None]
Views = Callable[[str, str], Iterator[Any]]  # runs code under a filename, and yields what to show

ABSENT_PACKAGES = {"matplotlib": "Matplotlib", "ml_dtypes": "bfloat16"}
MAX_PRINTED = 50_000  # characters from one cell, so that an endless loop cannot flood the page
MAX_OUTPUTS = 200
MAX_DOWNLOADS = 10


class Kernel:
    """Each public method is a request that the page can make."""

    def __init__(self, send_json: Callable[[str], None]) -> None:
        self._send = lambda output: send_json(json.dumps(output))
        self._runs = 0
        self._explorers: list[Explorer] = []
        self._forget()

    def answer(self, request: str) -> str:
        method, *arguments = json.loads(request)
        return json.dumps(getattr(self, method)(*arguments))

    def run(self, source: str, filename: str, is_published: bool = False) -> dict[str, Any]:
        return self._run(source, filename, self._run_as_a_cell, is_published)

    def draw(self, source: str, filename: str, library: str) -> dict[str, Any]:
        """Run the playground's code from a clean start, and draw it."""
        from live import libraries, playground, reading, script

        def run_and_draw(source: str, filename: str) -> Iterator[Any]:
            self._names.update(libraries.given_names(library))
            lines, value = script.Script(reading.parse(source, filename), library), None
            try:
                for line in lines.lines:
                    lines.note(self._names)
                    value = self._execute(line, filename)
            except Exception as error:
                if advice := playground.advice(error, library):
                    error.add_note(advice)
                raise
            lines.note(self._names)
            if lines.lines and not self._need and not _is_silenced(source):
                self._outputs.is_saving = False  # drawing runs the code again
                yield from playground.views(lines, value, self._names)

        self._forget()
        return self._run(source, filename, run_and_draw, False)

    def explore(self, number: int, typed: dict[str, str]) -> str:
        return self._explorers[number]._draw_typed(typed)

    def _forget(self) -> None:
        sys.modules["__main__"] = main = types.ModuleType("__main__")
        self._names = vars(main)
        self._lost: dict[str, str] = {}  # what each name lacks, if it could not be given a value
        self._lost_imports: set[str] = set()
        self._published: set[str] = set()  # the runs of code that the reader has not changed

    def _run(self, source: str, filename: str, views: Views, is_published: bool) -> dict[str, Any]:
        self._outputs = outputs = Outputs(self._send, self._explorers)
        builtins.display = outputs.display
        builtins.input = _no_input
        # An old function keeps its old lines, so each run has a name of its own.
        self._runs += 1
        filename = f"{filename}, run {self._runs}"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        if is_published:
            self._published.add(filename)
        self._need: str | None = None
        with (
            redirect_stdout(outputs.stdout),
            redirect_stderr(outputs.stderr),
            _downloading(outputs),
        ):
            try:
                for view in views(source, filename):
                    outputs.display(view)
            except BaseException as error:
                outputs.error(error)
                return {"raised": True, "needs": self._need}
            finally:
                outputs.flush()
        return {"raised": False, "needs": self._need}

    def _run_as_a_cell(self, source: str, filename: str) -> Iterator[Any]:
        value = None
        for statement in ast.parse(source, filename).body:
            value = self._execute(statement, filename)
        if value is not None and not self._need and not _is_silenced(source):
            yield value

    def _execute(self, statement: ast.stmt, filename: str) -> Any:
        """One statement at a time, so that a plot does not cost its cell the other results."""
        if isinstance(statement, ast.Expr):
            code = compile(ast.Expression(statement.value), filename, "eval")
        else:
            code = compile(ast.Module([statement], []), filename, "exec")
        with self._noting_needs() as needs:
            try:
                value = eval(code, self._names)
            except Exception:
                if not needs:
                    raise
        if not needs:
            return value
        self._need = self._need or needs[0]
        for step in dis.get_instructions(code):
            if step.opname == "STORE_NAME":
                self._names.pop(step.argval, None)
                self._lost[step.argval] = needs[0]
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    self._lost_imports.add(step.argval)
        return None

    def _is_for_lack_of_a_package(self, error: NameError, code: types.CodeType) -> bool:
        """In the reader's own code, a name that a plot would have made is more likely a slip."""
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        filename = (frames[-1].f_code if frames else code).co_filename
        is_meant = self._need or filename in self._published or error.name in self._lost_imports
        return error.name in self._lost and bool(is_meant)

    @contextmanager
    def _noting_needs(self) -> Iterator[list[str]]:
        """It sees caught errors too, or a check would blame a right answer for the browser."""
        needs: list[str] = []

        def note(code: types.CodeType, offset: int, error: BaseException) -> None:
            cause = error.__cause__ or error
            if isinstance(cause, ModuleNotFoundError) and cause.name in ABSENT_PACKAGES:
                needs.append(ABSENT_PACKAGES[cause.name])
            elif type(error) is NameError and self._is_for_lack_of_a_package(error, code):
                needs.append(self._lost[error.name])

        monitoring, tool = sys.monitoring, sys.monitoring.DEBUGGER_ID
        monitoring.use_tool_id(tool, "live cells")
        monitoring.register_callback(tool, monitoring.events.RAISE, note)
        monitoring.set_events(tool, monitoring.events.RAISE)
        try:
            yield needs
        finally:
            monitoring.free_tool_id(tool)


@contextmanager
def _downloading(outputs: "Outputs") -> Iterator[None]:
    """The reader cannot see Python's disk, so saving a picture downloads it."""
    from opatlas.pictures.picture import Picture

    plain_save = Picture.save

    def save(picture: Picture, path: Any) -> None:
        plain_save(picture, path)
        outputs.download(Path(path))

    Picture.save = save
    try:
        yield
    finally:
        Picture.save = plain_save


def _is_silenced(source: str) -> bool:
    return source.rstrip().endswith(";")


def _no_input(prompt: str = "") -> str:
    raise OSError("input() does not work on this page; write the value into the cell")


class Outputs:
    """What one run of a cell sends to the page, in order."""

    def __init__(self, send: Send, explorers: list[Explorer]) -> None:
        self._send, self._explorers = send, explorers
        self._displayed = self._saved = 0
        self.is_saving = True
        self.stdout, self.stderr = Stream(send, "stdout"), Stream(send, "stderr")

    def flush(self) -> None:
        self.stdout.flush()
        self.stderr.flush()

    def display(self, *values: Any) -> None:
        self.flush()
        for value in values:
            self._displayed += 1
            if self._displayed <= MAX_OUTPUTS:
                self._send(self._describe(value))
            elif self._displayed == MAX_OUTPUTS + 1:
                self._send({"kind": "stderr", "text": "… no more is displayed.\n"})

    def download(self, path: Path) -> None:
        self.flush()
        self._saved += self.is_saving
        if self.is_saving and self._saved <= MAX_DOWNLOADS:
            self._send({"kind": "file", "name": path.name, "text": path.read_text("utf-8")})

    def error(self, error: BaseException) -> None:
        self.flush()
        if isinstance(error, ModuleNotFoundError):  # Pyodide's own note offers a download
            error.__notes__ = ["This page has NumPy, einops, opatlas and the standard library."]
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = [frame for frame in report.stack if ", run " in frame.filename]
        text = "".join(report.format(chain=False))
        self._send({"kind": "error", "text": _shortened(text)})

    def _describe(self, value: Any) -> dict[str, Any]:
        if isinstance(value, Explorer):
            self._explorers.append(value)
            return {
                "kind": "explorer",
                "html": value._repr_mimebundle_()["text/html"],
                "number": len(self._explorers) - 1,
                "settings": [{k: repr(v) for k, v in s.items()} for s in value._settings],
            }
        if hasattr(type(value), "_repr_html_") and (html := value._repr_html_()):
            return {"kind": "html", "html": html}
        is_container = type(value) in (list, tuple, dict, set)
        text = pprint.pformat(value, width=79, sort_dicts=False) if is_container else repr(value)
        return {"kind": "result", "text": _shortened(text)}


def _shortened(text: str) -> str:
    half = MAX_PRINTED // 2
    return text if len(text) <= MAX_PRINTED else f"{text[:half]}\n…\n{text[-half:]}"


class Stream(io.TextIOBase):
    """Printed text goes to the page a line at a time, while the cell is still running."""

    encoding = "utf-8"

    def __init__(self, send: Send, kind: str) -> None:
        self._send, self._kind = send, kind
        self._waiting, self._room = "", MAX_PRINTED

    def write(self, text: str) -> int:
        if self._room >= 0:
            self._waiting += text[: self._room]
            self._room -= len(text)
            self._waiting += "\n… no more is printed.\n" * (self._room < 0)
            if "\n" in text or self._room < 0:
                self.flush()
        return len(text)

    def flush(self) -> None:
        if self._waiting:
            self._send({"kind": self._kind, "text": self._waiting})
            self._waiting = ""
