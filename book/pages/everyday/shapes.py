"""Shapes and copies."""

from pages.everyday.table import everyday

everyday("tile", onnx="op.Tile(x, repeat_times)  # one count for each axis")
everyday(
    "tile(x, [2, 1])",
    "a matrix, and a copy below it",
    numpy="xp.tile(x, [2, 1])",
    torch="x.repeat(2, 1)",
    onnx="op.Tile(x, [2, 1])",
)
everyday("transpose", onnx="op.Transpose(x, perm=perm)")
everyday(
    "transpose(x, [0, 2, 1])",
    "swapping two of three axes",
    numpy="xp.swapaxes(x, 1, 2)",
    torch="x.transpose(1, 2)",
    onnx="op.Transpose(x, perm=[0, 2, 1])",
)
everyday("broadcast_to", torch="torch.broadcast_to(x, shape)")
everyday(
    "repeat_interleave",
    jax="jax.numpy.repeat(x, repeats, axis)",
    onnx="op.Gather(x, numpy.repeat(range(x.shape[axis]), repeats), axis=axis)",
)
everyday("squeeze", torch="torch.squeeze(x, axis)", onnx="op.Squeeze(x, [axis])")
everyday(
    "unsqueeze(x, axis)",
    "one new axis",
    numpy="xp.expand_dims(x, axis)",
    torch="torch.unsqueeze(x, axis)",
    onnx="op.Unsqueeze(x, [axis])",
)
everyday(
    "flatten(x, 1)",
    "all axes but the first",
    numpy="x.reshape(len(x), -1)",
    torch="torch.flatten(x, 1)",
    onnx="op.Flatten(x, axis=1)",
)
everyday(
    "moveaxis(x, 1, -1)",
    "from NCHW to NHWC",
    numpy="xp.moveaxis(x, 1, -1)",
    torch="torch.movedim(x, 1, -1)",
    onnx="op.Transpose(x, perm=[0, 2, 3, 1])",
)
everyday(
    "meshgrid(a, b)",
    "of two vectors",
    numpy='xp.meshgrid(a, b, indexing="ij")',
    torch='torch.meshgrid(a, b, indexing="ij")',
    onnx="""shape = [len(a), len(b)]
        op.Expand(op.Unsqueeze(a, [1]), shape), op.Expand(b, shape)""",
)
everyday(
    "pixel_shuffle(x, r)",
    "x has shape (n, c, h, w)",
    numpy="""blocks = x.reshape(n, -1, r, r, h, w).transpose(0, 1, 4, 2, 5, 3)
        blocks.reshape(n, -1, h * r, w * r)""",
    torch="torch.nn.functional.pixel_shuffle(x, r)",
    onnx='op.DepthToSpace(x, blocksize=r, mode="CRD")',
)
everyday(
    "pixel_unshuffle(x, r)",
    "x has shape (n, c, h * r, w * r)",
    numpy="x.reshape(n, c, h, r, w, r).transpose(0, 1, 3, 5, 2, 4).reshape(n, -1, h, w)",
    torch="torch.nn.functional.pixel_unshuffle(x, r)",
    onnx="""blocks = op.Reshape(x, [n, c, h, r, w, r])
        op.Reshape(op.Transpose(blocks, perm=[0, 1, 3, 5, 2, 4]), [n, -1, h, w])""",
)
