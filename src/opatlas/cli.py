"""The `opatlas` command. It exits with 0 on a pass, 1 on a failure and 2 on a usage error."""

import argparse
import contextlib
import functools
import json
import os
import signal
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NoReturn, TextIO

from opatlas import __version__
from opatlas.calls.libraries import LIBRARIES
from opatlas.checks.kernel import OpReport
from opatlas.checks.kernel.attempt import Attempt
from opatlas.checks.kernel.case import Case
from opatlas.checks.kernel.cases import make_cases, matching
from opatlas.checks.kernel.reading import checkable, read_operator, read_rules
from opatlas.checks.kernel.run import run
from opatlas.checks.kernel.worker import Loader, Worker, load_backend, load_kernel
from opatlas.checks.reading import did_you_mean, read_dtypes
from opatlas.core.registry import Entry
from opatlas.frameworks import BACKENDS
from opatlas.markup import page, tag
from opatlas.values.dtypes import FLOAT32

_EXAMPLES = """examples:
  opatlas check tile my_kernels.py:tile --vjp my_kernels.py:tile_grad
  opatlas check eye my_package.kernels:eye --dtypes float32,bfloat16
  opatlas check flip my_kernels.py:flip --library torch --device cuda --gradients
  opatlas check tile eye --backend torch --device cuda"""
