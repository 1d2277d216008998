"""The operators beside a plain copy, PyTorch, Paddle and eager JAX. Inputs are tensors already."""

from _measure import race, store  # isort: skip

from functools import partial

import jax
import numpy as np
import paddle
import torch

import opatlas as oa
from test_costs import peak_bytes

rng = np.random.default_rng(0)

# Each result is about 50 MB in float32.
TILES = [
    ((1000,), (12_500,)),
    ((1000, 1000), (3, 4)),
    ((64, 64, 64), (4, 3, 4)),
    ((16, 32, 32, 32), (3, 2, 2, 2)),
    ((8, 8, 8, 8, 8), (3, 4, 2, 4, 4)),
    ((8, 8, 8, 8, 8, 6), (2, 2, 2, 2, 2, 2)),
]
AWKWARD_TILES = [
    ((1,), (12_500_000,)),
    ((3,), (4_000_000,)),
    ((1_000_000,), (12,)),
    ((2, 3), (1500, 1400)),
    ((4_000_000, 1), (1, 3)),
    ((2_000_000, 3), (1, 2)),
    ((50_000, 5), (1, 50)),
    ((2, 2, 2, 2, 2, 2), (8, 8, 8, 8, 8, 6)),
]
# How many rows are picked, the shape of one, heights that give few and many duplicates, and dtype.
PICKS = [
    (1_000_000, (), (1_000_000, 1000), "float32"),
    (200_000, (16,), (200_000, 1000), "float32"),
    (50_000, (128,), (50_000, 500), "float32"),
    (8192, (768,), (30_000, 100), "float32"),
    (1_000_000, (), (1_000_000, 1000), "float64"),
]


def floats(*shape, dtype=np.float32):
    return rng.standard_normal(shape, dtype)


def tiles():
    for shape, repeats in TILES + AWKWARD_TILES:
        case = " by ".join("×".join(map(str, sizes)) for sizes in (shape, repeats))
        yield {"case": case, "awkward": (shape, repeats) in AWKWARD_TILES}, floats(*shape), repeats


def against_a_copy(label, make):
    result = make().numpy()
    times = race({"opatlas": make, "copy": result.copy})
    return label | {"seconds": times, "peak bytes": peak_bytes(make), "bytes": result.nbytes}


def forward():
    yield against_a_copy({"case": "full"}, partial(oa.full, [3500, 3500], 7))
    yield against_a_copy({"case": "eye"}, partial(oa.eye, 3500))
    for label, x, repeats in tiles():
        yield against_a_copy(label, partial(oa.tile, oa.to_tensor(x), repeats))


def backward_passes(x, repeats):
    g = np.tile(x, repeats)
    ours, theirs = oa.to_tensor(x, stop_gradient=False), torch.tensor(x, requires_grad=True)
    paddles = paddle.to_tensor(x, stop_gradient=False)
    _, vjp = jax.vjp(lambda x: jax.numpy.tile(x, repeats), jax.numpy.asarray(x))
    again = {"retain_graph": True}
    return {
        "opatlas": partial(oa.grad, ours.tile(repeats), ours, oa.to_tensor(g)),
        "PyTorch": partial(
            torch.autograd.grad, theirs.tile(repeats), theirs, torch.tensor(g), **again
        ),
        "Paddle": partial(
            paddle.grad, paddles.tile(repeats), paddles, paddle.to_tensor(g), **again
        ),
        "JAX": partial(lambda g: jax.block_until_ready(vjp(g)), jax.numpy.asarray(g)),
    }


def backward():
    for label, x, repeats in tiles():
        passes = backward_passes(x, repeats)
        require_same(*(run() for run in passes.values()))
        yield label | {"seconds": race(passes, rounds=3)}


def require_same(ours, *others):
    """A race means nothing unless the contestants compute the same."""
    for theirs in others:
        for a, b in zip(ours, theirs, strict=True):
            a, b = np.asarray(a), np.asarray(b.detach() if isinstance(b, torch.Tensor) else b)
            # Loosely, since some of the peers add millions of terms to a running total.
            assert a.shape == b.shape and (a.size < 9 or abs(a - b).max() <= 0.01 * abs(a).max())


