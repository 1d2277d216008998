"""Exercises that check themselves."""

from opatlas.exercises.blame import sealed
from opatlas.exercises.exercise import Exercise, check
from opatlas.exercises.verdict import Verdict

__all__ = ["Exercise", "Verdict", "check", "sealed"]
