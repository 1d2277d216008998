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
_SIGNS = {"add": "+", "subtract": "-", "multiply": "·", "divide": "/", "pow": "**", "matmul": "@"}
# What a step sends back to each argument. {0} and {1} are the arguments, and {out} is the result.
_RULES = {
    "multiply": ("{g}·{1}", "{g}·{0}"),
    "divide": ("{g} / {1}", "-{g}·{out} / {1}"),
    "pow": ("{g}·{1}·{0}**({1} - 1)", "{g}·{out}·log({0})"),
    "matmul": ("{g} @ {1}.T", "{0}.T @ {g}"),
    "exp": ("{g}·{out}",),
    "log": ("{g} / {0}",),
    "sqrt": ("{g} / (2·{out})",),
    "tanh": ("{g}·(1 - {out}**2)",),
    "sin": ("{g}·cos({0})",),
    "cos": ("-{g}·sin({0})",),
    "abs": ("{g}·sign({0})",),
}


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
        captions[tape.key(tensor)] = tape.work_out(tensor)
        if tensor in tape.shares:
            captions[tape.key(tensor, "g")] = (
                f"the gradient of {name} = {_sum(tape.shares[tensor])}"
            )
    parts: list[Drawing | Arrow] = []
    for layer in tape.layers():
        parts += [Arrow(""), svg.column([*map(tape.draw, layer)], 14)]
    return Picture(
        "the tape: " + ", then ".join(map(tape.spell, filter(tape.steps.get, tape.names))),
        parts[1:],  # no arrow leads to the first layer
        ["Blue is a value, and orange its gradient."],
        captions,
        motion=Motion(moves, beats),
    )