def tiny():
    x, g = floats(2, 3), floats(4, 6)
    ours = oa.to_tensor(x, stop_gradient=False), oa.to_tensor(g)
    theirs = torch.tensor(x, requires_grad=True), torch.tensor(g)
    for case, run in {
        "forward": lambda x, g: x.tile([2, 2]),
        "forward and backward": lambda x, g: x.tile([2, 2]).backward(g),
    }.items():
        contestants = {"opatlas": partial(run, *ours), "PyTorch": partial(run, *theirs)}
        yield {"case": case, "seconds": race(contestants, rounds=25)}


def sort_and_split(ids, count):
    shard = (ids % count).to(torch.uint8 if count <= 256 else torch.int16)  # these sort faster
    order = torch.sort(shard, stable=True).indices
    return ids[order].split(torch.bincount(shard, minlength=count).tolist())


def sharding():
    ids = rng.integers(0, 2**40, 10_000_000)
    for count in (3, 64, 1024):
        ours = partial(oa.split_ids, oa.to_tensor(ids), count)
        theirs = partial(sort_and_split, torch.tensor(ids), count)
        assert all(map(np.array_equal, ours(), [shard.numpy() for shard in theirs()]))
        times = race({"opatlas": ours, "PyTorch": theirs}, rounds=3)
        yield {"case": f"{count} shards", "seconds": times}


SPELLINGS = {
    "gather": (oa.gather, lambda x, ids: x.index_select(0, ids)),
    "embedding": (
        lambda x, ids: oa.embedding(ids, x),
        lambda x, ids: torch.nn.functional.embedding(ids, x),
    ),
    "scatter": (oa.scatter, lambda x, ids, rows: x.index_copy(0, ids, rows)),
    "scatter, adding": (
        partial(oa.scatter, overwrite=False),
        lambda x, ids, rows: x.index_fill(0, ids, 0).index_add_(0, ids, rows),
    ),
}


def there_and_back(function, grad, tensor, ids, arrays):
    x, *rest = inputs = [tensor(array, True) for array in arrays]
    ids = tensor(ids, False)
    g = tensor(floats(*function(x, ids, *rest).shape, dtype=arrays[0].dtype), False)
    return lambda: grad(function(x, ids, *rest), inputs, g)


def picking():
    ours = oa.grad, lambda array, tracked: oa.to_tensor(array, stop_gradient=not tracked)
    theirs = torch.autograd.grad, lambda array, tracked: torch.tensor(array, requires_grad=tracked)
    for count, row, heights, dtype in PICKS:
        for duplicates, height in zip(("few", "many"), heights):
            ids = rng.integers(0, height, count)
            x, rows = floats(height, *row, dtype=dtype), floats(count, *row, dtype=dtype)
            for name, (our_function, their_function) in SPELLINGS.items():
                if name == "embedding" and not row:
                    continue
                arrays = [x, rows] if name.startswith("scatter") else [x]
                contestants = {
                    "opatlas": there_and_back(our_function, *ours, ids, arrays),
                    "PyTorch": there_and_back(their_function, *theirs, ids, arrays),
                }
                label = {"case": name, "ids": count, "width": sum(row), "height": height}
                label |= {"duplicates": duplicates, "dtype": dtype}
                yield label | {"seconds": race(contestants)}


def cuts():
    x, functional = floats(2000, 2000), torch.nn.functional
    for case, ours, theirs in [
        ("x[1:-1]", lambda x: x[1:-1], lambda x: x[1:-1]),
        ("slice", lambda x: oa.slice(x, 0, 1, -1), lambda x: x[1:-1]),
        ("constant pad", lambda x: oa.pad(x, [1] * 4), lambda x: functional.pad(x, [1] * 4)),
    ]:
        a, b = oa.to_tensor(x, stop_gradient=False), torch.tensor(x, requires_grad=True)
        g = floats(*ours(a).shape)
        passes = {
            "opatlas": partial(oa.grad, ours(a), a, oa.to_tensor(g)),
            "PyTorch": partial(torch.autograd.grad, theirs(b), b, torch.tensor(g), True),
        }
        require_same(*(run() for run in passes.values()))
        yield {"case": case, "seconds": race(passes)}


if __name__ == "__main__":
    store("forward", forward())
    store("tile backward", backward())
    store("tiny tile", tiny())
    store("split_ids", sharding())
    store("rows", picking())
    store("cuts", cuts())
