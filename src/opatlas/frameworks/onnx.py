"""ONNX Runtime. `op.Tile(...)` builds a model of that one node and runs it."""

import ctypes
from functools import lru_cache, partial
from typing import Any

import numpy as np

from opatlas.core.dtypes import DTYPES
from opatlas.frameworks import numpy
from opatlas.frameworks.backend import Backend, Function

OPSET = 21
_FILL = "op.ConstantOfShape({}, value=np.array([{}], dtype))"
SPELLINGS = {
    "tile": (
        "# Tile needs one count for each axis.\n"
        "extra = len(repeat_times) - x.ndim\n"
        "x = op.Reshape(x, (1,) * extra + x.shape, allowzero=1)\n"
        "op.Tile(x, (1,) * -extra + repeat_times)"
    ),
    "eye": "op.EyeLike(op.ConstantOfShape([num_rows, num_columns]), dtype=dtype)",
    "full": _FILL.format("shape", "fill_value"),
    "full_like": _FILL.format("op.Shape(x)", "fill_value"),
    "ones": _FILL.format("shape", 1),
    "ones_like": _FILL.format("op.Shape(x)", 1),
    "zeros": _FILL.format("shape", 0),
    "zeros_like": _FILL.format("op.Shape(x)", 0),
    "reshape": "op.Reshape(x, shape, allowzero=1)",
    "expand": "op.Expand(x, shape)",
    "transpose": "op.Transpose(x, perm=[axis % x.ndim for axis in perm])",
    "repeat_interleave": (
        "if axis is None:\n"
        "    x, axis = op.Reshape(x, [-1]), 0\n"
        "op.Gather(x, np.arange(x.shape[axis]).repeat(repeats), axis=axis)"
    ),
    "concat": "op.Concat(*x, axis=axis)",
    "stack": "op.Concat(*[op.Unsqueeze(part, [axis]) for part in x], axis=axis)",
    "split": (
        "n = num_or_sections\n"
        "op.Split(x, axis=axis, num_outputs=n) if isinstance(n, int) else op.Split(x, n, axis=axis)"
    ),
    "slice": "op.Slice(input, starts, ends, axes)",
    "flip": "n = len(axis)\nop.Slice(x, [-1] * n, [-(2**63)] * n, axis, [-1] * n)",
    "roll": (
        "out = op.Reshape(x, [-1]) if axis is None else x\n"
        "for shift, a in zip(shifts, axis or [0]):\n"
        "    out = op.Gather(out, np.roll(np.arange(out.shape[a]), shift), axis=a)\n"
        "op.Reshape(out, x.shape, allowzero=1)"
    ),
    "pad": numpy.PAIRS
    + (
        "before, after = zip(*pairs)  # Pad takes all the starts, then all the ends\n"
        "op.Pad(x, before + after, np.array(value, x.dtype), mode=mode)"
    ),
    "gather": "op.Gather(x, index, axis=axis)",
    "gather_nd": 'op.GatherND(x, op.Cast(index, to=np.dtype("int64")))',
    "take_along_axis": (
        "if broadcast:  # GatherElements does not\n"
        "    both = [list(indices.shape), list(arr.shape)]\n"
        "    both[0][axis] = both[1][axis] = 1\n"
        "    arr, indices = op.Expand(arr, both[0]), op.Expand(indices, both[1])\n"
        "op.GatherElements(arr, indices, axis=axis)"
    ),
    "put_along_axis": (
        "shape = list(arr.shape)  # ScatterElements does not broadcast\n"
        "shape[axis] = indices.shape[axis]\n"
        "indices, values = op.Expand(indices, shape), op.Expand(values, shape)\n"
        'how = "add" if reduce == "add" else "none"\n'
        "op.ScatterElements(arr, indices, values, axis=axis, reduction=how)"
    ),
    "scatter": (
        'rows = op.Unsqueeze(op.Cast(index, to=np.dtype("int64")), [-1])\n'
        "if not overwrite:  # the old row is still lost, so clear it before adding\n"
        "    x = op.ScatterND(x, rows, np.zeros_like(updates))\n"
        'op.ScatterND(x, rows, updates, reduction="none" if overwrite else "add")'
    ),
    "embedding": (
        "if padding_idx is not None:\n"
        "    weight = op.ScatterND(weight, [[padding_idx]], np.zeros_like(weight[:1]))\n"
        "op.Gather(weight, x)"
    ),
    "one_hot": (
        'ids = op.Cast(op.Unsqueeze(x, [0]), to=np.dtype("int64"))  # OneHot refuses a 0-d x\n'
        "op.Squeeze(op.OneHot(ids, num_classes, np.float32([0, 1])), [0])"
    ),
    "tril": "op.Trilu(x, diagonal, upper=0)",
    "triu": "op.Trilu(x, diagonal, upper=1)",
    "diag": (
        "shape = x.shape if x.ndim == 2 else (len(x) + abs(offset),) * 2\n"
        "at = np.argwhere(np.eye(*shape, offset))\n"
        "fill = np.full(shape, padding_value, x.dtype)\n"
        "op.GatherND(x, at) if x.ndim == 2 else op.ScatterND(fill, at, x)"
    ),
    "unfold": "x = op.Pad(x, (0, 0, *paddings[:2], 0, 0, *paddings[2:]))\n"
    + numpy.WINDOWS
    + "op.Reshape(op.Gather(op.Reshape(x, flat, allowzero=1), at, axis=2), shape, allowzero=1)",
}


