"""Plain NumPy values: reading them, bounding them, copying and adding them. No tape is here."""

from opatlas.values import fast  # noqa: F401 (it attaches each fast path to its plain definition)
