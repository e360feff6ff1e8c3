"""Dense rows, packed once so that many descents can run on them."""

import threading
from functools import cached_property

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen
from partita.measures.geometric import SquaredEuclidean
from partita.measures.matrix import Grid
from partita.models.centres import squared_lengths
from partita.models.nearest import Targets, nearest
from partita.models.tiles import GROUP, TILE, Lens, aligned, packed, rounded_up
from partita.search.kmeans.exchange import Memo, Packed, Scratch, add_rows, descend
from partita.search.kmeans.moves import Clusters, Limits
from partita.search.relocation import Standing
from partita.search.seeding import seeded_labels

_LEAST_MEMO_COLUMNS, _LEAST_MEMO_K, _MOST_MEMO_CELLS = 48, 16, 1 << 22


class DensePool:
    def __init__(self, values: Array, weights: Array, counts: Array, lens: Lens) -> None:
        values, (tiles, stretch) = frozen(values), packed(values, lens)
        self.weights, self.counts, self.cells = frozen(weights), frozen(counts), values.size
        self._rows = Packed(values, self.weights, self.counts, stretch, tiles, lens, weights.min())
        self._memos = threading.local()

    def seeded(self, k: int, rng: Generator) -> Array:
        return seeded_labels(self._rows.tiles, self.weights, k, rng)

    def nearest(self, centres: Array) -> Array:
        return nearest(self._rows.values, Targets.of(self._rows.lens, centres))[0]

    def squares(self, centres: Array) -> Array:
        return squares(self._seen, centres)

    @cached_property
    def _seen(self) -> Array:
        return frozen(self._rows.lens.seen(self._rows.values.astype(np.float64)))

    def tally(self, labels: Array, k: int) -> Clusters:
        values, weights, counts, stretch, _, lens, _ = self._rows
        totals = blank_totals(k, values.shape[1])
        add_rows(values, weights, counts, stretch, lens, labels, totals)
        return averaged(totals, lens.spherical)

    def _memo(self, k: int, d: int) -> Memo:
        """One for each thread. It changes no result."""
        if not hasattr(self._memos, "memo") or len(self._memos.memo.moved) != k:
            size = rounded_up(len(self.weights), TILE) * k
            pays = d >= _LEAST_MEMO_COLUMNS and k >= _LEAST_MEMO_K and size <= _MOST_MEMO_CELLS
            unknown = np.full((k, d), np.nan, np.float32)
            self._memos.memo = Memo(unknown, aligned(size * pays), np.empty(k, np.int32))
        return self._memos.memo

    def descend(
        self, clusters: Clusters, standing: Standing, limits: Limits, gains: Array
    ) -> tuple[float, int, bool]:
        k, d = clusters.centres.shape
        narrow = np.zeros((rounded_up(k, GROUP), d), np.float32)
        squares, terms = aligned((len(narrow) + 2) * TILE), np.empty((2, k), np.float32)
        scratch = Scratch(
            narrow, squares, terms, np.empty(len(self.weights), np.int32), self._memo(k, d)
        )
        return descend(self._rows, clusters, standing, limits, scratch, gains)


def squares(rows: Array, centres: Array) -> Array:
    return Grid.of(SquaredEuclidean(), rows, centres).strip(slice(0, len(rows)))


def blank_totals(k: int, d: int) -> Clusters:
    return Clusters(np.zeros((k, d)), np.zeros(k), np.zeros(k))


def averaged(totals: Clusters, spherical: bool) -> Clusters:
    """Turns sums of rows into centres, in place."""
    sums, masses, sizes = totals
    if spherical:
        masses = np.sqrt(squared_lengths(sums))
    sums /= np.maximum(masses, 1e-300)[:, None]
    return Clusters(sums, masses, sizes)
