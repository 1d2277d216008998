"""Picking and placing"""

from opatlas.cases.picking import gather, along_axis, scatter, masks  # noqa: F401, I001