class OnnxRuntime(Backend):
    name, title, spellings = "onnx", "ONNX Runtime", SPELLINGS
    lacks_dtype = "NOT_IMPLEMENTED|Type Error|not currently registered|^ONNX Runtime has no "
    has_gradients = False

    def start(self) -> None:
        self.onnx, self.runtime = self.require("onnx"), self.require("onnxruntime")
        if self.compiled:
            raise ValueError("ONNX Runtime always runs a graph, and has no separate compiled mode")
        providers = self.runtime.get_available_providers()
        devices = {name.removesuffix("ExecutionProvider").lower(): name for name in providers}
        devices.pop("azure", None)  # it calls web services, and runs no operator of ours
        if self.device not in devices:
            raise self.no_device(f"this build has {', '.join(devices)}")
        self.provider = devices[self.device]
        self.session = lru_cache(32)(self._session)
        self.scope = {"op": _Nodes(self._node), "np": np}

    def run(self, function: Function, arrays: list[np.ndarray], g: Any) -> Any:
        return function(*arrays)

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> Any:
        helper, runtime = self.onnx.helper, self.runtime
        code = helper.np_dtype_to_tensor_dtype
        arrays = {f"x{n}": _array(value) for n, value in enumerate(inputs)}
        for name, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[name] = self.onnx.numpy_helper.from_array(value)
            elif isinstance(value, np.dtype):
                attributes[name] = code(value)
        if any(array.dtype.kind == "c" for array in arrays.values()):
            raise NotImplementedError("ONNX Runtime has no complex tensors")
        count = attributes.get("num_outputs", len(inputs[-1])) if kind == "Split" else 1
        results = [f"y{n}" for n in range(count)]
        # An empty list cannot say what type it is, and means the same as no attribute.
        attributes = {name: value for name, value in attributes.items() if value != []}
        graph = helper.make_graph(
            [helper.make_node(kind, list(arrays), results, **attributes)],
            kind,
            [helper.make_tensor_value_info(x, code(a.dtype), None) for x, a in arrays.items()],
            [helper.make_empty_tensor_value_info(y) for y in results],
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10
        )
        session = self.session(model.SerializeToString())
        # Tensors go in and out as raw memory, since the runtime knows no NumPy type for bfloat16.
        wrap = runtime.OrtValue.ortvalue_from_numpy_with_onnx_type
        feed = {x: wrap(array, code(array.dtype)) for x, array in arrays.items()}
        out = [self._read(y) for y in session.run_with_ort_values(results, feed)]
        return out if kind == "Split" else out[0]

    def _read(self, y: Any) -> np.ndarray:
        dtype = DTYPES[self.onnx.helper.tensor_dtype_to_np_dtype(y.element_type()).name]
        memory = ctypes.string_at(y.data_ptr(), y.tensor_size_in_bytes())
        return np.frombuffer(memory, dtype).reshape(y.shape())

    def _session(self, model: bytes) -> Any:
        options = self.runtime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        if self.device != "cpu":
            options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return self.runtime.InferenceSession(model, options, [self.provider], enable_fallback=False)


class _Nodes:
    def __init__(self, run: Function) -> None:
        self._run = run

    def __getattr__(self, kind: str) -> Function:
        return partial(self._run, kind)


def _array(value: Any) -> np.ndarray:
    is_empty_shape = isinstance(value, list | tuple) and not value
    return np.array(value, np.int64 if is_empty_shape else None, order="C")
