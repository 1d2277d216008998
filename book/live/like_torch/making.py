"""Making tensors. The random numbers are NumPy's, and are the same on every run."""

from collections.abc import Callable
from typing import Any

import numpy as np

import opatlas as oa

from .memory import Tensor, listed

# They say where a tensor lives and whether it wants a gradient. A picture depends on neither.
IGNORED = ("device", "requires_grad")
_bits = np.random.PCG64(0)
_random = np.random.Generator(_bits)


def manual_seed(seed: int) -> None:
    _bits.state = np.random.PCG64(seed).state


def _maker(make: Callable[..., Any]) -> Callable[..., Tensor]:
    def made(*args: Any, dtype: Any = None, **options: Any) -> Tensor:
        kept = {name: value for name, value in options.items() if name not in IGNORED}
        array = make(*args, **kept)
        return Tensor(oa.to_tensor(array, dtype))

    return made


def _plain(data: Any) -> Any:
    """Python's floats become float32, and its integers int64. An array keeps its dtype."""
    if isinstance(data, np.ndarray | Tensor):
        return np.array(data)
    array = np.array(data)
    return array.astype({"f": "float32", "i": "int64"}.get(array.dtype.kind, array.dtype))


def _sized(make: Callable[[list[int]], np.ndarray]) -> Callable[..., Tensor]:
    return _maker(lambda *sizes, size=None: np.asarray(make(listed(sizes or (size,))), "float32"))


def _like(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def like(input: Tensor, *args: Any, dtype: Any = None, **options: Any) -> Tensor:
        return make(input.shape, *args, dtype=dtype or input.dtype, **options)

    return like


def _new(make: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def new(input: Tensor, *args: Any, dtype: Any = None, **options: Any) -> Tensor:
        return make(*args, dtype=dtype or input.dtype, **options)

    return new


def _range(start: Any = 0, end: Any = None, step: Any = 1) -> np.ndarray:
    bounds = (0, start, step) if end is None else (start, end, step)
    return _plain(np.arange(*(np.asarray(bound).item() for bound in bounds)).tolist())


def _integers(*args: Any, size: Any = None) -> np.ndarray:
    *bounds, shape = args if size is None else (*args, size)
    return _random.integers(*bounds, size=shape, dtype=np.int64)


tensor = as_tensor = from_numpy = _maker(_plain)
zeros = empty = _sized(np.zeros)
ones = _sized(np.ones)
randn = _sized(lambda shape: _random.standard_normal(shape).round(2))
rand = _sized(lambda shape: _random.integers(1, 100, shape) / 100)
randint = _maker(_integers)
randperm = _maker(lambda n: _random.permutation(n).astype(np.int64))
arange = _maker(_range)
full = _maker(lambda size, fill_value: np.full(size, _plain(fill_value)))
eye = _maker(lambda n, m=None: np.eye(n, m, dtype="float32"))
linspace = _maker(lambda start, end, steps: np.linspace(start, end, steps, dtype="float32"))
zeros_like, ones_like, full_like = map(_like, [zeros, ones, full])
empty_like, randn_like, rand_like = map(_like, [empty, randn, rand])
new_zeros, new_ones, new_full = map(_new, [zeros, ones, full])
