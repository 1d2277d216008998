"""JAX with 64-bit types on, one operator at a time or through jax.jit."""

import re
from typing import Any

import numpy as np

from opatlas.frameworks import numpy
from opatlas.frameworks.backend import Backend, Function, floats

_OWN = {
    "repeat_interleave": (
        "# Under jit, an array of counts also needs total_repeat_length.\n"
        "jnp.repeat(x, repeats, axis)"
    ),
    "split": (
        "n = num_or_sections  # jnp.split reads a list as places to cut, not as sizes\n"
        "jnp.split(x, n, axis) if isinstance(n, int) else jax.lax.split(x, n, axis)"
    ),
    "put_along_axis": numpy.KEY
    + 'at = arr.at[tuple(key)]\nat.add(values) if reduce == "add" else at.set(values)',
    "scatter": (
        "# Without overwrite the old row is still lost, so clear it before adding.\n"
        "x.at[index].set(updates) if overwrite else x.at[index].set(0).at[index].add(updates)"
    ),
    "one_hot": 'jax.nn.one_hot(x, num_classes, dtype="float32")',
}
SPELLINGS = {
    name: re.sub(r"\bnp\.", "jnp.", code) for name, code in (numpy.SPELLINGS | _OWN).items()
}


class Jax(Backend):
    name, title, spellings = "jax", "JAX", SPELLINGS
    lacks_dtype = "Array boolean indices must be concrete"  # jit cannot size a result by its data

    def start(self) -> None:
        self.jax = self.require("jax")
        self.scope = {"jax": self.jax, "jnp": self.jax.numpy}
        platform, _, number = self.device.partition(":")
        try:
            self.place = self.jax.devices(platform or "?")[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise self.no_device(error) from None

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        jax, followed = self.jax, floats(arrays)

        def backward(g: Any, *tensors: Any) -> Any:
            def of_floats(*inputs: Any) -> Any:
                changed = dict(zip(followed, inputs))
                return function(*[changed.get(n, tensor) for n, tensor in enumerate(tensors)])

            return jax.vjp(of_floats, *[tensors[n] for n in followed])[1](g)

        call, args = (function, arrays) if g is None else (backward, [g, *arrays])
        with jax.enable_x64(True), jax.default_device(self.place):
            return (jax.jit(call) if self.compiled else call)(*jax.device_put(args, self.place))
