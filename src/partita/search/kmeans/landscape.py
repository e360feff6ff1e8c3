"""k-means as the global strategy sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.models.centres import squared_lengths
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.moves import Clusters, Limits
from partita.search.kmeans.sparse import SparsePool
from partita.search.optimum import Optimum, rebalanced
from partita.search.relocation import blank_standing, relocated
from partita.search.sizes import Sizes

_WORK_PER_CALL = 1 << 33
_NONE_EMPTY = Sizes(0.5)


def descent(
    pool: DensePool | SparsePool, clusters: Clusters, labels: Array, limits: Limits, passes: int
) -> Optimum:
    """Changes `clusters` and `labels` in place."""
    standing, gains, over = blank_standing(labels), list[float](), False
    at_once = 1 + _WORK_PER_CALL // ((len(clusters.sizes) + 100) * (pool.cells + 8 * len(labels)))
    while passes and not over:
        checkpoint()
        more = np.empty(min(at_once, passes))
        cost, done, over = pool.descend(clusters, standing, limits, more)
        gains += more[:done].tolist()
        passes -= done
    return Optimum(standing, cost, gains, over)


@dataclass(frozen=True)
class KMeansLandscape:
    pool: DensePool | SparsePool
    k: int
    sizes: Sizes
    tolerance: float
    passes: int

    def start(self, rng: Generator) -> Optimum:
        return self.settle(self.pool.seeded(self.k, rng))

    def relocate(self, optimum: Optimum, count: int, rng: Generator) -> Optimum:
        labels = relocated(optimum.standing, self.pool.weights, self.k, count, rng)
        return self.settle(labels, optimum.cost)

    def separations(self, first: Optimum, second: Optimum) -> Array:
        a, b = self.centres(first), self.centres(second)
        return squared_lengths(a)[:, None] - 2 * a @ b.T + squared_lengths(b)

    def combine(self, first: Optimum, kept: Array, second: Optimum, taken: Array) -> Optimum:
        centres = np.concatenate([self.centres(first)[kept], self.centres(second)[taken]])
        return self.settle(self.pool.nearest(centres))

    def centres(self, optimum: Optimum) -> Array:
        return self.pool.tally(optimum.labels, self.k).centres

    @property
    def counts(self) -> Array:
        return self.pool.counts

    def settle(self, labels: Array, bar: float = np.inf) -> Optimum:
        if not self._is_tight:
            clusters, free = (
                self.pool.tally(labels, self.k),
                Limits(_NONE_EMPTY, self.tolerance, bar),
            )
            optimum = descent(self.pool, clusters, labels, free, self.passes)
            if optimum.cost > bar or self.sizes.allow(clusters.sizes):
                return optimum
        return rebalanced(self, labels, bar)

    def within_sizes(self, labels: Array) -> Optimum:
        limits = Limits(self.sizes, self.tolerance)
        return descent(self.pool, self.pool.tally(labels, self.k), labels, limits, self.passes)

    def placing_costs(self, labels: Array) -> Array:
        costs = self.pool.squares(self.pool.tally(labels, self.k).centres)
        return np.multiply(costs, self.pool.weights[:, None], out=costs)

    @cached_property
    def _is_tight(self) -> bool:
        return self.sizes.are_tight(float(self.counts.sum()), self.k)
