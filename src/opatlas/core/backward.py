"""The backward pass: play the tape in reverse, and send a gradient back through each step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from opatlas.core.operator import identity, taping
from opatlas.core.tensor import Step, Tensor, as_tensor

Node = TypeVar("Node")
Wanted = Callable[[Tensor], bool]
Add = Callable[[list[Any]], Any]


def pull_back(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    is_wanted: Wanted,
    add: Add,
) -> dict[Tensor, Any]:
    """The gradient of each wanted tensor, if the outputs have `seeds`."""
    tape = tape_behind(outputs, is_wanted)
    # The shares that reach each tensor wait under the step that made it.
    # No step made the inputs, so theirs wait under None, which comes last.
    waiting: dict = {step: defaultdict(list) for step in tape}
    for output, seed in zip(outputs, seeds):
        if not output._stop_gradient:
            waiting[output.step][output].append(seed)

    found = {}
    for step, positions in reversed(tape.items()):
        # Whatever used this step's results came later, so every share is in.
        gradients = {}
        for result, shares in waiting.pop(step).items():
            gradients[result] = add(shares)
            if is_wanted(result):
                found[result] = gradients[result]
        if gradients and positions:
            for arg, share in step_back(step, gradients, positions, add):
                waiting[arg.step][arg].append(share)
    return found


def step_back(
    step: Step, gradients: dict[Tensor, Any], positions: list[int], add: Add
) -> Iterator[tuple[Tensor, Any]]:
    """Apply a step's rule, and give each argument at `positions` with its share."""
    assert step.operator.gradient
    g: dict[int | None, Tensor] = {}
    for out, gradient in gradients.items():
        if out.slot in g:  # a result and a copy.copy of it have the same slot
            gradient = add([g[out.slot], gradient])
        g[out.slot] = as_tensor(gradient, "a gradient")
    args = list(step.args)
    for position in step.tracked:
        args[position] = resumed(args[position])
    # A lone result has the slot None. Of several, the rule gets every gradient and any one result.
    shares = step.operator.gradient(g.get(None, g), resumed(out), *args)
    for position in positions:
        if (share := shares[position]) is not None:
            yield step.args[position], share() if callable(share) else share


def resumed(tensor: Tensor) -> Tensor:
    """For the next order of gradient: a tensor as it was, even if it has been stopped since."""
    if not (tensor._stop_gradient and taping.get()):
        return tensor
    step = Step(identity, (tensor,), (0,))
    return Tensor(tensor._array, step) if tensor.program is None else tensor.program.record(step)


def tape_behind(outputs: Sequence[Tensor], is_wanted: Wanted) -> dict[Any, list[int]]:
    """The steps in order, each with the positions of the arguments that lead to a wanted tensor.

    It starts with None, which stands for whatever made a tensor that has no tape behind it.
    """
    tape: dict[Step | None, list[int]] = {None: []}
    for step in filter(None, in_order(map(made_by, outputs), steps_before)):
        tape[step] = []
        for position in step.tracked:
            arg = step.args[position]
            leads_to_a_wanted_tensor = len(tape[arg.step]) > 0
            if leads_to_a_wanted_tensor or is_wanted(arg):
                tape[step].append(position)
    return tape


def made_by(tensor: Tensor) -> Step | None:
    """No pass starts at a stopped tensor. One that comes from an earlier use goes through it."""
    return None if tensor._stop_gradient else tensor.step


def steps_before(step: Step | None) -> list[Step | None]:
    return [step.args[position].step for position in step.tracked] if step else []


def in_order(ends: Iterable[Node], parents: Callable[[Node], list[Node]]) -> list[Node]:
    """`ends` and all their ancestors, each after its parents. With no recursion, at any depth."""
    order: dict[Node, None] = {}  # a set that keeps its order
    opened: set[Node] = set()
    stack = list(ends)
    while stack:
        if (node := stack[-1]) in opened:
            order.setdefault(stack.pop())
        else:
            opened.add(node)
            stack += parents(node)
    return list(order)
