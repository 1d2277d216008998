"""The backward pass: walk the tape from the outputs, sending a gradient through each step."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from opatlas.core import dtypes
from opatlas.core.arrays import describe, read_array
from opatlas.core.messages import rename
from opatlas.core.operator import taping
from opatlas.core.registry import OPERATORS
from opatlas.core.tensor import Sparse, Tensor, as_tensor, read_flag

_PAST_A_LIMIT = r"\w+: the result"


def in_order(
    ends: Iterable[Tensor], parents: Callable[[Tensor], list[Tensor]]
) -> dict[Tensor, list[Tensor]]:
    """`ends` and all their ancestors, each with its parents and after them. Depth has no limit."""
    order: dict[Tensor, list[Tensor]] = {}
    opened: dict[Tensor, list[Tensor]] = {}
    stack = list(ends)
    while stack:
        if (tensor := stack[-1]) in opened:
            order.setdefault(stack.pop(), opened[tensor])
        else:
            opened[tensor] = parents(tensor)
            stack += opened[tensor]
    return order


def pull_back(
    outputs: Sequence[Tensor], seeds: Sequence[Tensor], is_wanted: Callable[[Tensor], bool]
) -> dict[Tensor, Any]:
    """The gradient of each wanted tensor behind `outputs`, whose own gradients are `seeds`."""
    # In tape order, the tensors that are wanted or lead back to one; and for each, if it leads on.
    on_the_way: dict[Tensor, bool] = {}
    for tensor, parents in in_order(outputs, _parents).items():
        if (leads_on := not on_the_way.keys().isdisjoint(parents)) or is_wanted(tensor):
            on_the_way[tensor] = leads_on

    arrived: dict[Tensor, list[Any]] = defaultdict(list)
    siblings: dict[int, dict[int, Tensor]] = {}  # for a step with several results, their gradients
    for output, seed in zip(outputs, seeds):
        arrived[output].append(seed)
    found = {}
    for tensor, leads_on in reversed(on_the_way.items()):
        if not (parts := arrived.pop(tensor, None)):
            continue
        g = _add([part() if callable(part) else part for part in parts])
        if is_wanted(tensor):
            found[tensor] = g
        if not leads_on:
            continue
        assert tensor.step and tensor.step.operator.gradient
        _, args, tracked = tensor.step
        g, alone = _dense(g), tensor.slot is None
        if tensor.slot is not None:
            # The step is sent back once. Its rule waits for the argument's turn, when all are in.
            siblings.setdefault(id(tensor.step), {})[tensor.slot] = g
            if len(g := siblings[id(tensor.step)]) > 1:
                continue
        gradients = tensor.step.operator.gradient(g, tensor, *args)
        for position in tracked:
            if args[position] in on_the_way and (part := gradients[position]) is not None:
                arrived[args[position]].append(part() if alone and callable(part) else part)
    return found


def _add(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(part, Tensor) for part in parts):
        return parts[0].joined(parts[1:])
    # One sum of all the parts: a running total would round at every addition.
    return OPERATORS["add_n"](*map(_dense, parts))


def _dense(g: Any) -> Any:
    return g if isinstance(g, Tensor) else g.to_dense()


def _parents(tensor: Tensor) -> list[Tensor]:
    if tensor.step is None or tensor._stop_gradient:
        return []
    return [tensor.step.args[position] for position in tensor.step.tracked]


def backward(output: Tensor, grad_tensor: Any) -> None:
    _require_tracking([output], "backward: the tensor")
    seed = _read_seed(grad_tensor, output, "backward: grad_tensor")
    if seed.program is not None:
        raise TypeError(f"backward: grad_tensor must have values, got {seed}")
    token = taping.set(False)
    try:
        found = pull_back([output], [seed], _keeps_grad)
    except ValueError as error:
        rename(error, _PAST_A_LIMIT, "backward: a step of the gradient")
        raise
    finally:
        taping.reset(token)
    for tensor, g in found.items():
        tensor._grad_total = _accumulate(tensor._grad_total, g)


def _accumulate(total: Any, g: Any) -> Any:
    if total is None:
        return g._array if isinstance(g, Tensor) else g
    if isinstance(total, Sparse):
        if isinstance(g, Sparse):
            return total.joined([g])
        total = total.to_dense()._array
    # From the second call on the total is kept wide, so that it is rounded only when read.
    wide = dtypes.widest(g.dtype)
    with np.errstate(all="ignore"):
        return np.asarray(np.add(total, _dense(g)._array, dtype=wide))


def _keeps_grad(tensor: Tensor) -> bool:
    return not tensor._stop_gradient and (tensor.step is None or tensor._retains_grad)


def grad(
    outputs: Any, inputs: Any, grad_outputs: Any = None, create_graph: bool = False
) -> list[Tensor]:
    """The gradient of ``outputs`` with respect to each of ``inputs``, leaving ``x.grad`` alone.

    Each argument is a tensor or a list of them. ``grad_outputs`` are the gradients that the
    outputs start from, ones by default. An input that no output depends on gets zeros. With
    ``create_graph=True`` the results can be differentiated in their turn. A gradient that comes
    from a sparse :func:`embedding` alone is a :class:`SelectedRows`.

    >>> x = oa.to_tensor(2.0, stop_gradient=False)
    >>> [slope] = oa.grad(x**3, x, create_graph=True)
    >>> slope.item(), oa.grad(slope, x)[0].item()
    (12.0, 12.0)
    """
    names = ("grad: outputs", "grad: inputs", "grad: grad_outputs")
    create_graph = read_flag(create_graph, "grad: create_graph")
    return differentiate(outputs, inputs, grad_outputs, create_graph, names)


def differentiate(
    outputs: Any, inputs: Any, seeds: Any, create_graph: bool, names: tuple[str, str, str]
) -> list[Tensor]:
    """What eager `grad` and static `gradients` share. `names` are their words for the arguments."""
    outputs_name, inputs_name, seeds_name = names
    if seeds is not None and isinstance(outputs, Tensor) and not _holds_tensors(seeds):
        seeds = [seeds]  # nested lists of numbers: one seed, not a list of them
    outputs, inputs = _read_tensors(outputs, outputs_name), _read_tensors(inputs, inputs_name)
    for x in inputs:
        _require_tracking([x], f"{inputs_name}: each")
    _require_tracking(outputs, f"{outputs_name}: at least one")
    if not isinstance(seeds, list | tuple):
        seeds = [None] * len(outputs) if seeds is None else [seeds]
    if len(seeds) != len(outputs):
        raise ValueError(f"{seeds_name} must have {len(outputs)} entries, got {len(seeds)}")

    token = taping.set(create_graph)
    try:
        seeds = [_read_seed(seed, y, seeds_name) for seed, y in zip(seeds, outputs)]
        found = pull_back(outputs, seeds, set(inputs).__contains__)
        results = [found[x] if x in found else OPERATORS["zeros_like"].function(x) for x in inputs]
        # The flag set below must not land on the caller's own seed, or on a variable in use.
        shared = {*seeds, *(result for result in results if getattr(result, "used", False))}
        results = [OPERATORS["identity"](r) if r in shared else r for r in results]
    except ValueError as error:
        rename(error, _PAST_A_LIMIT, f"{outputs_name.partition(':')[0]}: a step of the gradient")
        raise
    finally:
        taping.reset(token)
    for result in results:
        # Even a constant has a next derivative: zero.
        getattr(result, "values", result).stop_gradient = not create_graph
    return results


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, list | tuple) and any(
        entry is None or getattr(entry, "ndim", 0) or isinstance(entry, Tensor) for entry in value
    )


def _read_tensors(value: Any, name: str) -> list[Tensor]:
    tensors = list(value) if isinstance(value, list | tuple) else [value]
    tensors = [as_tensor(t, name) if isinstance(t, Sparse) else t for t in tensors]
    if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise TypeError(f"{name} must be a tensor or a list of tensors, got {describe(value)}")
    return tensors


def _require_tracking(tensors: list[Tensor], name: str) -> None:
    for tensor in tensors:
        if not tensor._stop_gradient and tensor.dtype in dtypes.INEXACT:
            return
    floats = [tensor for tensor in tensors if tensor.dtype in dtypes.INEXACT]
    if not floats:
        raise TypeError(f"{name} must be floating-point, got {describe(tensors[0])}")
    raise ValueError(
        f"{name} must have stop_gradient=False, got {describe(floats[0])} that is a constant. "
        "Set stop_gradient=False on an input before computing with it; to differentiate a "
        "gradient, compute it with create_graph=True"
    )


def _read_seed(seed: Any, output: Tensor, name: str) -> Tensor:
    if seed is None and output.program is None:
        return Tensor(np.ones(output.shape, output.dtype))
    if seed is None:
        return OPERATORS["ones_like"].function(output)
    if not isinstance(seed, Tensor):
        is_sparse = isinstance(seed, Sparse)
        seed = as_tensor(seed, name) if is_sparse else Tensor(read_array(seed, name, output.dtype))
    if seed.dtype != output.dtype:
        seed = seed.astype(output.dtype)
    return OPERATORS["same_shape"].function(seed, output, name)
