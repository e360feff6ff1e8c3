"""A layout in two dimensions that keeps neighbours together, after LargeVis and UMAP."""

import numpy as np

from partita.blocks.kernel import Array, frozen, strict_kernel

_NEIGHBOURS, _EPOCHS, _REPELLED = 8, 120, 5
_QUERIES_AT_ONCE = 500


def nearest(points: Array, queries: Array, count: int) -> Array:
    """For the points at the positions `queries`: their nearest others, in no order."""
    points = np.asarray((points - points.mean(axis=0)) / (np.ptp(points) or 1), np.float64)
    halves, found = (points**2).sum(axis=1) / 2, []
    for first in range(0, len(queries), _QUERIES_AT_ONCE):
        own = queries[first : first + _QUERIES_AT_ONCE]
        gaps = halves - points[own] @ points.T
        gaps[np.arange(len(own)), own] = np.inf
        found.append(gaps.argmin(1)[:, None] if count == 1 else gaps.argpartition(count)[:, :count])
    return np.vstack(found)


def neighbour_layout(points: Array, start: Array) -> Array:
    """It sees no labels, so it cannot flatter them."""
    neighbours = nearest(points, np.arange(len(points)), min(_NEIGHBOURS, len(points) - 2))
    places = np.array(start * 4 / (start[:, 0].std() or 1), np.float64, order="C")
    places += np.random.default_rng(0).normal(0, 1e-3, places.shape)
    _sgd(places, frozen(neighbours, np.int64))
    return places


@strict_kernel
def _sgd(places: Array, neighbours: Array) -> None:
    """Stochastic descent: each edge pulls its ends together, and random rows push them away."""
    n, state = len(places), 1
    for epoch in range(_EPOCHS):
        rate = 1 - epoch / _EPOCHS
        for rank in range(neighbours.shape[1]):
            for row in range(n):
                for turn in range(1 + _REPELLED):
                    state = (state * 1103515245 + 12345) & 0x7FFFFFFF
                    other = (state * n) >> 31 if turn else neighbours[row, rank]
                    x, y = places[row, 0] - places[other, 0], places[row, 1] - places[other, 1]
                    square = x * x + y * y
                    force = (2 / (0.05 + square) if turn else -2.0) / (1 + square)
                    x, y = rate * min(max(force * x, -4), 4), rate * min(max(force * y, -4), 4)
                    places[row, 0] += x
                    places[row, 1] += y
                    if not turn:
                        places[other, 0] -= x
                        places[other, 1] -= y
