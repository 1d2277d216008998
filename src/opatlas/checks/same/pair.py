"""The two functions together, and the questions that are put to the reference alone."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from opatlas.checks.failure import spell_error
from opatlas.checks.same.side import Side
from opatlas.checks.same.trial import Trial, Values
from opatlas.values.dtypes import INEXACT, cast, widest


class Refused(Exception):
    """The reference does not take these arguments."""


@dataclass
class Pair:
    """`notes` gathers what could not be compared. The `anchor` is a trial with distinct sizes."""

    reference: Side
    candidate: Side
    notes: dict[str, str]
    anchor: Trial | None = None
    _copies_at_anchor: dict[bool, set[str]] = field(default_factory=dict)

    def note(self, words: str, topic: str = "") -> None:
        self.notes.setdefault(topic or words, words)

    def expected(self, trial: Trial, values: Values, g: Values | None = None) -> Values:
        try:
            return self.reference.run(trial, values, g)
        except Exception as error:
            raise Refused(f"the reference {spell_error(error)}") from error

    def cotangents(self, trial: Trial, values: Values) -> Values | None:
        if not trial.gradient:
            return None
        rng = np.random.default_rng([trial.seed, 1])
        return {
            name: cast(rng.standard_normal(array.shape), array.dtype)
            for name, array in self.expected(trial, values).items()
            if name.startswith("out") and array.dtype in INEXACT and array.size
        }

    def moved(self, trial: Trial) -> set[str]:
        """The results that are only moved. At some sizes even a mean is a copy, so ask twice."""
        if trial.gradient not in self._copies_at_anchor:
            anchor = replace(self.anchor or trial, gradient=trial.gradient)
            self._copies_at_anchor[trial.gradient] = self._copies(anchor)
        at_anchor = self._copies_at_anchor[trial.gradient]
        return at_anchor and at_anchor & self._copies(trial)

    def _copies(self, trial: Trial) -> set[str]:
        """Given only a few different numbers, these results hold those, zeros and constants."""
        rng, values = np.random.default_rng(0), trial.values()

        def few(array: np.ndarray) -> np.ndarray:
            drawn = np.asarray(rng.choice(rng.uniform(0.1, 0.9, 7), array.shape))
            return cast(drawn, array.dtype) if array.dtype in INEXACT else array

        with suppress(Refused):
            g = self.cotangents(trial, values)
            usual = self.expected(trial, values, g)
            values = {path: few(array) for path, array in values.items()}
            g = g and {name: few(array) for name, array in g.items()}
            return {
                name
                for name, array in self.expected(trial, values, g).items()
                if name in usual and array.shape == usual[name].shape
                if (is_copy := is_among(array, g or values)).any()
                if (is_copy | (array == 0) | (array == usual[name])).all()
            }
        return set()


def is_among(array: np.ndarray, values: Values) -> np.ndarray:
    """Which elements are among the floats of `values`, give or take a sign."""
    arrays = [array, *(a for a in values.values() if a.dtype in INEXACT)]
    wanted, *pool = (np.abs(cast(a, widest(a.dtype))) for a in arrays)
    return np.isin(wanted, np.concatenate([[], *map(np.ravel, pool)]))
