"""einsum, made of diagonals, transposes, sums and matrix products."""

import math
import re
from typing import Any, NamedTuple

from opatlas.core.tensor import Tensor, as_tensor
from opatlas.declare.decorators import raised_within
from opatlas.declare.habits import with_habits
from opatlas.ops.diagonals import diagonal
from opatlas.values.messages import brief, describe

MAX_EQUATION = 1_000  # characters


class _Named(NamedTuple):
    """A tensor with a name for each axis. Those under `...` are counted from its end."""

    x: Tensor
    names: list[str]

    def sizes_of(self, names: list[str]) -> list[Any]:
        return [self.x.sizes[self.names.index(name)] for name in names]

    def ordered(self, names: list[str]) -> Tensor:
        """With the axes in this order, and all others summed away."""
        unwanted = [axis for axis, name in enumerate(self.names) if name not in names]
        left = [name for name in self.names if name in names]
        x = self.x.sum(unwanted, self.x.dtype) if unwanted else self.x
        return x.transpose([left.index(name) for name in names])


@with_habits
def einsum(equation: str, *operands: Any) -> Tensor:
    """Multiply along the axes that share a letter, and sum over the letters missing after ``->``.

    With no ``->``, the result has the letters that occur once, in alphabetical order. ``...``
    stands for any further axes, and an axis of size 1 is broadcast.

    >>> oa.einsum("ik,kj->ij", [[1, 2]], [[3], [4]])
    Tensor([[11]], dtype=int64)
    """
    if len(operands) == 1 and isinstance(operands[0], list | tuple) and "," in str(equation):
        operands = tuple(operands[0])
    tensors = [as_tensor(x, f"einsum: operands[{k}]") for k, x in enumerate(operands)]
    terms, wanted = _parse(equation, tensors)
    try:
        first, *rest = map(_without_repeats, _broadcast(terms))
        for k, term in enumerate(rest):
            needed = {*wanted, *(name for later in rest[k + 1 :] for name in later.names)}
            first = _product(first, term, needed)
        return first.ordered(wanted)
    except (TypeError, ValueError, IndexError) as error:
        raised_within("einsum", error)
        raise


def _parse(equation: Any, tensors: list[Tensor]) -> tuple[list[_Named], list[str]]:
    """The operands with their axes named, and the names of the result's."""
    if not isinstance(equation, str):
        raise TypeError(f"einsum: equation must be a string, got {describe(equation)}")
    text = equation.replace(" ", "")
    inputs, arrow, output = text.partition("->")
    parts = inputs.split(",")
    if len(text) > MAX_EQUATION or not all(map(_is_subscripts, [*parts, output])):
        raise ValueError(f"einsum: equation must be like 'ik,kj->ij', got {brief(equation)}")
    if len(parts) != len(tensors):
        rule = f"must be {len(parts)}, as in the equation"
        raise ValueError(f"einsum: the number of operands {rule}, got {len(tensors)}")
    terms = [_Named(x, _names(part, x.ndim)) for part, x in zip(parts, tensors)]
    for k, (x, names) in enumerate(terms):
        if len(names) != x.ndim:
            rule = f"must have an axis for each letter of {parts[k]!r}"
            raise ValueError(f"einsum: operands[{k}] {rule}, got shape {x.shape}")
    used = [name for term in terms for name in term.names]
    further = len({name for name in used if not name.isalpha()})
    if not arrow:
        output = "..." + "".join(sorted(n for n in used if n.isalpha() and used.count(n) == 1))
    wanted = _names(output, further + len(output.replace("...", "")))
    if len(set(wanted)) < len(wanted) or not set(wanted) <= set(used):
        rule = "must give the result only letters of the operands, each once"
        raise ValueError(f"einsum: equation {rule}, got {brief(equation)}")
    if further and "..." not in output:
        raise ValueError(f"einsum: equation must keep ... in the result, got {brief(equation)}")
    return terms, wanted


def _is_subscripts(part: str) -> bool:
    return bool(re.fullmatch(r"[a-zA-Z]*(\.\.\.[a-zA-Z]*)?", part))


def _names(part: str, rank: int) -> list[str]:
    before, dots, after = part.partition("...")
    further = rank - len(before + after) if dots else 0
    return [*before, *(f"...[{place}]" for place in range(-further, 0)), *after]


def _broadcast(terms: list[_Named]) -> list[_Named]:
    """An axis of size 1 is dropped where another operand has its name on a larger one."""
    sizes: dict[str, set[int]] = {}
    for x, names in terms:
        for name, size in zip(names, x.shape):
            sizes.setdefault(name, set()).add(size)
        if any(len({n for a, n in zip(names, x.shape) if a == name} - {-1}) > 1 for name in names):
            rule = "must have one size for a letter that it repeats"
            raise ValueError(f"einsum: an operand {rule}, got shape {x.shape}")
    for name, found in sizes.items():
        if len(found - {1, -1}) > 1:
            raise ValueError(
                f"einsum: the axes named {name} must be of one size, got {sorted(found)}"
            )
    narrowed = []
    for x, names in terms:
        stays = [size != 1 or sizes[name] == {1} for name, size in zip(names, x.shape)]
        key = tuple(slice(None) if is_kept else 0 for is_kept in stays)
        narrowed.append(_Named(x[key], [name for name, is_kept in zip(names, stays) if is_kept]))
    return narrowed


def _without_repeats(term: _Named) -> _Named:
    """A letter that occurs twice in one operand picks its diagonal."""
    x, names = term
    while repeated := [name for name in names if names.count(name) > 1]:
        pair = [axis for axis, name in enumerate(names) if name == repeated[0]][:2]
        x = diagonal(x, 0, *pair)
        names = [*(name for axis, name in enumerate(names) if axis not in pair), repeated[0]]
    return _Named(x, names)


def _product(a: _Named, b: _Named, needed: set[str]) -> _Named:
    """One batch of matrix products, so that no table of all the terms is ever made."""
    batch = [name for name in a.names if name in b.names and name in needed]
    inner = [name for name in a.names if name in b.names and name not in needed]
    rows = [name for name in a.names if name not in b.names and name in needed]
    columns = [name for name in b.names if name not in a.names and name in needed]

    def as_matrices(term: _Named, down: list[str], across: list[str]) -> Tensor:
        sides = [math.prod(term.sizes_of(names)) for names in (down, across)]
        return term.ordered(batch + down + across).reshape([*term.sizes_of(batch), *sides])

    out = as_matrices(a, rows, inner) @ as_matrices(b, inner, columns)
    shape = [*out.sizes[:-2], *a.sizes_of(rows), *b.sizes_of(columns)]
    return _Named(out.reshape(shape), batch + rows + columns)
