"""`backward` and `grad`: reading their arguments, and keeping what the backward pass finds."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from opatlas.core.backward import Wanted, pull_back
from opatlas.core.operator import identity
from opatlas.core.tensor import Sparse, Tensor, as_tensor
from opatlas.declare.habits import with_habits
from opatlas.eager.modes import Taping
from opatlas.ops.casting import converted, detach, same_shape
from opatlas.ops.full import ones_like, zeros_like
from opatlas.ops.reductions import add_n
from opatlas.values import dtypes
from opatlas.values.arrays import read_array, read_flag
from opatlas.values.messages import describe

_adding_to_grad = threading.Lock()


def backward(self: Tensor, grad_tensor: Any = None, retain_graph: bool | None = None) -> None:
    """Send ``grad_tensor`` (ones by default) back along the tape, adding to each ``grad``.

    The tape is always kept, so ``retain_graph`` changes nothing.
    """
    _read_option(retain_graph, "backward: retain_graph")
    _require_tracking([self], "backward: the tensor")
    seed = _read_seed(grad_tensor, self, "backward: grad_tensor")
    if seed.program is not None:
        raise TypeError(f"backward: grad_tensor must have values, got {seed}")
    found = _pull_back("backward", [self], [seed], _keeps_grad, create_graph=False)
    with _adding_to_grad:
        for tensor, g in found.items():
            tensor._grad_total = _accumulate(tensor._grad_total, g)


def _read_option(value: Any, name: str) -> bool | None:
    return None if value is None else read_flag(value, name)


def _keeps_grad(tensor: Tensor) -> bool:
    return tensor.step is None or tensor._retains_grad


def _accumulate(total: Any, g: Any) -> Any:
    if total is None:
        return g._array if isinstance(g, Tensor) else g
    if not isinstance(total, np.ndarray):
        if isinstance(g, Sparse):
            return total.joined([g])
        total = total.to_dense()._array
    # From the second call on the total is kept wide, so that it is rounded only when read.
    term = as_tensor(g, "backward: a gradient")._array
    with np.errstate(all="ignore"):
        return np.asarray(np.add(total, term, dtype=dtypes.widest(term.dtype)))


def _add(shares: list[Any]) -> Any:
    if len(shares) == 1:
        return shares[0]
    if all(isinstance(share, Sparse) for share in shares):
        return shares[0].joined(shares[1:])
    return add_n([as_tensor(share, "a gradient") for share in shares])


def _pull_back(
    caller: str,
    outputs: Sequence[Tensor],
    seeds: Sequence[Tensor],
    is_wanted: Wanted,
    create_graph: bool,
) -> dict[Tensor, Any]:
    try:
        with Taping(create_graph):
            return pull_back(outputs, seeds, is_wanted, _add)
    except ValueError as error:  # it names an operator that the user never called
        error.args = (f"{caller}: a step of the gradient cannot be taken: {error}",)
        raise


@with_habits
def grad(
    outputs: Any,
    inputs: Any,
    grad_outputs: Any = None,
    create_graph: bool = False,
    *,
    retain_graph: bool | None = None,
    allow_unused: bool | None = None,
) -> list[Tensor]:
    """The gradient of ``outputs`` with respect to each of ``inputs``, leaving ``x.grad`` alone.

    Each argument is a tensor or a list of them. ``grad_outputs`` are the gradients that the
    outputs start from, ones by default. With ``create_graph=True`` the results can be
    differentiated in their turn. A gradient that comes from a sparse :func:`embedding` alone is a
    :class:`SelectedRows`. The tape is always kept, so ``retain_graph`` changes nothing.

    An input that no output depends on gets zeros. As in Paddle, ``allow_unused=True`` gives None
    for it instead, and ``allow_unused=False`` makes it an error.

    >>> x = oa.to_tensor(2.0, stop_gradient=False)
    >>> [slope] = oa.grad(x**3, x, create_graph=True)
    >>> slope.item(), oa.grad(slope, x)[0].item()
    (12.0, 12.0)
    """
    create_graph = read_flag(create_graph, "grad: create_graph")
    names = ("grad: outputs", "grad: inputs", "grad: grad_outputs")
    _read_option(retain_graph, "grad: retain_graph")
    allow_unused = _read_option(allow_unused, "grad: allow_unused")
    return differentiate(outputs, inputs, grad_outputs, create_graph, "grad", names, allow_unused)


def differentiate(
    outputs: Any,
    inputs: Any,
    seeds: Any,
    create_graph: bool,
    caller: str,
    names: Sequence[str],
    allow_unused: bool | None = None,
) -> list[Any]:
    """What eager `grad` and static `gradients` share. `names` are their words for the arguments."""
    outputs_name, inputs_name, seeds_name = names
    if seeds is not None and isinstance(outputs, Tensor) and not _holds_tensors(seeds):
        seeds = [seeds]  # nested lists of numbers: one seed, not a list of them
    outputs, inputs = _read_tensors(outputs, outputs_name), _read_tensors(inputs, inputs_name)
    _require_tracking(outputs, f"{outputs_name}: at least one")
    if not isinstance(seeds, (list, tuple)):
        seeds = [None] * len(outputs) if seeds is None else [seeds]
    if len(seeds) != len(outputs):
        raise ValueError(f"{seeds_name} must have {len(outputs)} entries, got {len(seeds)}")

    seeds = [_read_seed(seed, y, seeds_name) for seed, y in zip(seeds, outputs)]
    found = _pull_back(caller, outputs, seeds, set(inputs).__contains__, create_graph)
    for k, x in enumerate(inputs):
        if x in found or allow_unused:
            continue
        _require_tracking([x], f"{inputs_name}: each")
        if allow_unused is False:
            rule = "must each lead to an output, since allow_unused is False"
            raise ValueError(f"{inputs_name} {rule}, but input {k} does not")
    results = [found[x] if x in found else zeros_like(x) for x in inputs]
    # The flag set below must not land on the caller's own seed, or on a variable in use.
    shared = {*seeds, *(result for result in results if getattr(result, "used", False))}
    fresh = identity if create_graph else detach
    results = [fresh(result) if result in shared else result for result in results]
    for result in results:
        # Even a constant has a next derivative: zero.
        getattr(result, "values", result).stop_gradient = not create_graph
    return [None if allow_unused and x not in found else dx for x, dx in zip(inputs, results)]


def _holds_tensors(value: Any) -> bool:
    return isinstance(value, (list, tuple)) and any(
        entry is None or getattr(entry, "ndim", 0) or isinstance(entry, Tensor) for entry in value
    )


def _read_tensors(value: Any, name: str) -> list[Tensor]:
    tensors = value if isinstance(value, (list, tuple)) else [value]
    if not tensors or not all(isinstance(tensor, (Tensor, Sparse)) for tensor in tensors):
        found = describe(value)
        if isinstance(value, np.ndarray | np.generic):
            found = "a NumPy array, which has no tape; compute it with opatlas's operators"
        raise TypeError(f"{name} must be a tensor or a list of tensors, got {found}")
    return [as_tensor(tensor, name) for tensor in tensors]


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
    if seed is None:
        return Tensor(np.ones(*output.spec)) if output.program is None else ones_like(output)
    if not isinstance(seed, Tensor):
        is_sparse = isinstance(seed, Sparse)
        seed = as_tensor(seed, name) if is_sparse else Tensor(read_array(seed, name, output.dtype))
    return same_shape(converted(seed, output.dtype, name), output, name)
