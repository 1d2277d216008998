"""The comparison that the kernel check and the port check share, and what it finds."""

import linecache
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from textwrap import indent
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from opatlas.markup import Html
from opatlas.pictures.difference import draw_difference
from opatlas.pictures.svg import element

KEPT = 400  # a failure keeps its arrays, to be drawn, only up to this many elements
FRAMES = 8
Named = Mapping[str, np.ndarray]


class Described(Protocol):
    """What a failure must know of its case."""

    @property
    def subject(self) -> str:
        """What is being checked, such as "kernel"."""

    def heading(self) -> str:
        """The call, in brief."""

    def snippet(self) -> str:
        """Python that makes the call."""

    def moved(self) -> Named:
        """The arguments whose elements can be recognised in the result."""


C = TypeVar("C", bound=Described)


@dataclass(repr=False, eq=False)
class Failure(Generic[C]):
    """One case that a kernel or a port got wrong.

    Attributes:
        case: Has ``arguments()`` for making the call again, and for a kernel ``id`` and ``dtype``.
        kind: "shape", "dtype", "values", "raised", "unsupported", "misbehaved", "crashed" or
            "stalled"; for a port also "structure".
        message: What was wrong, in plain words.
        cause: The mistake that would explain it, or None if the evidence shows none.
        index: The first wrong element, if the values are wrong.
        expected: What that element should be.
        got: What it is.
        shared: For the smallest of a group, the conditions that hold in all its cases, or "".
        rules: The rules that it rests on, and that a kernel may waive.
        where: If a port raised an error, the lines of its own code that led to it.
    """

    case: C
    kind: str
    message: str
    cause: str | None = None
    index: tuple[int, ...] | None = None
    expected: Any = None
    got: Any = None
    arrays: tuple[np.ndarray, np.ndarray] | None = None
    wrong: np.ndarray | None = None
    evidence: dict[str, bool] = field(default_factory=dict)
    shared: str = ""
    rules: tuple[str, ...] = ()
    where: str = ""

    @property
    def snippet(self) -> str:
        """Python that makes the failing call. A kernel's uses the names ``kernel`` and ``vjp``."""
        return self.case.snippet()

    def __repr__(self) -> str:
        return "\n".join([*self.lines(), indent(self.snippet, "    ")])

    def lines(self) -> list[str]:
        cause = [f"Likely cause: this {self.case.subject} {self.cause}."] if self.cause else []
        return [f"{self.case.heading()}: {self.message.rstrip('.')}.", *cause]

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "message": self.lines()[0],
            "cause": self.cause,
            "index": self.index,
            "snippet": self.snippet,
        }

    def picture(self) -> Html:
        if not self.arrays or self.kind == "dtype" or not all(a.size for a in self.arrays):
            return Html()
        moved, names = [*self.case.moved().values()], ("expected", f"your {self.case.subject}")
        x = moved[0] if len(moved) == 1 else None
        return draw_difference(*self.arrays, x=x, names=names, wrong=self.wrong)._repr_html_()


def compare(
    case: C, expected: Named, got: Named, find_wrong: Callable[[str], np.ndarray]
) -> Failure[C] | None:
    """Shape, then dtype, then values, with no broadcasting. `find_wrong` judges one result."""
    for name, a in expected.items():
        b, should = got[name], f"{name} should have"
        if a.shape != b.shape:
            failure = Failure(case, "shape", f"{should} shape {a.shape} but has {b.shape}")
        elif a.dtype != b.dtype:
            failure = Failure(case, "dtype", f"{should} dtype {a.dtype} but has {b.dtype}")
        elif (wrong := find_wrong(name)).any():
            failure = _wrong_values(case, name, a, b, wrong)
        else:
            continue
        if max(a.size, b.size) <= KEPT:
            failure.arrays, failure.wrong = (a, b), wrong if failure.kind == "values" else None
        return failure
    return None


def spell_error(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0][:200]
    return f"raised {type(error).__name__}: {first_line}".rstrip(": ")


def where_raised(error: BaseException) -> str:
    """The last frames of a traceback, without ours or a module's wrappers, and without folders."""
    lines = []
    for frame, number in traceback.walk_tb(error.__traceback__):
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if (
            module.partition(".")[0] not in ("opatlas", "contextlib")
            and "_call_" not in code.co_name
        ):
            source = linecache.getline(code.co_filename, number).strip()
            lines.append(f"{module}, line {number}, in {code.co_name}: {source}".rstrip(": "))
    return "\n".join(lines[-FRAMES:])


def _wrong_values(
    case: C, name: str, expected: np.ndarray, got: np.ndarray, wrong: np.ndarray
) -> Failure[C]:
    index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
    values = [array[index].item() for array in (expected, got)]
    moved = case.moved() if wrong.size <= KEPT else {}
    sources = [_source(moved, array[index]) for array in (expected, got)]
    # Unless both are copies or zeros, the one that matches an element may do so by chance.
    are_moved = all(source or value == 0 for source, value in zip(sources, values))
    should, has = (
        [source or value for source, value in zip(sources, values)] if are_moved else values
    )
    message = f"{element(name, index)} should be {should} but is {has}"
    if wrong.size > 1:
        verb = "differs" if wrong.sum() == 1 else "differ"
        message += f"; {wrong.sum()} of {wrong.size} elements {verb}"
    return Failure(case, "values", message, None, index, *values)


def _source(moved: Named, value: Any) -> str | None:
    """The element of the input that a value was copied from, if only one could have been."""
    found = [
        element(name, index)
        for name, array in moved.items()
        if array.dtype != bool and array.size <= KEPT
        for index in np.argwhere(array == value).tolist()
    ]
    return found[0] if len(found) == 1 else None
