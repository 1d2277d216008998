"""A deep copy of a tensor has a tape of its own, of any length. A tape cannot be pickled."""

import copy
import copyreg
from collections.abc import Iterable
from typing import Any, NoReturn

from opatlas.core.backward import in_order
from opatlas.core.tensor import Step, Tensor


def _deep_copy(tensor: Tensor, memo: dict[int, Any]) -> Tensor:
    def new_steps(args: Iterable[Any]) -> list[Step]:
        steps = [arg.step for arg in args if isinstance(arg, Tensor)]
        return [step for step in steps if step and id(step) not in memo]

    memo[id(tensor)] = twin = copy.copy(tensor)
    # Oldest first, so that each step finds the ones before it copied, and nothing recurses far.
    for step in in_order(new_steps([tensor]), lambda step: new_steps(step.args)):
        if id(step) not in memo:
            memo[id(step)] = twin_step = Step(step.operator, (), step.tracked)
            twin_step.args = copy.deepcopy(step.args, memo)
    twin.__dict__ = copy.deepcopy(tensor.__dict__, memo)
    return twin


def _refuse_pickling(step: Step) -> NoReturn:
    raise TypeError(
        f"pickle: a tape or a program cannot be stored, since its steps hold code, but this has "
        f"a step of {step.operator.name}. Store tensor.detach(), or build the program again"
    )


Tensor.__deepcopy__ = _deep_copy  # type: ignore[attr-defined]
copyreg.pickle(Step, _refuse_pickling)
