"""Arithmetic."""

from pages.everyday.table import everyday

for name in ("sum", "mean"):
    everyday(
        f"{name}(x, axis)",
        "along one axis",
        paddle=f"paddle.{name}(x, axis)",
        numpy=f"xp.{name}(x, axis)",
        torch=f"torch.{name}(x, axis)",
        onnx=f"op.Reduce{name.title()}(x, [axis], keepdims=0)",
    )

for name in ("exp", "log", "tanh", "sin", "cos"):
    everyday(
        f"{name}(x)",
        paddle=f"paddle.{name}(x)",
        numpy=f"xp.{name}(x)",
        torch=f"torch.{name}(x)",
        onnx=f"op.{name.title()}(x)",
    )
