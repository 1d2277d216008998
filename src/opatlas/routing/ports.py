"""The arrays that go into a function and come out of it, with all their elements numbered."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from opatlas.calls.tree import Path
from opatlas.stored import storable
from opatlas.values.dtypes import FLOAT64, INEXACT, float_limits


@storable
@dataclass(frozen=True)
class Port:
    """One array that goes in or comes out. Its elements are numbered from `start`."""

    name: str
    values: np.ndarray
    start: int
    position: int = 0  # of the argument
    path: Path = ()  # within the argument or the result, if that is a list or a dict
    is_update: bool = False  # an argument that was written to, as it is afterwards

    @property
    def numbers(self) -> slice:
        return slice(self.start, self.start + self.values.size)

    def numbering(self) -> np.ndarray:
        return np.arange(self.numbers.start, self.numbers.stop).reshape(self.values.shape)

    def number(self, index: tuple[int, ...]) -> int:
        flat = 0
        for i, size in zip(index, self.values.shape):
            flat = flat * size + i
        return self.start + flat

    def index(self, number: int) -> tuple[int, ...]:
        return tuple(map(int, np.unravel_index(number - self.start, self.values.shape)))


def count(ports: list[Port]) -> int:
    return ports[-1].numbers.stop if ports else 0


def shapes_of(ports: list[Port]) -> list[tuple[int, ...]]:
    return [port.values.shape for port in ports]


def spell_shapes(ports: list[Port]) -> str:
    return ", ".join(f"{port.name} {port.values.shape}" for port in ports[:8])


def rounding_of(ports: list[Port]) -> float:
    """The relative rounding of the coarsest of their floats, and at least that of float64."""
    dtypes = [port.values.dtype for port in ports if port.values.dtype in INEXACT]
    return max(float(float_limits(dtype).eps) for dtype in [FLOAT64, *dtypes])


def port_of(ports: list[Port], number: int) -> Port:
    return ports[bisect_right(ports, number, key=lambda port: port.start) - 1]


def name_of(ports: list[Port], number: int, suffix: str = "") -> str:
    port = port_of(ports, number)
    index = ", ".join(map(str, port.index(number)))
    return f"{port.name}{suffix}[{index}]" if index else port.name + suffix


def elements_of(ports: list[Port]) -> np.ndarray:
    """All the ports' elements in one line, by number."""
    wide = np.complex128 if any(port.values.dtype.kind == "c" for port in ports) else np.float64
    return np.concatenate([np.empty(0, wide), *(p.values.astype(wide).ravel() for p in ports)])
