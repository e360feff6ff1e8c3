"""Chooses the columns that best separate given clusters."""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.pool import checkpoint
from partita.selection.features.exact import branch_and_bound
from partita.selection.features.subsets import BETTER, MERIT_OF, Columns, Subset
from partita.summaries.scatter import Scatter

# Branch and bound gets a few seconds where it is likely to finish, and otherwise a short try.
_LONG_TRY, _SHORT_TRY, _MOST_PROMISING_COLUMNS = 1 << 33, 1 << 28, 40
_MOST_STACKED_CELLS = 1 << 22
_OVERSHOOT = 2


class Selected(NamedTuple):
    columns: list[int]
    #: Whether no other set of as many columns is better.
    exact: bool


def select(summary: Scatter, n: int, criterion: str) -> Selected:
    """n columns, none of which the others span."""
    columns = Columns(summary, MERIT_OF[criterion])
    best = _floating(columns, n)
    chosen, exact = list(best.chosen), n in (1, columns.d)
    if not exact and n * columns.d**2 <= _MOST_STACKED_CELLS:
        promising = columns.d <= _MOST_PROMISING_COLUMNS or math.comb(columns.d, n) <= 10**8
        chosen, exact = branch_and_bound(best, _LONG_TRY if promising else _SHORT_TRY)
    return Selected(sorted(chosen), exact)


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
    weakest, bar = int(losses.argmin()), abs(record) * BETTER
    if subset.merit - losses[weakest] <= bar:
        return None
    smaller = Subset.of(subset.columns, subset.chosen[:weakest] + subset.chosen[weakest + 1 :])
    return smaller if smaller.merit > bar else None
