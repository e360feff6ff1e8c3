"""Starting labels by greedy k-means++. Chances are capped, or stray rows would take the seeds."""

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen, kernel

_TRIES = 3


def seeded(rows: Array, k: int, rng: Generator) -> Array:
    """Labels around k spread-out rows."""
    n = len(rows)
    first, draws = rng.integers(n, size=1).repeat(_TRIES), rng.random((k, _TRIES))
    labels, nearest = np.zeros(n, np.intp), np.full(n, np.inf)
    _seed(frozen(rows.T, np.float64), first, draws, labels, nearest, np.empty((_TRIES, n)))
    return labels


@kernel
def _seed(
    columns: Array, tried: Array, draws: Array, labels: Array, nearest: Array, squares: Array
) -> None:
    d, n = columns.shape
    for cluster in range(len(draws)):
        best, least = 0, np.inf
        for turn in range(_TRIES):
            for row in range(n):
                squares[turn, row] = 0.0
            for column in range(d):
                cell = columns[column, tried[turn]]
                for row in range(n):
                    squares[turn, row] += (columns[column, row] - cell) ** 2
            error = 0.0
            for row in range(n):
                error += min(squares[turn, row], nearest[row])
            if error < least:
                best, least = turn, error
        for row in range(n):
            if squares[best, row] < nearest[row]:
                labels[row], nearest[row] = cluster, squares[best, row]
        _draw(nearest, draws[cluster], squares[0], tried)


@kernel
def _draw(nearest: Array, draws: Array, spare: Array, drawn: Array) -> None:
    """Picks rows with chances in proportion to `nearest`, up to its ninth decile."""
    n = len(nearest)
    for row in range(n):
        spare[row] = nearest[row]
    cap, total = _ranked(spare, 9 * n // 10) or np.inf, 0.0
    for row in range(n):
        total += min(nearest[row], cap)
        spare[row] = total
    for turn in range(len(draws)):
        below = 0
        for row in range(n):
            below += spare[row] < draws[turn] * total
        drawn[turn] = below


@kernel
def _ranked(values: Array, rank: int) -> float:
    """The value at this place in rising order, by Hoare's selection. It reorders them."""
    low, high = 0, len(values) - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return values[rank]
