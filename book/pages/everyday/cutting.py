"""Cutting, joining and turning."""

from pages.everyday.table import everyday

everyday(
    "split(x, n, axis)",
    "into n equal parts",
    numpy="xp.split(x, n, axis)",
    torch="torch.chunk(x, n, axis)",
    onnx="op.Split(x, axis=axis, num_outputs=n)",
)
everyday(
    "split(x, sizes, axis)",
    "into parts of given sizes",
    numpy="numpy.split(x, numpy.cumsum(sizes)[:-1], axis)",
    torch="torch.split(x, sizes, axis)",
    jax="jax.lax.split(x, sizes, axis)",
    onnx="op.Split(x, sizes, axis=axis)",
)
everyday(
    "chunk(x, chunks, axis)",
    numpy="xp.split(x, chunks, axis)",
    torch="torch.chunk(x, chunks, axis)",
    onnx="op.Split(x, axis=axis, num_outputs=chunks)",
)
everyday(
    "slice(x, [1], [start], [end])",
    "along axis 1",
    numpy="x[:, start:end]",
    torch="x[:, start:end]",
    onnx="op.Slice(x, [start], [end], [1])",
)
everyday(
    "x[i, start:end:step]",
    "part of row i",
    **dict.fromkeys(["paddle", "numpy"], "x[i, start:end:step]"),
    torch="x[i, start:end:step]  # step > 0",
    onnx="op.Slice(op.Gather(x, i), [start], [end], [0], [step])",
)
everyday(
    "x[rows, columns]",
    "with two arrays of indices",
    **dict.fromkeys(["paddle", "numpy", "torch"], "x[rows, columns]"),
    onnx="op.GatherND(x, op.Concat(op.Unsqueeze(rows, [-1]), op.Unsqueeze(columns, [-1]), axis=-1))",
)
everyday(
    "pad(x, [left, right, top, bottom])",
    "a border of zeros, on NCHW images",
    numpy="xp.pad(x, [(0, 0), (0, 0), (top, bottom), (left, right)])",
    torch="torch.nn.functional.pad(x, [left, right, top, bottom])",
    onnx="op.Pad(x, [0, 0, top, left, 0, 0, bottom, right])",
)
everyday(
    'pad(x, [left, right], mode="reflect")',
    "mirroring each row of a matrix",
    paddle='paddle.nn.functional.pad(x[None], [left, right], mode="reflect")[0]',
    numpy='xp.pad(x, [(0, 0), (left, right)], mode="reflect")',
    torch='torch.nn.functional.pad(x, [left, right], mode="reflect")',
    onnx='op.Pad(x, [0, left, 0, right], mode="reflect")',
)
for mode, in_numpy, border in [
    ("reflect", "reflect", "the mirror image"),
    ("replicate", "edge", "the edge"),
    ("circular", "wrap", "the other side"),
]:
    everyday(
        f'pad(x, [p] * 4, mode="{mode}")',
        f"a border of {border}, on NCHW images",
        numpy=f'xp.pad(x, [(0, 0), (0, 0), (p, p), (p, p)], mode="{in_numpy}")',
        torch=f'torch.nn.functional.pad(x, [p] * 4, mode="{mode}")',
        onnx=f'op.Pad(x, [0, 0, p, p] * 2, mode="{in_numpy}")',
    )
everyday(
    "flip(x, axis)",
    "along one axis",
    numpy="xp.flip(x, axis)",
    torch="torch.flip(x, [axis])",
    onnx="op.Slice(x, [-1], [-2**63], [axis], [-1])",
)
everyday(
    "roll(x, shift, axis)",
    "along one axis",
    numpy="xp.roll(x, shift, axis)",
    torch="torch.roll(x, shift, axis)",
    onnx="op.Gather(x, numpy.roll(range(x.shape[axis]), shift), axis=axis)",
)
everyday(
    "diag(x)",
    "a matrix from a vector",
    numpy="xp.diag(x)",
    torch="torch.diag(x)",
    onnx="op.Where(numpy.eye(len(x), dtype=bool), x, numpy.zeros_like(x))",
)
everyday(
    "diagonal(x)",
    "of a square matrix",
    numpy="xp.diagonal(x)",
    torch="torch.diagonal(x)",
    onnx='op.Einsum(x, equation="ii->i")',
)
everyday(
    "unfold(x, k, s)",
    "k × k windows at stride s, where x has shape (n, c, h, w)",
    numpy="""windows = numpy.lib.stride_tricks.sliding_window_view(x, (k, k), (2, 3))
        windows[:, :, ::s, ::s].transpose(0, 1, 4, 5, 2, 3).reshape(n, c * k * k, -1)""",
    torch="torch.nn.functional.unfold(x, k, stride=s)",
    jax="""windows = jax.lax.conv_general_dilated_patches(x, (k, k), (s, s), "VALID")
        windows.reshape(n, c * k * k, -1)""",
    onnx="""picks = numpy.eye(c * k * k, dtype=x.dtype).reshape(-1, c, k, k)
        op.Reshape(op.Conv(x, picks, strides=[s, s]), [n, c * k * k, -1])""",
)
everyday(
    "fold(x, [h, w], k, k)",
    "k × k patches that do not overlap, for n images",
    numpy="""patches = x.reshape(n, -1, k, k, h // k, w // k)
        patches.transpose(0, 1, 4, 2, 5, 3).reshape(n, -1, h, w)""",
    torch="torch.nn.functional.fold(x, [h, w], k, stride=k)",
    onnx="op.Col2Im(x, [h, w], [k, k], strides=[k, k])",
)
