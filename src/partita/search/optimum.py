"""A local optimum of single-row exchanges, and what k-means and the scatter criteria do with it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.search.relocation import Standing

#: The passes that a descent may take when the caller sets no limit.
MOST_PASSES = 1000
_MOST_REFILLS = 25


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


def polished(rough: Optimum, descend: Callable[[Array], Optimum]) -> Optimum:
    """Takes up a descent that stopped when its gains grew small."""
    if not rough.gains or rough.gains[-1] == 0:
        return rough
    fine = descend(rough.labels)
    return fine._replace(gains=rough.gains + fine.gains)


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
    for _ in range(min(passes, _MOST_REFILLS) - 1):
        again = refilled(best.labels, True)
        gain = best.cost - again.cost
        if gain > 0:
            best = again
        if not gain > tolerance * best.cost or best.cost - 4 * gain > bar:
            break
    return best
