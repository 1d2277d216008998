"""Arguments by position and by keyword, held together until they are passed."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Args(NamedTuple):
    positional: tuple[Any, ...]
    keywords: dict[str, Any]


def args(*positional: Any, **keywords: Any) -> Args:
    """One call's arguments, for the ``inputs`` of :func:`check_same`.

    >>> inputs = lambda n: oa.args(np.zeros((n, 3)), axis=0)
    >>> oa.check_same(np.sum, np.add.reduce, inputs).status
    'pass'
    """
    return Args(positional, keywords)


def apply(function: Callable[..., Any], keywords: Sequence[str], /, *values: Any) -> Any:
    """Call a function with some values, the last of which go by these keywords."""
    by_position = len(values) - len(keywords)
    return function(*values[:by_position], **dict(zip(keywords, values[by_position:])))
