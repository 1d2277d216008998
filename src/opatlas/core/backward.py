"""The backward pass: play the tape in reverse, and send a gradient back through each step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from opatlas.core.tensor import Step, Tensor, as_tensor

Node = TypeVar("Node")
Wanted = Callable[[Tensor], bool]


def pull_back(
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    is_wanted: Wanted,
    add: Callable[[list[Any]], Any],
) -> dict[Tensor, Any]:
    """The gradient of each wanted tensor, if the outputs have `seeds`."""
    tape = tape_behind(outputs, is_wanted)
    # The shares that reach each tensor wait under the step that made it.
    waiting: dict = {step: defaultdict(list) for step in tape}
    for output, seed in zip(outputs, seeds):
        waiting[made_by(output)][output].append(seed)

    found = {}
    for step, positions in reversed(tape.items()):
        # Whatever used this step's results came later, so every share is in.
        gradients = {}
        for result, shares in waiting.pop(step).items():
            gradients[result] = add(shares)
            if is_wanted(result):
                found[result] = gradients[result]
        if gradients and positions:
            for argument, share in step_back(step, gradients, positions):
                waiting[made_by(argument)][argument].append(share)
    return found


def step_back(
    step: Step, gradients: dict[Tensor, Any], positions: list[int]
) -> Iterator[tuple[Tensor, Any]]:
    """Apply a step's rule: each wanted argument, with its share."""
    assert step.operator.gradient
    out = next(iter(gradients))
    if out.slot is None:
        g: Any = as_tensor(gradients[out], "a gradient")  # a rule never gets a sparse one
    else:
        g = {y.slot: as_tensor(gradients[y], "a gradient") for y in gradients}
    shares = step.operator.gradient(g, out, *step.args)
    for position in positions:
        if (share := shares[position]) is not None:
            yield step.args[position], share() if callable(share) else share


def tape_behind(outputs: Sequence[Tensor], is_wanted: Wanted) -> dict[Any, list[int]]:
    """The steps in order, each with the positions of the arguments that lead to a wanted tensor.

    It starts with None, which stands for the making of the inputs.
    """
    tape: dict[Step | None, list[int]] = {None: []}
    for step in in_order(map(made_by, outputs), steps_before):
        if step is not None:
            tape[step] = []
            for position in step.tracked:
                if tape[made_by(argument := step.args[position])] or is_wanted(argument):
                    tape[step].append(position)
    return tape


def made_by(tensor: Tensor) -> Step | None:
    """The tape is cut at a tensor that stops the gradient."""
    return None if tensor._stop_gradient else tensor.step


def steps_before(step: Step | None) -> list[Step | None]:
    return [made_by(step.args[position]) for position in step.tracked] if step else []


def in_order(ends: Iterable[Node], parents: Callable[[Node], list[Node]]) -> list[Node]:
    """`ends` and all their ancestors, each after its parents. With no recursion, at any depth."""
    order: dict[Node, None] = {}
    opened: set[Node] = set()
    stack = list(ends)
    while stack:
        if (node := stack[-1]) in opened:
            order.setdefault(stack.pop())
        else:
            opened.add(node)
            stack += parents(node)
    return list(order)
