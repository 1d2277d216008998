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
    """The gradient of each wanted tensor, given the outputs' own: `seeds`."""
    # The shares that have reached each tensor, under the step that made it.
    waiting: Any = defaultdict(lambda: defaultdict(list))
    for output, seed in zip(outputs, seeds):
        waiting[made_by(output)][output].append(seed)

    found: dict[Tensor, Any] = {}
    for step, positions in reversed(tape_behind(outputs, is_wanted).items()):
        # Whatever used this step's results came later, so every share is in.
        results = waiting.pop(step, {})
        gradients = {y: add(shares) for y, shares in results.items()}
        found.update((y, g) for y, g in gradients.items() if is_wanted(y))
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
    by_slot = {y.slot: as_tensor(g, "a gradient") for y, g in gradients.items()}
    g = by_slot[None] if out.slot is None else by_slot
    shares = step.operator.gradient(g, out, *step.args)
    for position in positions:
        if (share := shares[position]) is not None:
            yield step.args[position], share() if callable(share) else share


def tape_behind(outputs: Sequence[Tensor], is_wanted: Wanted) -> dict[Any, list[int]]:
    """The steps in order, each with the positions of the arguments that lead to a wanted tensor.

    It starts with None, which stands for the making of the inputs.
    """

    def earlier(step: Step) -> list[Step]:
        return steps_of([step.args[position] for position in step.tracked])

    def leads_on(tensor: Tensor) -> bool:
        return bool(tape[made_by(tensor)]) or is_wanted(tensor)

    tape: dict[Step | None, list[int]] = {None: []}
    for step in in_order(steps_of(outputs), earlier):
        tape[step] = [position for position in step.tracked if leads_on(step.args[position])]
    return tape


def made_by(tensor: Tensor) -> Step | None:
    """The tape is cut at a tensor that stops the gradient."""
    return None if tensor._stop_gradient else tensor.step


def steps_of(tensors: Iterable[Tensor]) -> list[Step]:
    return [step for step in map(made_by, tensors) if step]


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
