"""k-means as the global strategy sees it."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.models.centres import squared_lengths
from partita.search.kmeans.dense import DensePool
from partita.search.kmeans.moves import Clusters, Limits
from partita.search.kmeans.sparse import SparsePool
from partita.search.optimum import Optimum, within_floor
from partita.search.relocation import blank_standing, relocated
from partita.search.sizes import filled

_WORK_PER_CALL = 1 << 33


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
    min_size: int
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

    def settle(self, labels: Array, bar: float = np.inf) -> Optimum:
        """Descends from `labels`, which it may change, to clusters that are all large enough."""
        clusters = self.pool.tally(labels, self.k)
        optimum = descent(
            self.pool, clusters, labels, Limits(0.5, self.tolerance, bar), self.passes
        )
        if clusters.sizes.min() >= self.min_size or optimum.cost > bar:
            return optimum
        return within_floor(labels, self._refilled, self.tolerance, self.passes, bar)

    def _refilled(self, labels: Array, afresh: bool) -> Optimum:
        pool, centres = self.pool, self.pool.tally(labels, self.k).centres
        labels = pool.nearest(centres) if afresh else labels
        return self.within_sizes(
            filled(
                labels, lambda j: pool.squares_to(centres[j]), pool.counts, self.k, self.min_size
            )
        )

    def within_sizes(self, labels: Array) -> Optimum:
        """Descends from `labels`, which it changes, and lets no cluster shrink past the floor."""
        limits = Limits(float(self.min_size), self.tolerance)
        return descent(self.pool, self.pool.tally(labels, self.k), labels, limits, self.passes)
