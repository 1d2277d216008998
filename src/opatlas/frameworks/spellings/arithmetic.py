"""Arithmetic, which has only names, since it has no kernel check."""

from opatlas.frameworks.spellings.table import spell

for name in ("sum", "mean"):
    spell(name, f"np.{name} torch.{name} op.Reduce{name.title()}")

for name in ("exp", "log", "sqrt", "tanh", "sin", "cos", "abs"):
    spell(name, f"np.{name} torch.{name} op.{name.title()}")

for name in ("max", "min"):
    spell(name, f"np.{name} torch.a{name} op.Reduce{name.title()}")

spell("argmax", "np.argmax torch.argmax op.ArgMax")
spell("maximum", "np.maximum torch.maximum op.Max")
spell("softmax", "jax.nn.softmax F.softmax op.Softmax")
