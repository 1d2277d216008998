"""Making tensors."""

from opatlas.frameworks.spellings.table import spell

spell(
    "eye",
    "np.eye torch.eye op.EyeLike",
    paddle="paddle.eye(num_rows, num_columns, dtype)",
    numpy="xp.eye(num_rows, num_columns, dtype=dtype)",
    torch="torch.eye(num_rows, num_columns, dtype=dtype)",
    onnx="op.EyeLike(op.ConstantOfShape([num_rows, num_columns]), dtype=dtype)",
)


def _spell_filled(name: str, arguments: str, shape: str, value: str) -> None:
    spell(
        name,
        f"np.{name} torch.{name} op.ConstantOfShape",
        paddle=f"paddle.{name}({arguments}, dtype)",
        numpy=f"xp.{name}({arguments}, dtype)",
        torch=f"torch.{name}({arguments}, dtype=dtype)",
        onnx=f"op.ConstantOfShape({shape}, value=numpy.array([{value}], dtype))",
    )


_spell_filled("full", "shape, fill_value", "shape", "fill_value")
_spell_filled("full_like", "x, fill_value", "op.Shape(x)", "fill_value")
_spell_filled("ones", "shape", "shape", "1")
_spell_filled("ones_like", "x", "op.Shape(x)", "1")
_spell_filled("zeros", "shape", "shape", "0")
_spell_filled("zeros_like", "x", "op.Shape(x)", "0")
