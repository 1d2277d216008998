"""Arithmetic, which has only names, since it has no kernel check."""

from opatlas.frameworks.spellings.table import spell

for name in ("sum", "mean"):
    spell(name, f"np.{name} torch.{name} op.Reduce{name.title()}")

for name in ("exp", "log", "tanh", "sin", "cos"):
    spell(name, f"np.{name} torch.{name} op.{name.title()}")
