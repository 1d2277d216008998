"""ONNX Runtime. `op.Tile(...)` builds a model of that one node and runs it."""

import ctypes
from functools import lru_cache, partial
from typing import Any

import numpy as np

from opatlas.core.dtypes import DTYPES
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

    def _node(self, kind: str, *inputs: Any, **attributes: Any) -> np.ndarray:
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
        graph = helper.make_graph(
            [helper.make_node(kind, list(arrays), ["y"], **attributes)],
            kind,
            [helper.make_tensor_value_info(x, code(a.dtype), None) for x, a in arrays.items()],
            [helper.make_empty_tensor_value_info("y")],
        )
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10
        )
        session = self.session(model.SerializeToString())
        # Tensors go in and out as raw memory, since the runtime knows no NumPy type for bfloat16.
        wrap = runtime.OrtValue.ortvalue_from_numpy_with_onnx_type
        feed = {x: wrap(array, code(array.dtype)) for x, array in arrays.items()}
        [y] = session.run_with_ort_values(["y"], feed)
        dtype = DTYPES[helper.tensor_dtype_to_np_dtype(y.element_type()).name]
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