_HELP = f"""usage: opatlas check ...   check your kernel, or a framework (see opatlas check --help)
       opatlas list        the operators, and the arguments that a kernel gets
       opatlas --version

{_EXAMPLES}"""
_ANSWERS = {"--version": f"opatlas {__version__}", "--help": _HELP, "-h": _HELP}
_CHECK_OPTIONS: dict[str, dict[str, Any]] = {
    "--vjp": {"metavar": "FUNCTION", "help": "the kernel's backward, named in the same way"},
    "--library": {"metavar": "NAME", "help": f"whose arrays it takes: {', '.join(LIBRARIES)}"},
    "--gradients": {"action": "store_true", "help": "also check it by that library's own backward"},
    "--waive": {"metavar": "RULES", "action": "append", "help": "separated by commas"},
    "--dtypes": {"metavar": "NAMES", "help": "separated by commas (default: all)"},
    "--cases": {"metavar": "PATTERN", "default": "*", "help": "only ids that match; * is anything"},
    "--backend": {"metavar": "NAME", "help": f"check a framework: {', '.join(BACKENDS)}"},
    "--device": {"help": "the library's or the framework's, such as cuda or xpu"},
    "--compiled": {"action": "store_true", "help": "jax.jit, torch.compile or static Paddle"},
    "--timeout": {"metavar": "SECONDS", "type": float, "default": 60, "help": "per case (60)"},
    "--json": {"metavar": "FILE", "type": Path, "help": "also write the report as JSON"},
    "--html": {"metavar": "FILE", "type": Path, "help": "also write the report as a web page"},
}
_REPORT_STARTS = {"--json": b"{", "--html": b"<"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status.

    >>> main(["--version"]) == 0  # doctest: +ELLIPSIS
    opatlas 0...
    True
    """
    command, *rest = (sys.argv[1:] if argv is None else argv) or ["--help"]
    commands = {"check": _check, "list": _list}
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so the worker is ended
    try:
        if command in _ANSWERS:
            _say(_ANSWERS[command])
            return 0
        _require_known("command", command, [*commands, *_ANSWERS])
        return commands[command](rest)
    except ValueError as error:
        _say(f"opatlas: {error}", sys.stderr)
        return 2
    except KeyboardInterrupt:
        _say("\nopatlas: interrupted", sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)


def _require_known(what: str, word: str, known: Collection[str]) -> None:
    if word not in known:
        raise ValueError(f"there is no {what} {word!r}; {did_you_mean(word, known)}")


def _list(argv: list[str]) -> int:
    _Parser(prog="opatlas list", description="List the operators.").parse_args(argv)
    width = max(map(len, checkable())) + 2
    for name, operator in checkable().items():
        # A kernel gets as many arguments as the cases have, which may leave the last options out.
        given = next(iter(operator.cases(FLOAT32)), operator.parameters)
        parameters = ", ".join(operator.parameters[: len(given)])
        vjp = ", vjp(g, ...)" if operator.has_gradient else ""
        _say(f"{name:<{width}}kernel({parameters}){vjp}")
    return 0


def _check(argv: list[str]) -> int:
    options = _read_options(argv)
    dtypes = read_dtypes(options.dtypes, "--dtypes")
    waived = read_rules(",".join(options.waive) if options.waive else [], "--waive")
    if options.backend:
        operators, backward = _backend_operators(options), BACKENDS[options.backend].has_gradients
    else:
        operators, backward = [_kernel_operator(options)], bool(options.vjp) or options.gradients
    plan = {
        op: matching(op, make_cases(op, dtypes, backward), options.cases, backward)
        for op in operators
    }
    if not options.words:  # nobody asked for split_ids in float32, say
        plan = {operator: cases for operator, cases in plan.items() if cases} or plan

    reports = []
    with contextlib.ExitStack() as ending:
        workers = [
            ending.enter_context(Worker(load, options.timeout)) for load in _loaders(options)
        ]
        for operator, cases in plan.items():
            for worker in workers:
                worker.prepare(operator.name)
            try_case = functools.partial(_attempt, workers)
            may_decline = bool(options.backend) or dtypes is None
            reports.append(
                run(operator, cases, try_case, may_decline, waived, options.cases == "*")
            )
            reports[-1].library = LIBRARIES[options.library].title if options.library else ""
            if len(reports) > 1:
                _say("")
            _say(repr(reports[-1]))
    # In a sweep over a whole framework, an operator that lacks every dtype asked for is no failure.
    counted = [r for r in reports if options.words or r.passed or r.failures] or reports
    _write_reports(options, reports, all(counted))
    return 0 if all(counted) else 1


def _loaders(options: argparse.Namespace) -> list[Loader]:
    """What each worker loads. The first runs the kernel, and the last the vjp."""
    if options.backend:
        return [functools.partial(load_backend, options.backend, options.device, options.compiled)]
    kernel, vjp = options.words[1], options.vjp
    # Two files may each import a neighbour of the same name, and one process holds only one.
    is_apart = vjp and vjp.rpartition(":")[0] != kernel.rpartition(":")[0]
    pairs = [(kernel, None), (vjp, vjp)] if is_apart else [(kernel, vjp)]
    return [
        functools.partial(load_kernel, *pair, options.library, options.device) for pair in pairs
    ]


def _read_options(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="opatlas check",
        usage="%(prog)s OP FILE.py:FUNCTION [options]\n       %(prog)s [OP ...] --backend NAME",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    for flag, settings in _CHECK_OPTIONS.items():
        parser.add_argument(flag, **settings)
    options, unknown = parser.parse_known_intermixed_args(argv)
    if unknown:
        flag = unknown[0].partition("=")[0]
        raise ValueError(f"there is no option {flag}; {did_you_mean(flag, _CHECK_OPTIONS)}")
    if not 0 < options.timeout <= 86400:
        raise ValueError(f"--timeout must be above 0 and at most 86400, got {options.timeout:g}")
    for flag, path in [("--json", options.json), ("--html", options.html)]:
        if path:
            _require_fit_for_a_report(flag, path)
    if options.json and options.html and options.json.resolve() == options.html.resolve():
        raise ValueError(f"--json and --html must name two files, got '{options.json}' for both")
    return options


def _require_fit_for_a_report(flag: str, path: Path) -> None:
    """A slip of the hand must not overwrite a kernel, so only an earlier report is replaced."""
    try:
        if not path.parent.is_dir() or path.is_dir():
            raise ValueError(f"{flag} must name a file in a folder that exists, got '{path}'")
        is_taken = path.is_file() and path.stat().st_size > 0
    except OSError as error:  # the name is too long, say
        raise ValueError(
            f"{flag} must name a file, but the system says: {error.strerror}"
        ) from None
    if is_taken and not path.read_bytes().lstrip().startswith(_REPORT_STARTS[flag]):
        raise ValueError(f"{flag} would overwrite '{path}', which is no report; name another file")


def _kernel_operator(options: argparse.Namespace) -> Entry:
    if options.compiled:
        raise ValueError("--compiled needs a --backend")
    if options.library is None and options.device is not None:
        raise ValueError("--device needs a --library or a --backend")
    if options.library is not None:
        _require_known("library", options.library, LIBRARIES)
    differentiates = options.library and LIBRARIES[options.library].has_gradients
    if options.gradients and not (options.vjp or differentiates):
        raise ValueError("--gradients needs a --vjp, or a --library that differentiates")
    backward = bool(options.vjp) or options.gradients
    operator = read_operator(options.words[0], "OP", backward) if options.words else None
    if operator is None or len(options.words) != 2:
        example = f"opatlas check {operator.name if operator else 'tile'} my_kernels.py:kernel"
        raise ValueError(f"check needs one operator and one kernel, or a --backend: {example}")
    return operator


def _backend_operators(options: argparse.Namespace) -> list[Entry]:
    _require_known("back end", options.backend, BACKENDS)
    if options.vjp or options.library or any(":" in word for word in options.words):
        raise ValueError("check takes your own functions or a --backend, not both")
    backend = BACKENDS[options.backend]
    operators = [read_operator(word, "OP") for word in options.words or backend.spellings]
    for operator in operators:
        if operator.name not in backend.spellings:
            raise ValueError(f"{backend.title} has no spelling of {operator.name}")
    return operators


def _attempt(workers: list[Worker], case: Case) -> Attempt:
    return workers[-1 if case.gradient else 0].attempt(case)


def _say(text: str, stream: TextIO | None = None) -> None:
    """Print, whatever the terminal can show and whether or not anyone is still reading."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:  # a closed pipe, which Python would try to flush again as it ends
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _write_reports(options: argparse.Namespace, reports: list[OpReport], passed: bool) -> None:
    try:
        if options.json:
            status = "pass" if passed else "fail"
            data = {"status": status, "reports": [report.to_dict() for report in reports]}
            options.json.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
        if options.html:
            style = "font-family:sans-serif;max-width:50em;margin:1em auto"
            body = tag("body", [report._repr_html_() for report in reports], style=style)
            options.html.write_text(page("opatlas check", body), "utf-8", "backslashreplace")
    except OSError as error:
        raise ValueError(f"the report could not be written: {error}") from None
