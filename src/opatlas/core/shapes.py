"""The path by which the chapter on higher orders imports `Spec`."""

from opatlas.values.shapes import Spec as Spec
