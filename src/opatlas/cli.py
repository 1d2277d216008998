"""The `opatlas` command. It exits with 0 on a pass, 1 on a failure and 2 on a usage error."""

import argparse
import functools
import importlib
import importlib.util
import json
import signal
import sys
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NoReturn

from opatlas import __version__
from opatlas.checks.kernel import OpReport
from opatlas.checks.kernel.cases import (
    Case,
    checkable,
    did_you_mean,
    invalid_cases,
    make_cases,
    read_dtypes,
    read_operator,
)
from opatlas.checks.kernel.check import run
from opatlas.checks.kernel.worker import Worker
from opatlas.core.registry import Entry
from opatlas.frameworks import BACKENDS
from opatlas.markup import page, tag

_EXAMPLES = """examples:
  opatlas check tile my_kernels.py:tile --vjp my_kernels.py:tile_grad
  opatlas check eye my_package.kernels:eye --dtypes float32,bfloat16
  opatlas check tile eye --backend torch --device cuda"""
_CHECK_OPTIONS: dict[str, dict[str, Any]] = {
    "--vjp": {"metavar": "FUNCTION", "help": "the kernel's backward, named in the same way"},
    "--dtypes": {"metavar": "NAMES", "help": "separated by commas (default: all)"},
    "--cases": {"metavar": "PATTERN", "default": "*", "help": "only ids that match; * is anything"},
    "--backend": {"metavar": "NAME", "help": f"check a framework: {', '.join(BACKENDS)}"},
    "--device": {"help": "the framework's device, such as cuda or xpu (default: cpu)"},
    "--compiled": {"action": "store_true", "help": "jax.jit, torch.compile or static Paddle"},
    "--timeout": {"metavar": "SECONDS", "type": float, "default": 60, "help": "per case (60)"},
    "--json": {"metavar": "FILE", "type": Path, "help": "also write the report as JSON"},
    "--html": {"metavar": "FILE", "type": Path, "help": "also write the report as a web page"},
}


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
    commands = {"check": _check, "list": _list, "--version": _version, "--help": _help, "-h": _help}
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so the worker is ended
    try:
        if command not in commands:
            raise ValueError(f"there is no command {command!r}; {did_you_mean(command, commands)}")
        return commands[command](rest)
    except ValueError as error:
        print(f"opatlas: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("\nopatlas: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)


def _version(argv: list[str]) -> int:
    print(f"opatlas {__version__}")
    return 0


def _help(argv: list[str]) -> int:
    print(
        "usage: opatlas check ...   check your kernel, or a framework (see opatlas check --help)\n"
        "       opatlas list        the operators, and the arguments that a kernel gets\n"
        f"       opatlas --version\n\n{_EXAMPLES}"
    )
    return 0


def _list(argv: list[str]) -> int:
    _Parser(prog="opatlas list", description="List the operators.").parse_args(argv)
    width = max(map(len, checkable())) + 2
    for name, operator in checkable().items():
        parameters = ", ".join(operator.parameters)
        print(f"{name:<{width}}kernel({parameters})" + ", vjp(g, ...)" * operator.has_gradient)
    return 0


def _check(argv: list[str]) -> int:
    options = _read_options(argv)
    dtypes = read_dtypes(options.dtypes, "--dtypes")
    if options.backend:
        operators, backward = _backend_operators(options), BACKENDS[options.backend].has_gradients
        load = functools.partial(_load_backend, options.backend, options.device, options.compiled)
    else:
        operators, backward = [_kernel_operator(options)], bool(options.vjp)
        load = functools.partial(_load_kernel, options.words[1], options.vjp)
    plan = {}
    for operator in operators:
        cases = make_cases(operator, dtypes, backward and operator.has_gradient)
        plan[operator] = [case for case in cases if fnmatchcase(case.id, options.cases)]
    if not options.words:  # nobody asked for split_ids in float32, say
        plan = {operator: cases for operator, cases in plan.items() if cases} or plan

    reports = []
    with Worker(load, options.timeout) as worker:
        for operator, cases in plan.items():
            worker.prepare(operator.name)
            invalid = invalid_cases(operator) if options.cases == "*" else []
            try_case = _with_progress(worker.attempt, len(cases) + len(invalid))
            may_decline = bool(options.backend) or dtypes is None
            reports.append(run(operator, cases, try_case, may_decline, invalid))
            _show_progress("")
            print("\n" * (len(reports) > 1) + repr(reports[-1]), flush=True)
    # In a sweep over a whole framework, an operator that lacks every dtype asked for is no failure.
    counted = [r for r in reports if options.words or r.passed or r.failures] or reports
    _write_reports(options, reports, all(counted))
    return 0 if all(counted) else 1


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
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise ValueError(f"{flag} must name a file in a folder that exists, got '{path}'")
    return options


