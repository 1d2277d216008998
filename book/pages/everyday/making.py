"""Making tensors."""

from pages.everyday.table import everyday

everyday(
    "arange(start, end, step)",
    "of integers",
    numpy="xp.arange(start, end, step)",
    torch="torch.arange(start, end, step)",
    onnx="op.Range(start, end, step)",
)
everyday(
    "linspace",
    onnx="""steps = op.Mul(op.Range(0.0, float(num), 1.0), (stop - start) / (num - 1))
        op.Cast(op.Add(steps, float(start)), to=dtype)""",
)
