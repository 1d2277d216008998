"""concat and stack join tensors, and split and unstack cut one apart, each the other's gradient."""

import itertools
from typing import Annotated, Any

import numpy as np

from opatlas.core.tensor import Tensor
from opatlas.declare import Axis, Data, Int, Kind, Parts, composite, operator, with_rank
from opatlas.declare.readers import read_axis, read_int, read_numbers, require_part_count
from opatlas.ops.full import zeros_like
from opatlas.values.arrays import SEQUENCES, shape_of
from opatlas.values.messages import describe
from opatlas.values.places import on_axis
from opatlas.values.shapes import MAX_PARTS, UNKNOWN, Shape, Spec, clash, with_size


def _common(shapes: list[Shape], rule: str, parts: list[Spec]) -> Shape:
    """The one shape that all of `shapes` must be, with each size that any of them knows."""
    known = shapes[0]
    for k, shape in enumerate(shapes):
        if clash(shape, known):
            raise ValueError(f"{rule}, got {parts[0].shape} and, as x[{k}], {parts[k].shape}")
        known = tuple(n if m is UNKNOWN else m for m, n in zip(known, shape))
    return known


def _concat_shape(parts: list[Spec], axis: int) -> Spec:
    rule = f"concat: x must hold tensors that differ in shape only on axis {axis}"
    masked = [tuple(0 if k == axis else n for k, n in enumerate(part.shape)) for part in parts]
    shape = _common(masked, rule, parts)
    return Spec(with_size(shape, axis, sum(part.shape[axis] for part in parts)), parts[0].dtype)


@operator(
    shape=_concat_shape,
    vjp=lambda g, parts, axis: split(g, [part.sizes[axis] for part in parts], axis),
)
def concat(x: Parts, axis: Axis = 0) -> np.ndarray:
    """Join a list of tensors end to end along ``axis``. They share a dtype and their other sizes.

    >>> oa.concat([[1, 2], [3]]).tolist()
    [1, 2, 3]
    """
    return np.concatenate(x, axis)


NewAxis = Annotated[Any, Kind("int", with_rank(read_axis, new_axes=1))]


def _stack_shape(parts: list[Spec], axis: int) -> Spec:
    shape = _common([part.shape for part in parts], "stack: x must hold one shape", parts)
    return Spec((*shape[:axis], len(parts), *shape[axis:]), parts[0].dtype)


@operator(shape=_stack_shape, vjp=lambda g, parts, axis: unstack(g, axis, len(parts)))
def stack(x: Parts, axis: NewAxis = 0) -> np.ndarray:
    """Join a list of tensors of one shape and dtype along a new axis, the result's ``axis``.

    >>> oa.stack([[1, 2], [3, 4]], axis=1).tolist()
    [[1, 3], [2, 4]]
    """
    return np.stack(x, axis)


def _read_sections(value: Any, name: str, before: list[Any]) -> int | Shape:
    if isinstance(value, SEQUENCES) or shape_of(value):
        sections = read_numbers(value, MAX_PARTS, name)
        require_part_count(len(sections), name)
        return sections
    count = read_int(value, name)
    require_part_count(count, name)
    return count


Sections = Annotated[Any, Kind("ints", _read_sections)]


def _lengths(size: int, sections: int | Shape) -> list[int]:
    def refuse(rule: str) -> ValueError:
        got = sections if isinstance(sections, int) else describe(list(sections))
        return ValueError(f"split: num_or_sections {rule}, got {got}")

    if isinstance(sections, int):
        if size % sections != 0:
            raise refuse(f"must divide the size of the axis, {size}")
        return [size // sections] * sections
    if any(n < -1 for n in sections) or sum(n == -1 for n in sections) > 1:
        raise refuse("must hold no negative number but a single -1")
    rest = size - sum(0 if n == -1 else n for n in sections)
    if rest < 0 or (rest > 0 and -1 not in sections):
        raise refuse(f"must add up to the size of the axis, {size}")
    return [rest if n == -1 else n for n in sections]


def _split_shapes(x: Spec, sections: int | Shape, axis: int) -> list[Spec]:
    return [Spec(with_size(x.shape, axis, n), x.dtype) for n in _lengths(x.shape[axis], sections)]


def _split_vjp(g: dict[int, Tensor], x: Tensor, sections: int | Shape, axis: int) -> Tensor:
    """A piece that went unused has no gradient, and sends back zeros."""
    pieces = enumerate(split(x, sections, axis))
    return concat([g[k] if k in g else zeros_like(piece) for k, piece in pieces], axis)


@operator(shape=_split_shapes, vjp=_split_vjp)
def split(x: Data, num_or_sections: Sections, axis: Axis = 0) -> list[np.ndarray]:
    """Cut ``x`` along ``axis``, into that number of equal parts or into parts of the listed sizes.

    One listed size may be -1, for what is left over.

    >>> [part.tolist() for part in oa.split([1, 2, 3, 4], [1, -1])]
    [[1], [2, 3, 4]]
    """
    cuts = itertools.accumulate(_lengths(x.shape[axis], num_or_sections), initial=0)
    return [x[on_axis(axis, slice(*cut))] for cut in itertools.pairwise(cuts)]


@composite
def chunk(x: Data, chunks: Int, axis: Axis = 0) -> list[Tensor]:
    """Another name for :func:`split` into equal parts. Unlike PyTorch's, none may be short.

    >>> [part.tolist() for part in oa.chunk([1, 2, 3, 4], 2)]
    [[1, 2], [3, 4]]
    """
    require_part_count(chunks, "chunk: chunks")
    size = x.spec.shape[axis]
    if size % chunks != 0:
        raise ValueError(f"chunk: chunks must divide the size of the axis, {size}, got {chunks}")
    return split(x, chunks, axis)


@composite
def unstack(x: Data, axis: Axis = 0, num: Int | None = None) -> list[Tensor]:
    """Undo :func:`stack`: the slices along ``axis``. ``num`` is their count, if that is unknown.

    >>> [part.tolist() for part in oa.unstack([[1, 2], [3, 4]], axis=1)]
    [[1, 3], [2, 4]]
    """
    size = x.spec.shape[axis]
    count = size if num is None else num
    if count != size or (size is UNKNOWN and not count > 0):
        rule = "be given for an unknown size" if size is UNKNOWN else f"be the axis's size, {size}"
        raise ValueError(f"unstack: num must {rule}, got {num}")
    require_part_count(count or 1, "unstack: the result")
    return [part[on_axis(axis, 0)] for part in split(x, [1] * count, axis)] if count else []


@composite
def unbind(input: Data, axis: Axis = 0) -> list[Tensor]:
    """Another name for :func:`unstack`.

    >>> [part.item() for part in oa.unbind([1, 2])]
    [1, 2]
    """
    return unstack(input, axis)
