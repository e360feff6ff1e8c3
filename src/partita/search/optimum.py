"""A local optimum of single-row exchanges, and what k-means and the scatter criteria do with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.search.problem import Problem
from partita.search.relocation import Standing
from partita.search.strategy import Plan, explore

#: The passes that a descent may take when the caller sets no limit.
MOST_PASSES = 1000
_MOST_REFILLS, _REFILLS_IN_A_TRIAL, _EXACT = 25, 3, 1e-13


class Optimum(NamedTuple):
    standing: Standing
    cost: float
    #: What each pass gained.
    gains: list[float]
    converged: bool

    @property
    def labels(self) -> Array:
        return self.standing.labels


class Found(NamedTuple):
    """The outcome on all rows."""

    labels: Array
    gains: list[float]
    converged: bool

    @property
    def excess(self) -> Array:
        """How much was still to be gained after each pass."""
        return np.cumsum([0.0, *self.gains[:0:-1]])[::-1]


def searched(landscape: Any, plan: Plan, problem: Problem, start: Array | None) -> Found:
    """Refines `start`, or explores, on a landscape of all rows. Then no single move helps."""
    exact = replace(landscape, tolerance=_EXACT)
    if start is not None:
        best = exact.settle(start.astype(np.int32))
        if 1 < problem.min_size <= np.bincount(start, minlength=problem.k).min():
            # Settling first ignores the floor, and so could end above the start.
            best = min(best, exact.within_sizes(start.astype(np.int32)), key=lambda o: o.cost)
        return Found(best.labels, best.gains, best.converged)
    rough = explore(landscape, plan, problem.seed)[0]
    passes_left = landscape.passes - len(rough.gains)
    if not rough.gains or rough.gains[-1] == 0 or passes_left == 0:
        return Found(rough.labels, rough.gains, rough.converged)
    fine = replace(exact, passes=passes_left).within_sizes(rough.labels)
    return Found(fine.labels, rough.gains + fine.gains, fine.converged)


def within_floor(
    labels: Array,
    refilled: Callable[[Array, bool], Optimum],
    tolerance: float,
    passes: int,
    bar: float,
) -> Optimum:
    """`refilled(labels, afresh)` tops up the small clusters, and descends without shrinking them.

    No single row may leave a cluster at the floor, so all rows are then assigned `afresh` to the
    same clusters, for as long as that helps.
    """
    best = refilled(labels, False)
    for _ in range(min(passes, _MOST_REFILLS if bar == np.inf else _REFILLS_IN_A_TRIAL) - 1):
        again = refilled(best.labels, True)
        gain = float(best.cost) - float(again.cost)
        if gain > 0:
            best = again
        if not gain > tolerance * best.cost or best.cost - 4 * gain > bar:
            break
    return best
