"""The nearest thing to each operator in NumPy and JAX, PyTorch and ONNX."""

from collections.abc import Container

OWNERS = {"np": "NumPy", "jax": "JAX", "op": "ONNX"} | dict.fromkeys(("torch", "F"), "PyTorch")
_ALIKE = {
    **dict.fromkeys(["full", "full_like", "ones", "ones_like"], "ConstantOfShape"),
    **{"zeros": "ConstantOfShape", "zeros_like": "ConstantOfShape", "eye": "EyeLike"},
    **{"tril": "Trilu", "triu": "Trilu", "sum": "ReduceSum", "mean": "ReduceMean"},
    **{name: name.title() for name in ["exp", "log", "sin", "cos", "tanh"]},
}
NAMES = {name: f"np.{name} torch.{name} op.{node}" for name, node in _ALIKE.items()} | {
    "tile": "np.tile torch.tile torch.Tensor.repeat op.Tile",
    "split_ids": "",
    "merge_ids": "",
    "reshape": "np.reshape torch.reshape torch.Tensor.view op.Reshape",
    "transpose": "np.transpose np.permute_dims torch.permute op.Transpose",
    "expand": "np.broadcast_to torch.Tensor.expand torch.broadcast_to op.Expand",
    "repeat_interleave": "np.repeat torch.repeat_interleave",
    "concat": "np.concatenate torch.cat op.Concat",
    "stack": "np.stack torch.stack op.ConcatFromSequence",
    "split": "np.split torch.split torch.chunk op.Split",
    "slice": "jax.lax.slice torch.narrow op.Slice",
    "x[key]": "np.ndarray.__getitem__ torch.Tensor.__getitem__ torch.select op.Slice",
    "flip": "np.flip torch.flip op.Slice",
    "roll": "np.roll torch.roll",
    "pad": "np.pad F.pad op.Pad",
    "gather": "np.take torch.index_select op.Gather",
    "gather_nd": "op.GatherND",
    "take_along_axis": "np.take_along_axis torch.gather torch.take_along_dim op.GatherElements",
    "put_along_axis": "np.put_along_axis torch.scatter torch.scatter_add op.ScatterElements",
    "scatter": "np.add.at torch.index_copy torch.index_add torch.index_put op.ScatterND",
    "embedding": "np.take F.embedding op.Gather",
    "one_hot": "jax.nn.one_hot F.one_hot op.OneHot",
    "diag": "np.diag torch.diag",
    "unfold": "np.lib.stride_tricks.sliding_window_view jax.lax.conv_general_dilated_patches "
    "F.unfold",
}


def translate(word: str, known: Container[str]) -> str:
    """The end of an error message, if `word` is another framework's name for a known operator.

    >>> translate("torch.gather", NAMES)
    "PyTorch's gather is 'take_along_axis' here"
    """
    prefix, last = word.partition(".")[0], word.rpartition(".")[2]
    asked = OWNERS.get({"numpy": "np", "jnp": "np", "onnx": "op"}.get(prefix, prefix))
    found = [
        f"{owner}'s {last} is {name!r} here"
        for name, others in NAMES.items()
        for other in others.split()
        if (owner := OWNERS[other.partition(".")[0]]) == (asked or owner)
        and other.endswith(f".{last}")
        and name in known
    ]
    return ", and ".join(found)
