"""Arithmetic, which has only everyday calls, since it has no kernel check."""

from opatlas.frameworks.spellings.table import everyday, spell

for name in ("sum", "mean"):
    spell(name, f"np.{name} torch.{name} op.Reduce{name.title()}")
    everyday(
        f"{name}(x, axis)",
        "along one axis",
        paddle=f"paddle.{name}(x, axis)",
        numpy=f"xp.{name}(x, axis)",
        torch=f"torch.{name}(x, axis)",
        onnx=f"op.Reduce{name.title()}(x, [axis], keepdims=0)",
    )

for name in ("exp", "log", "tanh", "sin", "cos"):
    spell(name, f"np.{name} torch.{name} op.{name.title()}")
    everyday(
        f"{name}(x)",
        paddle=f"paddle.{name}(x)",
        numpy=f"xp.{name}(x)",
        torch=f"torch.{name}(x)",
        onnx=f"op.{name.title()}(x)",
    )
