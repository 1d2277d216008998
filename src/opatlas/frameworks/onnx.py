"""ONNX Runtime. `op.Tile(...)` builds a model of that one node and runs it."""

import ctypes
from functools import lru_cache, partial
from typing import Any

import numpy as np

from opatlas.frameworks.backend import Backend, Function
from opatlas.frameworks.spellings import TITLES
from opatlas.values.dtypes import DTYPES

OPSET = 21


class OnnxRuntime(Backend):
    name, title = "onnx", TITLES["onnx"]
    lacks_dtype = "NOT_IMPLEMENTED|Type Error|not currently registered|^ONNX Runtime has no "
    has_gradients = False

    def load(self) -> None:
        self.onnx, self.runtime = self.require("onnx"), self.require("onnxruntime")

    def names(self) -> dict[str, Any]:
        if self.compiled:
            raise ValueError("ONNX Runtime always runs a graph, and has no separate compiled mode")
        self.session = lru_cache(32)(self._session)
        return {"op": _Nodes(self._node), "numpy": np}

    def find_device(self, device: str) -> str:
        providers = self.runtime.get_available_providers()
        devices = {name.removesuffix("ExecutionProvider").lower(): name for name in providers}
        devices.pop("azure", None)  # it calls web services, and runs no operator of ours
        if device not in devices:
            raise self.no_device(f"this build has {', '.join(devices)}")
        return devices[device]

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
        return self.runtime.InferenceSession(model, options, [self.place], enable_fallback=False)


class _Nodes:
    def __init__(self, run: Function) -> None:
        self._run = run

    def __getattr__(self, kind: str) -> Function:
        return partial(self._run, kind)


def _array(value: Any) -> np.ndarray:
    is_empty_shape = isinstance(value, list | tuple) and not value
    return np.array(value, np.int64 if is_empty_shape else None, order="C")
