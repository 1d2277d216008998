"""Every name of every operator, for _static/names.js. The search and the table both use it."""

import re
from pathlib import Path
from typing import Any

from opatlas.cases import CASES
from opatlas.frameworks.spellings import NAMES
from pages.examples import chapter_of

TOC = Path(__file__).parents[2] / "_toc.yml"
CHAPTERS = re.findall(r"file: notebooks/(\w+)", TOC.read_text(encoding="utf-8"))
IN_FULL = {"np": "numpy", "F": "torch.nn.functional", "op": "onnx"}

# What people look for besides the names that the package declares. `jax.at.add` is `x.at[i].add`.
NEAREST = {
    "concat": "tf.concat numpy.hstack numpy.vstack torch.hstack torch.vstack",
    "embedding": "tf.nn.embedding_lookup",
    "expand": "torch.Tensor.expand_as",
    "flip": "tf.reverse",
    "gather": "tf.gather",
    "gather_nd": "tf.gather_nd",
    "masked_select": "tf.boolean_mask",
    "one_hot": "tf.one_hot",
    "pad": "tf.pad torch.nn.ZeroPad2d torch.nn.ReflectionPad2d torch.nn.ReplicationPad2d",
    "repeat_interleave": "tf.repeat",
    "reshape": "tf.reshape",
    "roll": "tf.roll",
    "scatter": "jax.at.set tf.tensor_scatter_nd_update",
    "scatter_nd_add": "jax.at.add paddle.index_add paddle.scatter_nd tf.tensor_scatter_nd_add",
    "squeeze": "tf.squeeze",
    "stack": "tf.stack",
    "tile": "tf.tile",
    "transpose": "torch.transpose numpy.swapaxes tf.transpose",
    "unsqueeze": "tf.expand_dims",
    "where": "tf.where",
}


def aliases(name: str) -> dict[str, Any]:
    """Its names with their modules in full, and its place among operators that fit equally."""
    others = [other.partition(".") for other in NAMES.get(name, "").split()]
    names = [f"{IN_FULL.get(module, module)}.{rest}" for module, _, rest in others]
    names += NEAREST.get(name, "").split()
    in_jax = [f"jax.{n}" for n in names if n.startswith("numpy.") and ".lib." not in n]
    return {"name": name, "names": [f"paddle.{name}", *names, *in_jax], "order": _order(name)}


def _order(name: str) -> int:
    """One with a chapter of its own comes first, and then the book's order: the simpler first."""
    chapter = chapter_of(name) if name in CASES else None
    place = CHAPTERS.index(chapter) if chapter in CHAPTERS else len(CHAPTERS)
    return place if chapter == name else len(CHAPTERS) + place
