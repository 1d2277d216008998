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
from typing import Any

from opatlas.explorer import Explorer

Send = Callable[[dict[str, Any]], None]

ABSENT_PACKAGES = {"matplotlib": "Matplotlib", "ml_dtypes": "bfloat16"}
MAX_PRINTED = 50_000  # characters from one cell, so that an endless loop cannot flood the page
MAX_OUTPUTS = 200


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

    def run(self, source: str, filename: str) -> dict[str, Any]:
        return self._run(source, filename, lambda value, expression: [value])

    def draw(self, source: str, filename: str) -> dict[str, Any]:
        """Run the playground's code from a clean start, and draw its last line."""
        import playground

        self._forget()
        self._names.update(playground.given_names())
        return self._run(source, filename, lambda *last: playground.views(*last, self._names))

    def explore(self, number: int, typed: dict[str, str]) -> str:
        return self._explorers[number]._draw_typed(typed)

    def _forget(self) -> None:
        sys.modules["__main__"] = main = types.ModuleType("__main__")
        self._names = vars(main)
        self._lost: dict[str, str] = {}  # what each name lacks, if it could not be given a value

    def _run(self, source: str, filename: str, views: Callable[..., Any]) -> dict[str, Any]:
        outputs = Outputs(self._send, self._explorers)
        builtins.display = outputs.display
        builtins.input = _no_input
        # An old function keeps its old lines, so each run has a name of its own.
        self._runs += 1
        filename = f"{filename}, run {self._runs}"
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        needs = None
        with redirect_stdout(outputs.stdout), redirect_stderr(outputs.stderr):
            try:
                statements = ast.parse(source, filename).body
                for statement in statements:
                    value, lacking = self._execute(statement, filename)
                    needs = needs or lacking
                if statements and not needs and value is not None and not _is_silenced(source):
                    for view in views(value, statement.value):
                        outputs.display(view)
            except BaseException as error:
                outputs.error(error)
                return {"raised": True, "needs": needs}
            finally:
                outputs.flush()
        return {"raised": False, "needs": needs}

    def _execute(self, statement: ast.stmt, filename: str) -> tuple[Any, str | None]:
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
            return value, None
        for step in dis.get_instructions(code):
            if step.opname == "STORE_NAME":
                self._names.pop(step.argval, None)
                self._lost[step.argval] = needs[0]
        return None, needs[0]

    @contextmanager
    def _noting_needs(self) -> Iterator[list[str]]:
        """It sees caught errors too, or a check would blame a right answer for the browser."""
        needs: list[str] = []

        def note(code: types.CodeType, offset: int, error: BaseException) -> None:
            cause = error.__cause__ or error
            if isinstance(cause, ModuleNotFoundError) and cause.name in ABSENT_PACKAGES:
                needs.append(ABSENT_PACKAGES[cause.name])
            elif type(error) is NameError and error.name in self._lost:
                needs.append(self._lost[error.name])

        monitoring, tool = sys.monitoring, sys.monitoring.DEBUGGER_ID
        monitoring.use_tool_id(tool, "live cells")
        monitoring.register_callback(tool, monitoring.events.RAISE, note)
        monitoring.set_events(tool, monitoring.events.RAISE)
        try:
            yield needs
        finally:
            monitoring.free_tool_id(tool)


def _is_silenced(source: str) -> bool:
    return source.rstrip().endswith(";")


def _no_input(prompt: str = "") -> str:
    raise OSError("input() does not work on this page; write the value into the cell")


class Outputs:
    """What one run of a cell sends to the page, in order."""

    def __init__(self, send: Send, explorers: list[Explorer]) -> None:
        self._send, self._explorers = send, explorers
        self._displayed = 0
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

    def error(self, error: BaseException) -> None:
        self.flush()
        if isinstance(error, ModuleNotFoundError):  # Pyodide's own note offers a download
            error.__notes__ = ["This page has NumPy, opatlas and the standard library."]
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
