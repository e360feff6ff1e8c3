"""Weighted rows under a metric."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from partita.blocks.copying import taken
from partita.blocks.kernel import Array, frozen
from partita.blocks.pool import run
from partita.blocks.runner import spans
from partita.data.rows import Matrix, Rows
from partita.measures.metric import Metric
from partita.measures.precomputed import Precomputed
from partita.measures.tiles import Pairs, fill, new_tile

_MOST_STORED_ROWS = 8192
_COST_OF_LOOKING_UP = 64


@dataclass(eq=False)
class Space:
    rows: Rows
    metric: Metric
    weights: Array | None = None
    #: The dimension of the space, if the rows' columns do not show it.
    dimensions: int | None = None
    _stored: Precomputed | None = field(default=None, init=False)

    @cached_property
    def points(self) -> Matrix:
        return self.metric.points(self.rows.values)

    @cached_property
    def row_weights(self) -> Array:
        return np.ones(self.rows.n) if self.weights is None else self.weights

    @cached_property
    def pair_cost(self) -> float:
        return self.metric.pair_cost(self.points)

    @cached_property
    def tile_shape(self) -> tuple[int, int]:
        return self.metric.tile_shape(self.points)

    def pairs(self, left: Array, right: Array) -> Pairs:
        """For the distances between the rows at two lists of positions."""
        if self._stored:
            return self._stored.pairs(left, right)
        first = taken(self.points, left)
        return self.metric.pairs(first, first if right is left else taken(self.points, right))

    def store_distances(self) -> None:
        """For callers that will read each many times: stores them, if that is the faster way."""
        n = self.rows.n
        if n <= _MOST_STORED_ROWS and self.pair_cost > _COST_OF_LOOKING_UP:
            pairs, matrix = self.metric.pairs(self.points, self.points), new_tile(n, n)

            def measure(span: slice) -> None:
                fill(pairs, span.start, span.stop, 0, n, matrix[span])

            run(measure, spans(n, n * self.pair_cost), "measuring pairs of rows")
            self._stored, self.pair_cost = Precomputed(frozen(matrix)), _COST_OF_LOOKING_UP


def by_cluster(codes: Array, k: int) -> Array:
    """The rows that have a cluster, sorted by it and then by position."""
    # NumPy sorts 16-bit integers in linear time.
    order = (codes.astype(np.int16) if k < 2**15 else codes).argsort(kind="stable")
    return order[np.count_nonzero(codes < 0) :]


def members_of_clusters(codes: Array, k: int) -> list[Array]:
    order = by_cluster(codes, k)
    return np.split(order, codes[order].searchsorted(np.arange(1, k)))
