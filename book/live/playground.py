"""What the playground shows for some lines of code: the pictures, or what to do to get them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import opatlas as oa
from opatlas.calls.subject import parameter_names
from opatlas.core.registry import entry_of
from opatlas.markup import Html, details, tag
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.picture import Picture

from .choosing import followed, lifted, size_of
from .libraries import TITLES, Names
from .like_torch import METHODS
from .reading import binds, is_a_look
from .script import Input, Script, arrays_in

MAX_STEPS = 12
MAX_STEP_ELEMENTS = 2000
MAKERS = {
    "numpy": "np.ones((2, 3))",
    "torch": "torch.randn(2, 3)",
    "paddle": "paddle.randn([2, 3])",
}


@dataclass
class Shown:
    html: Html

    def _repr_html_(self) -> Html:
        return self.html


def say(*words: Any, element: str = "p") -> Shown:
    return Shown(tag(element, words))


def views(script: Script, value: Any, names: Names) -> Iterator[Any]:
    """`value` is that of the last line, and `names` are as the code left them."""
    last = len(script.lines) - 1
    while last > 0 and is_a_look(script.lines[last]):
        last -= 1
    line = script.lines[last]
    result = value if last == len(script.lines) - 1 else None
    if result is None and not is_a_look(line):
        result = script.left_by(last, names)
    shown = result if value is None else value
    is_hidden = isinstance(line, ast.Expr) and last < len(script.lines) - 1
    if arrays_in(result) or (is_hidden and script.arrays_read(last)):
        yield from _two_meanings(script)
        yield from _pictures(script, last)
        if shown is not None:
            yield say("Value", element="h2")
    elif not isinstance(line, ast.Expr):
        yield _what_to_add(line)
    if shown is not None:
        yield shown


def advice(error: BaseException, library: str) -> str | None:
    """A next step, for the errors that pasted code is likely to raise."""
    name = getattr(error, "name", None)
    if type(error) is NameError:
        return f"Give it a value on a line above, such as {name} = {MAKERS[library]}."
    if type(error) is AttributeError and library != "torch" and name in METHODS:
        return f"This was read as {TITLES[library]}. If it is PyTorch, choose that above the code."
    if type(error) is TypeError and library == "numpy":
        return "This was read as NumPy. If it is PyTorch or Paddle, choose that above the code."
    return None


def _two_meanings(script: Script) -> Iterator[Shown]:
    code = ast.unparse(script.lines)
    found = re.search(r"\.(repeat|transpose)\(-?\d+, -?\d+\)", code)
    if found and script.library == "numpy" and not re.search(r"\b(np|oa)\.", code):
        yield say(
            f"This is NumPy’s {found[1]}. PyTorch’s means something else: ",
            "for that, choose PyTorch above the code.",
        )


def _what_to_add(line: ast.stmt) -> Shown:
    if isinstance(line, ast.FunctionDef):
        example = f"{line.name}({', '.join(['x', *(a.arg for a in line.args.args[1:])])})"
        return say("To draw it, add a last line that calls it: ", tag("code", example), ".")
    return say(
        "To get a picture, end on a line that makes an array, such as ", tag("code", "x.T"), "."
    )


def _pictures(script: Script, last: int) -> Iterator[Any]:
    try:
        script, last = lifted(script, last)
        steps = _steps(script, last)
        forward, backward, held = _both_ways(script, steps, last)
    except Exception as error:
        reason = str(error).removeprefix("show: ").replace("f must", "the code must", 1)
        yield say(f"There is no picture of the whole: {reason}")
        yield say("To draw a part, put it on a line of its own, or delete the lines after it.")
        yield from _line_by_line(script, _steps(script, last), is_open=True)
        return
    yield from [say("Forward", element="h2"), forward]
    if held:
        yield say("Taken as constants: ", ", ".join(array.title for array in held), ".")
    yield from [say("Backward", element="h2"), backward]
    yield from _line_by_line(script, steps, is_open=False)


def _steps(script: Script, last: int) -> list[int]:
    steps = [k for k in script.lines_behind(last) if script.is_a_step(k)]
    line = script.lines[last]
    only_names_it = isinstance(line, ast.Expr) and isinstance(line.value, ast.Name)
    return steps[:-1] if only_names_it and len(steps) > 1 else steps


def _text(script: Script, k: int) -> str:
    return " ".join(ast.unparse(script.lines[k]).split())


def _both_ways(script: Script, steps: list[int], last: int) -> tuple[Picture, Picture, list[Input]]:
    if call := _one_call(script, steps, last):
        (f, args, kwargs), held = call, []
    else:
        inputs, held = followed(script, script.first_arrays(last), last)
        f, args, kwargs = script.function(inputs, last, held), [i.value for i in inputs], {}
    label = "; ".join(_text(script, k) for k in steps or [last])
    forward = _labelled(oa.show(f, *args, **kwargs), label)
    return forward, _labelled(oa.show_grad(f, *args, **kwargs), label), held


def _one_call(script: Script, steps: list[int], last: int) -> tuple[Any, Any, Names] | None:
    """An operator has a richer picture of its own, and a call on plain lists has no other."""
    call = getattr(script.lines[last], "value", None)
    if steps not in ([], [last]) or not isinstance(call, ast.Call):
        return None
    names = script.names_before(last)
    f = eval(ast.unparse(call.func), names)
    if steps:
        entry, arrays = entry_of(f), {array.name for array in script.arrays_read(last)}
        bare = {a.id for a, p in zip(call.args, parameter_names(f)) if getattr(a, "id", "") == p}
        others = [a for a in [*call.args, *call.keywords] if getattr(a, "id", "") not in bare]
        has_our_names = not any(getattr(n, "id", "") in arrays for a in others for n in ast.walk(a))
        if not entry or not (has_our_names or entry.lanes):
            return None
    capture = ast.unparse(ast.Call(ast.Name("_capture"), call.args, call.keywords))
    return f, *eval(capture, names | {"_capture": lambda *args, **kwargs: (args, kwargs)})


def _labelled(picture: Picture, label: str) -> Picture:
    """The arrow and the text alternative carry the reader's own code."""
    parts = [replace(part, label=label) if _is_a_call(part) else part for part in picture.parts]
    summary = re.sub(r"\bcode\(.*?\)", lambda _: label, picture.summary, count=1)
    return replace(picture, parts=parts, summary=summary)


