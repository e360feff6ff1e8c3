"""k-means on more dense rows than are worth packing: passes over blocks, and their border."""

import operator

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold, per_row
from partita.models.centres import squared_lengths
from partita.models.tiles import Lens, Targets, nearest, pass_cost
from partita.search.kmeans.dense import DensePool, averaged, blank_totals, squares_to
from partita.search.kmeans.exchange import add_rows
from partita.search.kmeans.landscape import descent
from partita.search.kmeans.moves import Clusters, Limits
from partita.search.sampling import gathered, taken, whole

_BORDER_PASSES = 30


class AllRows:
    """Starts with each row at the nearest of `centres`."""

    def __init__(self, values: Array, weights: Array | None, lens: Lens, centres: Array) -> None:
        self.values, self.weights, self.lens = values, weights, lens
        self.limits = Limits(0.5, 1e-12)
        self._row_cost = pass_cost(*centres.shape)
        self.assign(centres)

    def assign(self, centres: Array) -> None:
        targets = Targets.of(self.lens, centres)
        labels, distances, margins = gathered(
            lambda block: nearest(block, targets), [self.values], self._row_cost
        )
        self._surveyed = centres.copy()
        self.relabel(labels)
        self._margins: Array | None = margins
        distances *= distances
        error = (
            distances.sum(dtype=np.float64) if self.weights is None else self.weights @ distances
        )
        shifts = squared_lengths(self.clusters.centres - centres)
        #: Only as exact as float32.
        self.cost = max(float(error - self.clusters.masses @ shifts), 0.0)

    def relabel(self, labels: Array) -> None:
        k, d = self._surveyed.shape

        def totals_of(block: Array, own: Array, weights: Array | None) -> Clusters:
            rows, totals = whole(frozen(block), weights), blank_totals(k, d)
            if self.lens.spherical:
                stretch = 1 / np.sqrt(squared_lengths(block))
            else:
                stretch = np.full(len(block), self.lens.scale)
            add_rows(*rows, stretch, self.lens.origin, own, totals)
            return totals

        def merged(first: Clusters, second: Clusters) -> Clusters:
            return Clusters(*map(operator.add, first, second))

        totals = fold(totals_of, [self.values, labels, self.weights], merged, (d + 8) / 2)
        self.labels, self._margins = labels, None
        self.clusters = averaged(totals, self.lens.spherical)

    def nearest(self) -> Array:
        targets = Targets.of(self.lens, self.clusters.centres)
        return per_row(lambda block: nearest(block, targets)[0], [self.values], self._row_cost)

    def squares_to(self, centre: Array) -> Array:
        cost = pass_cost(1, len(centre))
        return per_row(lambda block: squares_to(block, self.lens, centre), [self.values], cost)

    def margins(self) -> Array:
        if self._margins is not None:
            margins, self._margins = self._margins, None
            return margins
        self._surveyed = self.clusters.centres.copy()
        targets = Targets.of(self.lens, self._surveyed)

        def signed_margins(block: Array, labels: Array) -> Array:
            winners, _, margins = nearest(block, targets)
            margins[winners != labels] = -1
            return margins

        return per_row(signed_margins, [self.values, self.labels], self._row_cost)

    def exchange(self, rows: Array) -> float:
        weights = None if self.weights is None else self.weights[rows]
        pool = DensePool(*whole(taken(self.values, rows), weights), self.lens)
        labels = self.labels[rows]
        trace = descent(pool, self.clusters, labels, self.limits, _BORDER_PASSES).trace
        if np.array_equal(labels, self.labels[rows]):
            return 0.0
        self.labels[rows] = labels
        gain = max(trace[0] - trace[-1], 1e-300)
        self.cost -= gain
        return gain

    def drift(self) -> float:
        shifts = np.sqrt(squared_lengths(self.clusters.centres - self._surveyed))
        return float(np.sort(shifts)[-2:].sum())
