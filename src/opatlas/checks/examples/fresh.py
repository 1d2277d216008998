"""Weights that are all ones or all zeros hide what is done with them, so they are moved."""

import zlib

import numpy as np

from opatlas.values.dtypes import FLOATS, cast

FAINT = 0.01  # a scale below this would go on hiding its branch


def is_constant(array: np.ndarray) -> bool:
    return bool((array == array.flat[0]).all()) if array.size else True


def is_fresh(array: np.ndarray) -> bool:
    """A lone number was chosen on purpose, unless it is 0 or 1."""
    if array.dtype not in FLOATS or not array.size or not np.isfinite(array.flat[0]):
        return False
    return is_constant(array) and (array.size > 1 or array.flat[0] in (0, 1))


def moved(array: np.ndarray, name: str = "") -> np.ndarray:
    """Other values of the same sign. Under one name, a matrix and its transpose get the same."""
    rng, value = np.random.default_rng(zlib.crc32(name.encode())), float(array.flat[0])
    shape = array.squeeze().shape
    is_turned = len(shape) == 2 and shape[0] > shape[1]
    noise = rng.uniform(-0.5, 0.5, shape[::-1]).T if is_turned else rng.uniform(-0.5, 0.5, shape)
    if len(shape) == 2 and shape[0] == shape[1]:
        noise = (noise + noise.T) / 2
    if value:
        noise = (1 + noise) * (value if abs(value) > FAINT else np.sign(value))
    elif len(shape) > 1:  # so that a product with it keeps its size
        noise = noise / np.sqrt(array.size / max(shape))
    return cast(np.ascontiguousarray(noise).reshape(array.shape), array.dtype)
