"""k-means on more dense rows than are worth packing: passes over blocks, and their border."""

from typing import NamedTuple

import numpy as np

from partita.blocks.copying import taken
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold, per_row
from partita.data.rows import dense
from partita.models.centres import squared_lengths
from partita.models.nearest import Targets, nearest, pass_cost
from partita.models.tiles import Lens
from partita.search.finishing import balanced
from partita.search.kmeans.dense import DensePool, averaged, blank_totals, squares
from partita.search.kmeans.exchange import add_rows
from partita.search.kmeans.landscape import descent
from partita.search.kmeans.moves import Clusters, Limits
from partita.search.sampling import whole
from partita.search.sizes import Costs, Sizes
from partita.summaries.moments import UNWEIGHTED, kernel_weights

# The border is only part of the rows, so its descent ends early. `_LEAD` is the share of their
# last step by which centres are expected to move on.
_BORDER_PASSES, _FADING, _LEAD = 30, 0.3, 0.8


class _Pass(NamedTuple):
    labels: list[Array]
    margins: list[Array]
    totals: Clusters
    error: float

    def plus(self, other: "_Pass") -> "_Pass":
        totals = _added(self.totals, other.totals)
        return _Pass(
            self.labels + other.labels,
            self.margins + other.margins,
            totals,
            self.error + other.error,
        )


def _added(first: Clusters, second: Clusters) -> Clusters:
    return Clusters(*map(np.add, first, second))


class AllRows:
    """Starts with each row at the nearest of `centres`, as far as the `sizes` allow."""

    def __init__(
        self, values: Array, weights: Array | None, lens: Lens, centres: Array, sizes: Sizes
    ) -> None:
        self.values, self.weights, self.lens = values, weights, lens
        self._limits = Limits(sizes, 1e-12, fading=_FADING)
        self._row_cost, self._surveyed = pass_cost(*centres.shape), centres
        found = self._first_pass(Targets.of(lens, centres))
        self.labels = np.concatenate(found.labels)
        self._margins, self._fresh = np.concatenate(found.margins), True
        self.clusters = averaged(found.totals, lens.spherical)
        shifts = squared_lengths(self.clusters.centres - centres)
        #: At the start, and only as exact as float32.
        self.cost = max(found.error - float(self.clusters.masses @ shifts), 0.0)
        if not sizes.allow(self.clusters.sizes):
            self._rebalance(sizes, centres)
        self._earlier = self.clusters.centres.copy()

    def _first_pass(self, targets: Targets) -> _Pass:
        def survey(block: Array, weights: Array | None) -> _Pass:
            labels, distances, margins = nearest(block, targets)
            squares = np.square(distances, dtype=np.float64)
            error = squares.sum() if weights is None else weights @ squares
            return _Pass([labels], [margins], self._totals(block, labels, weights), float(error))

        return fold(survey, [self.values, self.weights], _Pass.plus, self._row_cost)

    def _rebalance(self, sizes: Sizes, centres: Array) -> None:
        def costs_around(centres: Array) -> Costs:
            def costs(rows: slice | Array) -> Array:
                found = squares(self.lens.seen(self.values[rows].astype(np.float64)), centres)
                return found if self.weights is None else found * self.weights[rows, None]

            return costs

        def refitted(labels: Array) -> Costs:
            totals = fold(self._totals, [self.values, labels, self.weights], _added, self._row_cost)
            self.clusters = averaged(totals, self.lens.spherical)
            return costs_around(self.clusters.centres)

        self.labels = balanced(self.labels, costs_around(centres), refitted, sizes, len(centres))
        self._fresh = False

    def _totals(self, block: Array, labels: Array, weights: Array | None) -> Clusters:
        stretch = 1 / np.sqrt(squared_lengths(block)) if self.lens.spherical else np.empty(0)
        totals = blank_totals(*self._surveyed.shape)
        add_rows(
            frozen(block), kernel_weights(weights), UNWEIGHTED, stretch, self.lens, labels, totals
        )
        return totals

    def nearest(self) -> Array:
        """Each row's nearest centre. Rows with a margin above the drift need not be measured."""
        targets, drift = Targets.of(self.lens, self.clusters.centres), self.drift()

        def update(block: Array, labels: Array, margins: Array) -> Array:
            unsure = np.flatnonzero(margins <= drift)
            if len(unsure) > len(block) // 3:
                return nearest(block, targets)[0]
            labels = labels.copy()
            labels[unsure] = nearest(dense(taken(block, unsure)), targets)[0]
            return labels

        return per_row(update, [self.values, self.labels, self._margins], self._row_cost)

    def margins(self) -> Array:
        if self._fresh:
            self._fresh = False
            return self._margins
        # Centres tend to keep moving the same way, so the border is drawn where they are heading.
        now = self.clusters.centres.copy()
        self._surveyed, self._earlier = now + _LEAD * (now - self._earlier), now
        targets = Targets.of(self.lens, self._surveyed)

        def signed_margins(block: Array, labels: Array) -> Array:
            winners, _, margins = nearest(block, targets)
            margins[winners != labels] = -1
            return margins

        self._margins = per_row(signed_margins, [self.values, self.labels], self._row_cost)
        return self._margins

    def exchange(self, rows: Array) -> float:
        weights = None if self.weights is None else self.weights[rows]
        pool = DensePool(*whole(dense(taken(self.values, rows)), weights), self.lens)
        labels = self.labels[rows]
        gain = sum(descent(pool, self.clusters, labels, self._limits, _BORDER_PASSES).gains)
        self.labels[rows], self._margins[rows] = labels, -1
        return gain if gain > 1e-14 * self.cost else 0.0

    def drift(self) -> float:
        shifts = np.sqrt(squared_lengths(self.clusters.centres - self._surveyed))
        return float(np.sort(shifts)[-2:].sum())
