"""Stage 2, diagnose: faults that need no differences, each with its own message."""

import numpy as np

from opatlas.checks.gradient.problem import Problem, join, largest, one_hot
from opatlas.checks.gradient.report import Verdict


def require_repeatable(problem: Problem, tries: int = 1) -> None:
    for _ in range(tries):
        gap = largest(problem.f(problem.x) - problem.y)
        if gap > 16 * problem.f_eps * largest(
            problem.y
        ):  # a parallel sum may vary in its last bits
            raise Verdict(
                "inconclusive",
                "f is random or keeps state: the same input gave different outputs. Fix its seed "
                "inside f, or pass the random numbers in as an argument.",
            )


def require_finite_gradient(problem: Problem, gradient: np.ndarray) -> None:
    broken = np.flatnonzero(~np.isfinite(gradient))
    if not broken.size:
        return
    require_finite_outputs(problem)
    for i in map(int, broken[:: 1 + broken.size // 8]):
        step = problem.f_eps ** (1 / 3) * (abs(problem.x[i]) or 1)
        coarse, fine = (_one_sided_slopes(problem, i, h) for h in (4 * step, step / 4))
        steepest = np.abs(fine).max(initial=0)
        noise = 16 * problem.f_eps * largest(problem.y) / step
        fits = np.isfinite(join(problem.inputs.split(one_hot(problem.x.size, i, 4 * steepest))))
        if steepest <= 1.5 * np.abs(coarse).max(initial=0) + noise and fits.all():
            j = int(np.abs(fine).sum(0).argmax()) if fine.size else None
            raise Verdict(
                "fail",
                f"The gradient is {_name(gradient[i])} where f is finite and so is its slope. "
                "Look for 0/0 or 0 * inf, perhaps in a branch that is not taken.",
                expected=0.0 if j is None else float(fine[:, j].mean()),
                got=float(gradient[i]),
                **problem.place(i, j),
            )
    raise Verdict(
        "inconclusive",
        f"The gradient is {_name(gradient[broken[0]])}, but f has no finite slope there either. "
        "Try an input further from the edge of its domain.",
        **problem.place(int(broken[0])),
    )


def require_finite_outputs(problem: Problem) -> None:
    for j in np.flatnonzero(~np.isfinite(problem.y))[:1]:
        raise Verdict(
            "inconclusive",
            f"f is {_name(problem.y[j])} at this input, so it has no slope to compare with. "
            "Try an input inside its domain.",
            **problem.place(j=int(j)),
        )


def require_linear_backward(problem: Problem) -> None:
    """A backward can be right for every one-hot cotangent and still not add them up."""
    for _ in range(8 if problem.vjp_eps < 1e-4 else 0):  # half precision is never that linear
        a, b, chosen = (problem.probe(problem.y.size, fraction_bits=3) for _ in range(3))
        a[chosen < 0] = 0
        first, problem.vjp_eps = problem.vjp_and_eps(a)
        second, problem.vjp_eps = problem.vjp_and_eps(b)
        both, problem.vjp_eps = problem.vjp_and_eps(a + b)
        gaps = np.nan_to_num(np.abs(first + second - both))
        scale = max(largest(first) + largest(second), largest(problem.y), 1)
        if gaps.max() > max(problem.vjp_eps**0.5, 1e-6) * scale:  # far beyond any cancellation
            raise Verdict(
                "fail",
                "The backward is not linear in the cotangent: vjp(a + b) is not vjp(a) + vjp(b). "
                "Look for clipping, a maximum in place of a sum, or state kept between calls.",
                **problem.place(int(gaps.argmax())),
            )


def _one_sided_slopes(problem: Problem, i: int, step: float) -> np.ndarray:
    moved = [(h, problem.x + one_hot(problem.x.size, i, h)) for h in (step, -step)]
    return np.array([(problem.f(point) - problem.y) / h for h, point in moved])


def _name(value: float) -> str:
    return "NaN" if np.isnan(value) else "infinite"
