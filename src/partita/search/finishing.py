"""Carries a solution over to all rows, in few passes.

A pass, on all cores, finds how near each row is to changing sides. Only the border rows are then
exchanged, to convergence, while the rest stay in their clusters' sums. That does the work of
many plain passes.
"""

from typing import NamedTuple, Protocol

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.blocks.progress import announce

_MOST_BORDER_CELLS = 1 << 22
_BORDER_SHARE = 1 / 8
_BORDER_PER_MOVER = 24


class Unfinished(Protocol):
    """A partition of all rows, which these calls change in place."""

    def margins(self) -> Array:
        """Each row's distance from changing sides, negative if it should."""

    def exchange(self, rows: Array) -> float:
        """Moves any of these rows that should move, and returns the fall in cost."""

    def drift(self) -> float:
        """A bound on how much any margin has shrunk since it was measured."""


class Finish(NamedTuple):
    #: How far the cost stood above its final value after each pass.
    excess: Array
    #: Whether it ended before the passes ran out, and whether no row is left that should move.
    converged: bool
    exact: bool


def finish(partition: Unfinished, width: int, least_gain: float, passes: int) -> Finish:
    gains: list[float] = []
    at_once = max(1024, _MOST_BORDER_CELLS // (width + 8))
    for _ in range(passes):
        announce("finishing on all rows", 1 - 0.7 ** len(gains))
        margins = partition.margins()
        reach = _border_width(margins, partition.drift())
        border = np.flatnonzero(margins <= reach)
        # Interleaved, so that each part is a fair sample of the border even if rows are sorted.
        parts, gain = -(-len(border) // at_once), 0.0
        for part in range(parts):
            checkpoint()
            gain += partition.exchange(border[part::parts])
        gains.append(gain)
        # By the triangle inequality, no row beyond the border has come to prefer another cluster.
        if partition.drift() <= reach and (parts <= 1 or gain == 0):
            return Finish(_excess(gains), True, True)
        if 0 < gain <= least_gain or (gain == 0 and len(gains) > 1):
            return Finish(_excess(gains), True, gain == 0)
    return Finish(_excess(gains), False, False)


def _excess(gains: list[float]) -> Array:
    return np.cumsum([0.0, *gains[:0:-1]])[::-1]


def _border_width(margins: Array, drift: float) -> float:
    some = np.sort(margins[:: 1 + len(margins) // 4096])
    if 0 < drift < np.inf:
        return min(3 * drift, max(float(some[int(len(some) * _BORDER_SHARE)]), 0.0))
    movers = np.count_nonzero(margins < 0) / len(margins)
    share = min(_BORDER_SHARE, _BORDER_PER_MOVER * movers + 0.01)
    return max(float(some[int(len(some) * share)]), 0.0)
