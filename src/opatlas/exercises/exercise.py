"""The ways to judge an answer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np

from opatlas.exercises.blame import NO_RETURN, UNFIT, in_the_answer, watched
from opatlas.exercises.source import is_blank, names_used
from opatlas.exercises.trials import Function, try_function
from opatlas.exercises.verdict import (
    RIGHT,
    UNANSWERED,
    Verdict,
    difference,
    not_yet,
    read_widened,
    wrong_elements,
)
from opatlas.values.messages import describe, require_function, spell_exception


class Exercise:
    """A way to judge answers, which can be kept out of the reader's sight.

    ``judge(answer)`` returns True, or a sentence on what is wrong, or the report of a check,
    which is shown unless it is a pass. Or it yields several of those, which must all be right.
    :meth:`predict` and :meth:`match` make the usual judges. An answer may not use the functions
    and methods that ``without`` names.

    >>> Exercise(lambda n: n % 2 == 1 or f"{n} is even.").check(4)
    ✗ Not yet: 4 is even.
    """

    def __init__(self, judge: Callable[[Any], Any], *, without: Sequence[str] = ()) -> None:
        require_function(judge, "Exercise: judge")
        if not isinstance(without, list | tuple) or not all(isinstance(n, str) for n in without):
            raise TypeError(f"Exercise: without must be a list of names, got {describe(without)}")
        self._judge, self._without = judge, without

    @classmethod
    def predict(cls, expected: Any) -> Self:
        """Ask for a number or an array. A wrong answer is told where it is wrong, and no more.

        >>> Exercise.predict((4, 3, 10)).check((4, 3, 5))
        ✗ Not yet: 1 of your 3 numbers is wrong, at [2].
        """
        return cls(partial(_judge_prediction, read_widened(expected, "predict: expected")))

    @classmethod
    def match(
        cls,
        reference: Function,
        inputs: Function,
        *,
        via: Function | None = None,
        without: Sequence[str] = (),
    ) -> Self:
        """Ask for a function that agrees with ``reference``, on a hundred inputs or more.

        ``inputs`` returns the arguments. Its parameters are sizes, which are chosen from 1 up, and
        ``rng``, if it wants a seeded generator. Arrays of float64 zeros are filled with numbers
        that all differ. With ``via``, it is ``via(result, *arguments)`` that must agree, so that a
        question may have many right answers. It and the reference may return a dict of results,
        and it may return a sentence on what is wrong.

        >>> Exercise.match(np.flip, lambda n: np.zeros(n)).check(lambda x: np.roll(x, 1))
        ✗ Not yet: 2 of 3 elements differ.
        The smallest input that showed it:
        x = [1.0, 2.0, 3.0]
        """
        require_function(reference, "match: reference")
        require_function(inputs, "match: inputs")
        if via is not None:
            require_function(via, "match: via")
        judge = partial(try_function, reference=reference, inputs=inputs, via=via)
        return cls(judge, without=without)

    def check(self, answer: Any) -> Verdict:
        """Judge an answer. It never raises for one, and ``...`` is an answer still to come."""
        if answer is None:  # a check might take it to mean "use your own"
            return not_yet("the answer is None.")
        if used := names_used(answer).intersection(self._without):
            return not_yet(f"do it without {' or '.join(sorted(used))}.")
        if is_blank(answer):
            return UNANSWERED
        slips: list[Exception | None] = []
        verdict = _ask(self._judge, watched(answer, slips), _blame)
        if verdict or not slips:
            return verdict
        # A judge may stumble on a None, and a check's report gives no line.
        if slips[0] is None:
            return not_yet(NO_RETURN)
        # A kernel must refuse some calls, so an error counts only if the report tells of it.
        is_the_cause = not verdict.error and str(slips[0])[:40] in repr(verdict)
        return not_yet(_blame(slips[0]), report=verdict.report) if is_the_cause else verdict


def check(answer: Any, expected: Any, via: Callable[[Any], Any] | None = None) -> Verdict:
    """Compare an answer, or ``via(answer)``, with a target that the reader may see.

    Shapes must be equal, and floats agree to six digits. An answer of ``...`` is still to come.

    >>> check([2], [1, 2, 1, 2], via=lambda repeats: oa.tile([1, 2], repeats))
    ✓ Right.
    >>> check([1, 1, 2, 2], [1, 2, 1, 2])
    ✗ Not yet: 2 of 4 elements differ.
    """
    wanted = read_widened(expected, "check: expected")
    if via is not None and not callable(via):
        raise TypeError(f"check: via must be a function or None, got {describe(via)}")

    def judge(answer: Any) -> Verdict:
        got = answer if via is None else via(answer)
        if got is ...:
            return UNANSWERED
        fault = difference(wanted, read_widened(got, "the answer"))
        return not_yet(*fault) if fault else RIGHT

    return UNANSWERED if is_blank(answer) else _ask(judge, answer, spell_exception)


@np.errstate(all="ignore")
def _ask(judge: Function, answer: Any, explain: Callable[[Exception], str]) -> Verdict:
    try:
        return _as_verdict(judge(answer))
    except Exception as error:
        return replace(not_yet(explain(error)), error=error)


def _blame(error: Exception) -> str:
    return in_the_answer(error) or f"the answer {UNFIT}"


def _as_verdict(found: Any) -> Verdict:
    if isinstance(found, Verdict):
        return found
    if isinstance(found, Iterator):
        verdict = not_yet("nothing was tried.")
        for verdict in map(_as_verdict, found):
            if not verdict:
                break
        return verdict
    if hasattr(found, "status"):
        return RIGHT if found else not_yet("here is what the check found.", report=found)
    if isinstance(found, str):
        return not_yet(found)
    return RIGHT if found is True or found is np.True_ else not_yet("that is not it.")


def _judge_prediction(wanted: np.ndarray, answer: Any) -> bool | str:
    got = read_widened(answer, "the answer")
    if got.ndim != wanted.ndim:
        forms = {0: "a single number", 1: "a flat list or tuple of numbers"}
        return f"the answer is {forms.get(wanted.ndim, f'numbers in lists {wanted.ndim} deep')}."
    if got.size != wanted.size:
        return f"the answer has {'more' if wanted.size > got.size else 'fewer'} numbers than yours."
    if got.shape != wanted.shape:
        return "the answer has as many numbers as yours, in other rows and columns."
    wrong = wrong_elements(wanted, got)
    if not wrong.any():
        return True
    if not got.ndim:
        return f"it is not {got.item()}."
    count, first = wrong.sum(), np.argwhere(wrong)[0].tolist()
    where = "is wrong, at" if count == 1 else "are wrong, the first at"
    return f"{count} of your {got.size} numbers {where} {first}."
