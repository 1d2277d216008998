"""The tape as a diagram: values travel forward step by step, and then gradients travel back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from opatlas.core.backward import in_order, made_by, step_back
from opatlas.core.tensor import Step, Tensor, as_tensor
from opatlas.ops.full import ones_like
from opatlas.ops.reductions import add_n
from opatlas.pictures import svg
from opatlas.pictures.arrow import Arrow
from opatlas.pictures.motion import Motion, Move
from opatlas.pictures.picture import Picture
from opatlas.pictures.svg import CELL, PALETTE, Cell, Drawing
from opatlas.values.messages import describe

MAX_TENSORS = 16
_MAX_NUMBERS = 6  # in a cell


def show_tape(result: Tensor, /, **names: Tensor) -> Picture:
    """Draw the steps behind ``result``, to be played forward and then backward.

    Each tensor's value is blue, and the gradient of ``result.sum()`` with respect to it is orange.
    Keywords give tensors their names. No tensor's ``grad`` is changed.

    >>> x = oa.to_tensor([1.0, 2.0], stop_gradient=False)
    >>> oa.show_tape((x * x).sum(), x=x)
    <Picture: the tape: t1 = multiply(x, x), then t2 = sum(t1)>
    """
    tape = _Tape.behind(result, names)
    beats: list[str] = []
    moves: list[Move] = []
    for words, beat in [*tape.forward(), *tape.backward()]:
        moves += [move._replace(beat=len(beats)) for move in beat]
        beats.append(words)

    captions = {}
    for tensor, name in tape.names.items():
        captions[tape.key(tensor)] = tape.spell(tensor)
        captions[tape.key(tensor, "g")] = f"the gradient of {name}: the sum of all that comes back"
    parts: list[Drawing | Arrow] = []
    for layer in tape.layers():
        parts += [Arrow(""), svg.column([*map(tape.draw, layer)], 14)]
    return Picture(
        "the tape: " + ", then ".join(map(tape.spell, filter(made_by, tape.names))),
        parts[1:],  # no arrow leads to the first layer
        ["Blue is a value, and orange its gradient."],
        captions,
        motion=Motion(moves, beats),
    )


@dataclass
class _Tape:
    names: dict[Tensor, str]  # each tensor comes after its arguments
    shares: dict[Tensor, list[Any]]  # of each one's gradient, as they arrive

    @classmethod
    def behind(cls, result: Tensor, names: dict[str, Tensor]) -> "_Tape":
        for name, tensor in [("result", result), *names.items()]:
            if not isinstance(tensor, Tensor) or tensor.program is not None:
                rule = "must be an eager tensor"
                raise TypeError(f"show_tape: {name} {rule}, got {describe(tensor)}")
        if not made_by(result):
            rule = "must be computed from a tensor that has stop_gradient=False"
            raise ValueError(f"show_tape: result {rule}, but it has no tape")
        tensors = in_order([result], lambda tensor: _arguments(tensor)[::-1])
        if len(tensors) > MAX_TENSORS:
            rule = f"must have at most {MAX_TENSORS} tensors on its tape"
            raise ValueError(f"show_tape: result {rule}, got {len(tensors):,}")
        given = {tensor: name for name, tensor in names.items()}
        for letter, is_constant in [("t", False), ("c", True)]:
            unnamed = [t for t in tensors if t not in given and t.stop_gradient == is_constant]
            given |= {tensor: f"{letter}{k}" for k, tensor in enumerate(unnamed, 1)}
        return cls({tensor: given[tensor] for tensor in tensors}, {result: [ones_like(result)]})

    def key(self, tensor: Tensor, kind: str = "v") -> str:
        return f"{kind}{[*map(id, self.names)].index(id(tensor))}"

    def spell(self, tensor: Tensor) -> str:
        step = made_by(tensor)
        if not step:
            return f"{self.names[tensor]} is {'a constant' if tensor.stop_gradient else 'an input'}"
        arguments = ", ".join(self.names[argument] for argument in _arguments(tensor))
        return f"{self.names[tensor]} = {step.operator.name}({arguments})"

    def forward(self) -> Iterator[tuple[str, list[Move]]]:
        for tensor in filter(made_by, self.names):
            sources = [self.key(argument) for argument in _arguments(tensor)]
            yield f"forward, {self.spell(tensor)}", [Move(0, self.key(tensor), sources)]

    def backward(self) -> Iterator[tuple[str, list[Move]]]:
        """Ask each step's own rule, as the engine does."""
        *_, result = self.names
        yield f"the gradient of {self.names[result]} starts at 1", [Move(0, self.key(result, "g"))]
        steps: dict[Step, list[Tensor]] = {}
        for tensor in self.names:
            if step := made_by(tensor):
                steps.setdefault(step, []).append(tensor)
        for step, results in reversed(steps.items()):
            gradients = {t: add_n(self.shares[t]) for t in results if t in self.shares}
            wanted = [k for k in step.tracked if not step.args[k].stop_gradient]
            for argument, share in step_back(step, gradients, wanted, add_n) if gradients else ():
                shares = self.shares.setdefault(argument, [])
                shares.append(as_tensor(share, "a gradient"))
                how = "adds {} to" if len(shares) > 1 else "sends {} to"
                words = f"{how.format(_numbers(shares[-1]))} {self.names[argument]}"
                sources = [self.key(tensor, "g") for tensor in gradients]
                move = Move(0, self.key(argument, "g"), sources, text=_numbers(add_n(shares)))
                yield f"backward, the rule of {step.operator.name} {words}", [move]

    def layers(self) -> list[list[Tensor]]:
        """Each tensor stands just before the first that uses it."""
        *_, result = self.names
        distances = {result: 0}
        for tensor in reversed(self.names):
            for argument in _arguments(tensor):
                distances[argument] = max(distances.get(argument, 0), distances[tensor] + 1)
        farthest = max(distances.values())
        return [[t for t in self.names if distances[t] == d] for d in range(farthest, -1, -1)]

    def draw(self, tensor: Tensor) -> Drawing:
        cells = [Cell(_numbers(tensor), PALETTE[1], self.key(tensor))]
        if tensor in self.shares:
            total = _numbers(add_n(self.shares[tensor]))
            cells.append(Cell(total, PALETTE[0], self.key(tensor, "g")))
        name = self.names[tensor]
        origin = svg.small_print(self.spell(tensor).removeprefix(name).strip())
        title = svg.column([svg.heading(name), origin], 1)
        width = max(svg.cell_width(cell.text for cell in cells), round(title.width))
        return svg.column([title, *(Drawing(width, CELL, c.draw(0, 0, width)) for c in cells)], 4)


def _arguments(tensor: Tensor) -> list[Tensor]:
    step = made_by(tensor)
    return [arg for arg in step.args if isinstance(arg, Tensor)] if step else []


def _numbers(tensor: Tensor) -> str:
    """The elements in reading order."""
    first = np.ravel(tensor.numpy())[:_MAX_NUMBERS]
    words = " ".join(map(svg.number, first))
    if tensor.size > _MAX_NUMBERS:
        words += " …"
    return f"[{words}]" if tensor.ndim else words
