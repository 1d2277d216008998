"""The spellings of concat and stack, and of the operators that undo them."""

from typing import Any

import numpy

from opatlas.frameworks.spellings.table import NAMES, another_name, spell

spell(
    "concat",
    "np.concatenate torch.cat op.Concat",
    paddle="paddle.concat(x, axis)",
    numpy="xp.concatenate(x, axis)",
    torch="torch.cat(x, axis)",
    onnx="op.Concat(*x, axis=axis)",
)
spell(
    "stack",
    "np.stack torch.stack op.ConcatFromSequence",
    paddle="paddle.stack(x, axis)",
    numpy="xp.stack(x, axis)",
    torch="torch.stack(x, axis)",
    onnx="op.Concat(*[op.Unsqueeze(part, [axis]) for part in x], axis=axis)",
)


def split_in_numpy(x: Any, num_or_sections: Any, axis: int) -> Any:
    n = num_or_sections  # numpy.split reads a list as places to cut, not as sizes
    return numpy.split(x, n if isinstance(n, int) else numpy.cumsum(n)[:-1], axis)


def split_in_torch(x: Any, num_or_sections: Any, axis: int, *, torch: Any) -> Any:
    n = num_or_sections  # torch.split reads a number as the size of a part, not as a count
    return torch.split(x, x.shape[axis] // n if isinstance(n, int) else n, axis)


def split_in_jax(x: Any, num_or_sections: Any, axis: int, *, jax: Any) -> Any:
    n = num_or_sections  # jax.numpy.split reads a list as places to cut, not as sizes
    return jax.numpy.split(x, n, axis) if isinstance(n, int) else jax.lax.split(x, n, axis)


def split_in_onnx(x: Any, num_or_sections: Any, axis: int, *, op: Any) -> Any:
    n = num_or_sections
    return op.Split(x, axis=axis, num_outputs=n) if isinstance(n, int) else op.Split(x, n, axis=axis)


spell(
    "split",
    "np.split np.array_split torch.split torch.chunk op.Split",
    paddle="paddle.split(x, num_or_sections, axis)",
    numpy=split_in_numpy,
    torch=split_in_torch,
    jax=split_in_jax,
    onnx=split_in_onnx,
)
another_name("chunk", "split", "np.split torch.chunk op.Split")
spell(
    "unstack",
    "np.unstack torch.unbind op.SplitToSequence",
    paddle="paddle.unstack(x, axis)",
    numpy="xp.unstack(x, axis=axis)",
    torch="torch.unbind(x, axis)",
    onnx="[op.Gather(x, i, axis=axis) for i in range(x.shape[axis])]",
)
another_name("unbind", "unstack", NAMES["unstack"])