def _kernel_operator(options: argparse.Namespace) -> Entry:
    if options.device is not None or options.compiled:
        raise ValueError("--device and --compiled need a --backend")
    operator = read_operator(options.words[0], "OP") if options.words else None
    if operator is None or len(options.words) != 2:
        example = f"opatlas check {operator.name if operator else 'tile'} my_kernels.py:kernel"
        raise ValueError(f"check needs one operator and one kernel, or a --backend: {example}")
    if options.vjp and not operator.has_gradient:
        raise ValueError(f"{operator.name} has no gradient, so there is no --vjp to check")
    return operator


def _backend_operators(options: argparse.Namespace) -> list[Entry]:
    if options.backend not in BACKENDS:
        hint = did_you_mean(options.backend, BACKENDS)
        raise ValueError(f"there is no back end {options.backend!r}; {hint}")
    if options.vjp or any(":" in word for word in options.words):
        raise ValueError("check takes your own functions or a --backend, not both")
    backend = BACKENDS[options.backend]
    operators = [read_operator(word, "OP") for word in options.words or backend.spellings]
    for operator in operators:
        if operator.name not in backend.spellings:
            raise ValueError(f"{backend.title} has no spelling of {operator.name}")
    return operators


def _load_backend(backend: str, device: str | None, compiled: bool, name: str) -> tuple[Any, Any]:
    started = BACKENDS[backend]("cpu" if device is None else device, compiled)
    return started.kernel(name), started.vjp(name)


def _load_kernel(kernel: str, vjp: str | None, name: str) -> tuple[Any, Any]:
    return _load_function(kernel), vjp and _load_function(vjp)


def _load_function(target: str) -> Any:
    place, _, path = target.rpartition(":")
    if not place or not path:
        raise ValueError(f"a function is named FILE.py:FUNCTION or MODULE:FUNCTION, got {target!r}")
    found = _load_module(place)
    for name in path.split("."):
        if not hasattr(found, name):
            known = [key for key in dir(found) if callable(getattr(found, key)) and key[0] != "_"]
            hint = did_you_mean(name, known) if known else "it has no functions"
            raise ValueError(f"{place} has no function {path!r}; {hint}")
        found = getattr(found, name)
    if not callable(found):
        raise ValueError(f"{target} must be a function, got {type(found).__name__}")
    return found


@functools.cache  # a kernel and its vjp share one copy of their file
def _load_module(place: str) -> Any:
    file = Path(place).expanduser() if place.endswith(".py") else None
    if file and not file.is_file():
        nearby = sorted(str(other) for other in file.parent.glob("*.py"))
        hint = f"; {did_you_mean(place, nearby)}" if nearby else ""
        raise ValueError(f"there is no file {place}{hint}")
    sys.path.insert(0, str(file.parent.resolve() if file else Path.cwd()))
    try:
        if file is None:
            return importlib.import_module(place)
        spec = importlib.util.spec_from_file_location(file.stem, file)
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        sys.modules.setdefault(file.stem, module)
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ValueError(f"importing {place} raised {type(error).__name__}: {reason}") from None
    return module


def _with_progress(try_case: Callable[[Case], Any], total: int) -> Callable[[Case], Any]:
    numbers = iter(range(1, total + 1))

    def watched(case: Case) -> Any:
        _show_progress(f"{case.name} {next(numbers)}/{total} {case.id}"[:79])
        return try_case(case)

    return watched


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _write_reports(options: argparse.Namespace, reports: list[OpReport], passed: bool) -> None:
    try:
        if options.json:
            status = "pass" if passed else "fail"
            data = {"status": status, "reports": [report.to_dict() for report in reports]}
            options.json.write_text(json.dumps(data, indent=2) + "\n", encoding="utf-8")
        if options.html:
            style = "font-family:sans-serif;max-width:50em;margin:1em auto"
            body = tag("body", [report._repr_html_() for report in reports], style=style)
            options.html.write_text(page("opatlas check", body), encoding="utf-8")
    except OSError as error:
        raise ValueError(f"the report could not be written: {error}") from None
