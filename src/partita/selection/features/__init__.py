"""Chooses the columns that best separate given clusters."""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.selection.features.subsets import MERIT_OF, MOST_MATRIX_COLUMNS, Columns, Subset
from partita.summaries.scatter import Scatter

# Merits closer than this differ by rounding alone.
_BETTER = 1 + 1e-10
# Branch and bound may visit this many nodes: many where it is likely to finish, else few.
_MANY_NODES, _FEW_NODES, _MOST_PROMISING_COLUMNS = 200_000, 2_000, 40
_OVERSHOOT = 2


class Selected(NamedTuple):
    columns: list[int]
    #: Whether no other set of as many columns is better.
    exact: bool


def select(summary: Scatter, n: int, criterion: str) -> Selected:
    """n columns, none of which the others span."""
    columns = Columns(summary, MERIT_OF[criterion])
    best = _floating(columns, n)
    exact = n in (1, columns.d)
    if not exact and columns.d <= MOST_MATRIX_COLUMNS:
        search = _BranchAndBound(best)
        exact, best = search.run(), search.best
    return Selected(sorted(best.chosen), exact)


def _floating(columns: Columns, n: int) -> Subset:
    """Adds the best column, then removes any that leave a better set than known for that size.

    This is sequential floating forward selection (Pudil, Novovičová and Kittler, 1994).
    """
    current = target = Subset.of(columns)
    records = [0.0]
    while len(current.chosen) < n + _OVERSHOOT and (gains := current.gains()).max() > -np.inf:
        current = current.adding(int(gains.argmax()))
        while True:
            checkpoint()
            size = len(current.chosen)
            if size == len(records) or current.merit > records[size]:
                records[size : size + 1] = [current.merit]
                target = current if size == n else target
            smaller = _without_weakest(current, records[size - 1]) if size > 2 else None
            if smaller is None:
                break
            current = smaller
    if len(target.chosen) < n:
        raise ValueError(
            f"n={n}, but the centred data span only {len(records) - 1} dimensions: "
            "the other columns are constant or follow from those"
        )
    return target


def _without_weakest(subset: Subset, record: float) -> Subset | None:
    """The subset less one column, if that beats the record."""
    losses = subset.losses()
    weakest, bar = int(losses.argmin()), abs(record) * _BETTER
    if subset.merit - losses[weakest] <= bar:
        return None
    smaller = Subset.of(subset.columns, subset.chosen[:weakest] + subset.chosen[weakest + 1 :])
    return smaller if smaller.merit > bar else None


class _BranchAndBound:
    """No subset beats a set that contains it, so a weak set rules out all of its subsets."""

    def __init__(self, known: Subset) -> None:
        self.best, self.n, d = known, len(known.chosen), known.columns.d
        self.matrices = np.stack([known.columns.row(column) for column in range(d)], axis=1)
        promising = d <= _MOST_PROMISING_COLUMNS or math.comb(d, self.n - 1) <= _MANY_NODES / 10
        self.budget: float = _MANY_NODES if promising else _FEW_NODES

    def run(self) -> bool:
        """Whether it finished within its budget."""
        columns = self.best.columns
        # Each entry is a subset, the columns it may still add, and the most they could bring it to.
        waiting = self._branches(Subset.of(columns), np.arange(columns.d))
        while waiting and self.budget > 0:
            parent, free, bound = waiting.pop()
            if bound > self.best.merit * _BETTER:
                checkpoint()
                waiting += self._branches(parent.adding(int(free[0])), free[1:])
        return not waiting

    def _branches(self, subset: Subset, free: Array) -> list[tuple[Subset, Array, float]]:
        self.budget -= 1
        gains, missing = subset.gains()[free], self.n - len(subset.chosen)
        # With the strong columns first, the later branches lack them and are soon ruled out.
        free = free[(-gains).argsort(kind="stable")[: np.count_nonzero(gains > -np.inf)]]
        if len(free) < missing:
            return []
        if missing == 1:
            if subset.merit + gains.max() > self.best.merit * _BETTER:
                self.best = subset.adding(int(free[0]))
            return []
        self.budget -= (len(free) / 64) ** 3
        bounds = subset.merit + subset.running_gains(free[::-1].copy(), self.matrices)[::-1]
        hopeful = np.flatnonzero(bounds[: len(free) - missing + 1] > self.best.merit * _BETTER)
        return [(subset, free[at:], bounds[at]) for at in hopeful[::-1]]
