"""Finding a route by experiment: feed the function labelled elements and read them off.

1. Zeros show the constants.
2. Ones show how many elements meet in each output.
3. Where that is one, the element's number arrives a digit at a time.
4. Where it is more, each element is sent through alone.
5. The route must then predict the result for quite different values, or it is refused.
"""

from collections.abc import Callable

import numpy as np

from opatlas.routing.call import MAX_ELEMENTS, Call, Port, count, flatten
from opatlas.values.dtypes import INEXACT, float_limits

DIGIT_BITS = 7  # even bfloat16 holds every such digit exactly
MAX_SUMMED = 2**14  # sums cost one call for each element

Probe = Callable[[np.ndarray], np.ndarray]
Edges = tuple[np.ndarray, np.ndarray]  # element sources[k] arrives at output element targets[k]


def refuse(call: Call, evidence: str) -> ValueError:
    return ValueError(f"{call.caller}: f must only move elements and add them, but {evidence}")


@np.errstate(all="ignore")
def find_edges(call: Call, outputs: list[Port]) -> Edges:
    """The edges, in order of target. `outputs` is the result for the user's own values."""
    shapes, size = [port.values.shape for port in outputs], count(call.inputs)

    def probe(elements: np.ndarray) -> np.ndarray:
        try:
            ports = call.run(elements)
        except Exception as error:
            raise refuse(call, f"on other values it raises {error!r}") from error
        if [port.values.shape for port in ports] != shapes:
            raise refuse(call, "the shape of its result depends on the values")
        return flatten(ports)

    constants = probe(np.zeros(size))
    arrivals = np.where(constants == 0, probe(np.ones(size)).real, 0)
    if (odd := arrivals[~((arrivals >= 0) & (arrivals % 1 == 0))]).size:
        raise refuse(call, f"it scales or transforms them: ones come out as {odd[0]:.12g}")
    copied = _read_copies(call, probe, size, np.flatnonzero(arrivals == 1))
    if arrivals.sum() > MAX_ELEMENTS:
        raise ValueError(
            f"{call.caller}: f scales, or adds more than the limit of {MAX_ELEMENTS:,} terms"
        )
    summed = _read_sums(call, probe, size, np.flatnonzero(arrivals > 1))
    sources, targets = np.concatenate([copied, summed], axis=1)
    order = np.argsort(targets, kind="stable")
    edges = sources[order], targets[order]

    rng, own = np.random.default_rng(0), flatten(call.inputs)
    is_complex = np.concatenate(
        [np.full(p.values.size, p.values.dtype.kind == "c") for p in call.inputs]
    )
    for low, high in [(-6, -5), (-14, 8)] * (1 if size > 1000 else 4):
        trial = np.ldexp(rng.integers(-127, 128, size), rng.integers(low, high, size))
        trial = trial + 1j * trial[::-1] * is_complex if is_complex.any() else trial
        for elements in (trial, -trial):
            _confirm(call, edges, constants, outputs, elements, probe(elements), slack=0)
    if np.isfinite(own).all() and all(port.values.dtype in INEXACT for port in call.inputs):
        # These values, unlike the trials', may be rounded by a cast on the way.
        _confirm(call, edges, constants, outputs, own, flatten(outputs), slack=2**-7)
    return edges


def _read_copies(call: Call, probe: Probe, size: int, targets: np.ndarray) -> Edges:
    numbers, sources = np.arange(size), np.zeros_like(targets)
    for shift in range(0, max(size - 1, 0).bit_length(), DIGIT_BITS):
        digits = probe(numbers >> shift & (2**DIGIT_BITS - 1))[targets].real
        sources |= digits.astype(np.int64) << shift
    if ((sources < 0) | (sources >= size)).any():
        raise refuse(call, "it returns values that were not put in")
    return sources, targets


def _read_sums(call: Call, probe: Probe, size: int, targets: np.ndarray) -> Edges:
    if not targets.size:
        return targets, targets
    if size > MAX_SUMMED:
        raise ValueError(
            f"{call.caller}: f scales or adds elements, and sums are followed only up to the "
            f"limit of {MAX_SUMMED:,} input elements, got {size:,}"
        )
    reached = []
    for number in range(size):
        weights = probe(np.arange(size) == number)[targets]
        if (odd := weights[(weights != 0) & (weights != 1)]).size:
            raise refuse(
                call, f"it scales one, or adds it to itself: a lone 1 gives {odd[0].real:.4g}"
            )
        reached.append(targets[weights == 1])
    sources = np.repeat(np.arange(size), [len(found) for found in reached])
    return sources, np.concatenate([targets[:0], *reached])


def _confirm(
    call: Call,
    edges: Edges,
    constants: np.ndarray,
    outputs: list[Port],
    elements: np.ndarray,
    got: np.ndarray,
    slack: float,
) -> None:
    sources, targets = edges

    def total(terms: np.ndarray) -> np.ndarray:
        return np.bincount(targets, terms, minlength=len(got))

    arrived = elements[sources]
    expected = constants + total(arrived.real)
    if arrived.dtype.kind == "c":
        expected = expected + 1j * total(arrived.imag)
    wrong = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
    if not wrong.any():
        return
    # A copy is exact, but each addition may round, and a long sum may overflow.
    additions, scale = total(np.ones(len(sources))) - 1, total(np.abs(arrived))
    for port in outputs:
        if port.values.dtype in INEXACT:
            info = float_limits(port.values.dtype)
            part = slice(port.start, port.start + port.values.size)
            allowed = (additions[part] * float(info.eps) + slack) * scale[part]
            close = np.abs(got[part] - expected[part]) <= allowed + slack * float(info.tiny)
            wrong[part] &= ~close & (scale[part] <= float(info.max))
    if wrong.any():
        raise refuse(
            call, "what it does depends on their values: it scales, shifts, squares or sorts"
        )
