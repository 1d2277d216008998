"""Making tensors."""

from typing import Any

from opatlas.frameworks.spellings.table import spell

spell(
    "eye(num_rows, num_columns, dtype)",
    "np.eye torch.eye op.EyeLike",
    numpy="xp.eye(num_rows, num_columns, dtype=dtype)",
    torch="torch.eye(num_rows, num_columns, dtype=dtype)",
    onnx="op.EyeLike(op.ConstantOfShape([num_rows, num_columns]), dtype=dtype)",
)


def _spell_filled(name: str, arguments: str, shape: str, value: str) -> None:
    spell(
        f"{name}({arguments}, dtype)",
        f"np.{name} torch.{name} op.ConstantOfShape",
        torch=f"torch.{name}({arguments}, dtype=dtype)",
        onnx=f"op.ConstantOfShape({shape}, value=numpy.array([{value}], dtype))",
    )


_spell_filled("full", "shape, fill_value", "shape", "fill_value")
_spell_filled("full_like", "x, fill_value", "op.Shape(x)", "fill_value")
_spell_filled("ones", "shape", "shape", "1")
_spell_filled("ones_like", "x", "op.Shape(x)", "1")
_spell_filled("zeros", "shape", "shape", "0")
_spell_filled("zeros_like", "x", "op.Shape(x)", "0")
spell(
    "arange(start, end, step, dtype)",
    "np.arange torch.arange op.Range",
    torch="torch.arange(start, end, step, dtype=dtype)",
    onnx="op.Range(*numpy.array([start, end, step]).astype(dtype))",
)


def linspace_in_onnx(start: Any, stop: Any, num: int, dtype: Any, *, op: Any) -> Any:
    step = (stop - start) / max(num - 1, 1)
    numbers = op.Add(op.Mul(op.Range(0.0, float(num), 1.0), step), float(start))
    return op.Cast(numbers, to=dtype)


spell(
    "linspace(start, stop, num, dtype)",
    "np.linspace torch.linspace",
    numpy="xp.linspace(start, stop, num, dtype=dtype)",
    torch="torch.linspace(start, stop, num, dtype=dtype)",
    onnx=linspace_in_onnx,
)