def _is_a_call(part: Any) -> bool:
    return isinstance(part, Arrow) and not part.backward and "(" in part.label


def _line_by_line(script: Script, steps: list[int], is_open: bool) -> Iterator[Shown]:
    read = [array for k in steps for array in script.arrays_read(k)]
    if 2 <= len(steps) <= MAX_STEPS and max(map(size_of, read)) <= MAX_STEP_ELEMENTS:
        drawn = _as_a_chain(script, steps) or [_one_line(script, k) for k in steps]
        yield Shown(details("Line by line", drawn, open=is_open, class_="live-steps"))


def _as_a_chain(script: Script, steps: list[int]) -> Html | None:
    """Where each line takes only the array of the line before, the elements keep their letters."""
    read = [script.arrays_read(k) for k in steps]
    handed_on = [binds(script.lines[k]) for k in steps[:-1]]
    if len(read[0]) != 1 or [[array.name for array in each] for each in read[1:]] != handed_on:
        return None
    functions = {
        f"{script.lines[k].lineno}: {_text(script, k)}": script.function(arrays, k)
        for k, arrays in zip(steps, read)
    }
    try:
        return oa.show_steps(functions, read[0][0].value).live()
    except Exception:
        return None


def _one_line(script: Script, k: int) -> Html:
    try:
        inputs, held = followed(script, script.arrays_read(k), k)
        picture = oa.show(script.function(inputs, k, held), *(array.value for array in inputs))
    except Exception:
        return tag("p", "There is no picture of ", tag("code", _text(script, k)), ".")
    return _labelled(picture, _text(script, k)).live()
