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

for name in ("exp", "log", "sqrt", "tanh", "sin", "cos", "abs"):
    everyday(
        f"{name}(x)",
        paddle=f"paddle.{name}(x)",
        numpy=f"xp.{name}(x)",
        torch=f"torch.{name}(x)",
        onnx=f"op.{name.title()}(x)",
    )

for name in ("max", "min"):
    everyday(
        f"{name}(x, axis)",
        "along one axis",
        paddle=f"paddle.{name}(x, axis)",
        numpy=f"xp.{name}(x, axis)",
        torch=f"torch.a{name}(x, axis)",
        onnx=f"op.Reduce{name.title()}(x, [axis], keepdims=0)",
    )

everyday(
    "argmax(x, axis)",
    "along one axis",
    paddle="paddle.argmax(x, axis)",
    numpy="xp.argmax(x, axis)",
    torch="torch.argmax(x, axis)",
    onnx="op.ArgMax(x, axis=axis, keepdims=0)",
)
everyday(
    "maximum(x, y)",
    paddle="paddle.maximum(x, y)",
    numpy="xp.maximum(x, y)",
    torch="torch.maximum(x, y)",
    onnx="op.Max(x, y)",
)
everyday(
    "softmax(x, axis)",
    paddle="paddle.nn.functional.softmax(x, axis)",
    numpy="""
        e = xp.exp(x - x.max(axis, keepdims=True))
        e / e.sum(axis, keepdims=True)
    """,
    jax="jax.nn.softmax(x, axis)",
    torch="torch.softmax(x, axis)",
    onnx="op.Softmax(x, axis=axis)",
)
