"""Carries a solution over to all rows, in few passes.

A pass, on all cores, finds how near each row is to changing sides. Only the border rows are then
exchanged, to convergence, while the rest stay in their clusters' sums. That does the work of
many plain passes.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.blocks.progress import announce
from partita.search.optimum import Found
from partita.search.sizes import Costs, Sizes, transported_in_blocks

_MOST_BORDER_CELLS = 1 << 22
_BORDER_SHARE = 1 / 12
_BORDER_PER_MOVER = 16
_MOST_REPEATS = 20
_MOST_TRANSPORTS, _SETTLED_SHARE = 30, 1e-3


class Unfinished(Protocol):
    """A partition of all rows, which these calls change in place."""

    labels: Array

    def margins(self) -> Array:
        """Each row's distance from changing sides, negative if it should."""

    def exchange(self, rows: Array) -> float:
        """Moves any of these rows that should move, and returns the fall in cost."""

    def drift(self) -> float:
        """A bound on how much any margin has shrunk since it was measured."""


def finish(partition: Unfinished, width: int, least_gain: float, passes: int) -> tuple[Found, bool]:
    """Also says whether it went on until no row was left that should move."""
    gains: list[float] = []
    at_once = max(1024, _MOST_BORDER_CELLS // (width + 8))
    while len(gains) < passes:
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
        for _ in range(_MOST_REPEATS if parts == 1 else 0):
            if not gain or partition.drift() > reach:
                break
            gain = partition.exchange(border)
            gains[-1] += gain
        if not gain and partition.drift() <= reach:
            return Found(partition.labels, gains, True), True
        if 0 < gains[-1] <= least_gain or (gains[-1] == 0 and partition.drift() == np.inf):
            return Found(partition.labels, gains, True), gains[-1] == 0
    return Found(partition.labels, gains, False), False


def balanced(
    labels: Array, costs: Costs, refitted: Callable[[Array], Costs], sizes: Sizes, k: int
) -> Array:
    """Assigns all rows within the sizes and refits the clusters, in turn, until few rows move."""
    prices = np.zeros(k)
    for turn in range(_MOST_TRANSPORTS):
        announce("meeting the sizes", 1 - 0.7**turn)
        before, labels = labels, transported_in_blocks(costs, len(labels), k, *sizes, prices)
        costs = refitted(labels)
        if np.count_nonzero(labels != before) <= _SETTLED_SHARE * len(labels):
            break
    return labels


def _border_width(margins: Array, drift: float) -> float:
    some = np.sort(margins[:: 1 + len(margins) // 4096])
    if 0 < drift < np.inf:
        return min(3 * drift, max(float(some[int(len(some) * _BORDER_SHARE)]), 0.0))
    movers = np.count_nonzero(margins < 0) / len(margins)
    share = min(_BORDER_SHARE, _BORDER_PER_MOVER * movers + 0.01)
    return max(float(some[int(len(some) * share)]), 0.0)