@dataclass
class _Tape:
    names: dict[Tensor, str]  # each tensor comes after its arguments
    shares: dict[Tensor, list[Any]]  # of each one's gradient, as they arrive
    steps: dict[Tensor, Step]  # for each that the gradient goes through

    @classmethod
    def behind(cls, result: Tensor, names: dict[str, Tensor]) -> "_Tape":
        for name, tensor in [("result", result), *names.items()]:
            if not isinstance(tensor, Tensor) or tensor.program is not None:
                rule = "must be an eager tensor"
                raise TypeError(f"show_tape: {name} {rule}, got {describe(tensor)}")
        if not made_by(result):
            rule = "must be computed from a tensor that has stop_gradient=False"
            raise ValueError(f"show_tape: result {rule}, but it has no tape")
        # A tensor may have been stopped since it was used, and that use still counts.
        tracked = in_order(
            [result], lambda t: [t.step.args[k] for k in t.step.tracked] if t.step else []
        )
        steps = {tensor: tensor.step for tensor in tracked if tensor.step}
        tensors = in_order([result], lambda tensor: _arguments(steps.get(tensor))[::-1])
        if len(tensors) > MAX_TENSORS:
            rule = f"must have at most {MAX_TENSORS} tensors on its tape"
            raise ValueError(f"show_tape: result {rule}, got {len(tensors):,}")
        varying = set(tracked)
        given = {tensor: name for name, tensor in names.items()}
        for letter, is_constant in [("t", False), ("c", True)]:
            unnamed = [t for t in tensors if t not in given and (t not in varying) == is_constant]
            given |= {tensor: f"{letter}{k}" for k, tensor in enumerate(unnamed, 1)}
        named = {tensor: given[tensor] for tensor in tensors}
        return cls(named, {result: [ones_like(result)]}, steps)

    def key(self, tensor: Tensor, kind: str = "v") -> str:
        return f"{kind}{[*map(id, self.names)].index(id(tensor))}"

    def spell(self, tensor: Tensor) -> str:
        step = self.steps.get(tensor)
        if not step:
            return f"{self.names[tensor]} is {'a constant' if tensor.stop_gradient else 'an input'}"
        arguments = ", ".join(self.names[argument] for argument in _arguments(step))
        return f"{self.names[tensor]} = {step.operator.name}({arguments})"

    def work_out(self, tensor: Tensor) -> str:
        """The step with its numbers: t1 = multiply(x, w) = 2 · 5 = 10."""
        step, parts = self.steps.get(tensor), [self.spell(tensor)]
        if step and step.operator.name in _SIGNS:
            parts.append(f" {_SIGNS[step.operator.name]} ".join(map(_operand, _arguments(step))))
        return " = ".join([*parts, _numbers(tensor)]) if step else parts[0]

    def forward(self) -> Iterator[tuple[str, list[Move]]]:
        for tensor in filter(self.steps.get, self.names):
            sources = [self.key(argument) for argument in _arguments(self.steps[tensor])]
            yield f"forward, {self.work_out(tensor)}", [Move(0, self.key(tensor), sources)]

    def backward(self) -> Iterator[tuple[str, list[Move]]]:
        """Ask each step's own rule, as the engine does."""
        *_, result = self.names
        yield f"the gradient of {self.names[result]} starts at 1", [Move(0, self.key(result, "g"))]
        steps: dict[Step, list[Tensor]] = {}
        for tensor in self.names:
            if step := self.steps.get(tensor):
                steps.setdefault(step, []).append(tensor)
        for step, results in reversed(steps.items()):
            gradients = {t: add_n(self.shares[t]) for t in results if t in self.shares}
            if not gradients:
                continue
            for k in step.tracked:
                for argument, share in step_back(step, gradients, [k], add_n):
                    yield self._send(step, k, gradients, argument, as_tensor(share, "a gradient"))

    def _send(
        self, step: Step, k: int, gradients: dict[Tensor, Tensor], argument: Tensor, share: Tensor
    ) -> tuple[str, list[Move]]:
        """One share on its way to argument k, with the values that its rule uses lit."""
        shares = self.shares.setdefault(argument, [])
        shares.append(share)
        sent, used = _numbers(share), []
        if rules := _RULES.get(step.operator.name):
            [(out, g)] = gradients.items()
            values = {"out": out} | {str(place): arg for place, arg in enumerate(step.args)}
            used = [tensor for field, tensor in values.items() if f"{{{field}}}" in rules[k]]
            formula = rules[k].format(*map(_operand, step.args), g=_operand(g), out=_operand(out))
            is_summed = argument.shape != out.shape and step.operator.name != "matmul"
            sent = f"{formula}, summed to {sent}," if is_summed else f"{formula} = {sent}"
        name = self.names[argument]
        words = (
            f"adds {sent} to {name}: {_sum(shares)}" if shares[1:] else f"sends {sent} to {name}"
        )
        sources = [self.key(tensor, "g") for tensor in gradients]
        guides, total = [*map(self.key, used)], _numbers(add_n(shares))
        move = Move(0, self.key(argument, "g"), sources, guides, total)
        return f"backward, the rule of {step.operator.name} {words}", [move]

    def layers(self) -> list[list[Tensor]]:
        """Each tensor stands just before the first that uses it."""
        *_, result = self.names
        distances = {result: 0}
        for tensor in reversed(self.names):
            for argument in _arguments(self.steps.get(tensor)):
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


def _arguments(step: Step | None) -> list[Tensor]:
    return [arg for arg in step.args if isinstance(arg, Tensor)] if step else []


def _sum(shares: list[Tensor]) -> str:
    total = _numbers(add_n(shares))
    return f"{' + '.join(map(_operand, shares))} = {total}" if shares[1:] else total


def _operand(tensor: Tensor) -> str:
    words = _numbers(tensor)
    return f"({words})" if words.startswith("-") else words


def _numbers(tensor: Tensor) -> str:
    """The elements in reading order."""
    first = np.ravel(tensor.numpy())[:_MAX_NUMBERS]
    words = " ".join(map(svg.number, first))
    if tensor.size > _MAX_NUMBERS:
        words += " …"
    return f"[{words}]" if tensor.ndim else words
