"""Mixed rows, laid out for EM."""

from functools import cached_property

import numpy as np
from scipy.special import gammaln

from partita.blocks.kernel import Array, frozen
from partita.data.schema import Schema
from partita.models.coding import NO_LEVEL
from partita.models.marginals import gaps_in
from partita.search.mixture.fit import effective_weights
from partita.search.mixture.mixed.coding import levels_for, numbers_for
from partita.search.mixture.mixed.columns import Feature, features_of
from partita.search.mixture.mixed.restatements import without_restatements

#: Degrees of freedom of a cluster's tails: stray cells neither stretch it nor claim their own.
DOF = 10.0


class Table:
    """The rows that count, in an order that their cells settle, and the columns worth offering."""

    def __init__(
        self, values: Array, schema: Schema, weights: Array | None, restatements: bool = False
    ) -> None:
        self.given, self.schema = np.asarray(values, np.float64), schema
        weights = np.ones(len(values)) if weights is None else weights
        counted = np.flatnonzero((weights > 0) & ~np.isnan(self.given).all(axis=1))
        if not len(counted):
            raise ValueError("no row has both a weight and a value")
        features, keys = features_of(self.given[counted], schema.categories)
        order = np.lexsort((weights[counted], keys))
        for feature in features:
            feature.places[:] = feature.places[order]
        self.features = features if restatements else without_restatements(features)
        #: Where each of `values` is among the rows as given.
        self.rows = counted[order]
        self.values = frozen(self.given[self.rows])
        self.weights = frozen(effective_weights(weights[self.rows], len(order)))

    @cached_property
    def scales_as_levels(self) -> "Sample":
        return Sample(self, self._of("number", "amount"), self._of("category", "scale", "amount"))

    @cached_property
    def scales_as_numbers(self) -> "Sample":
        if not self._of("scale"):
            return self.scales_as_levels
        return Sample(self, self._of("number", "scale", "amount"), self._of("category", "amount"))

    def _of(self, *kinds: str) -> list[Feature]:
        return [feature for feature in self.features if feature.kind in kinds]


class Sample:
    """A table's rows as `cells`, n × p numbers with 0 in the gaps, and `codes`, n × q levels."""

    def __init__(self, table: Table, numbers: list[Feature], levels: list[Feature]) -> None:
        self.table, self.weights = table, table.weights
        self.n, self.p, self.q = len(table.values), len(numbers), len(levels)
        self.total = float(self.weights.sum())

        self.levels, self.starts = levels_for(levels, table.schema.categories)
        self.codes = self.levels.of(table.values)
        #: The column of each level from 1 on, and the level's share of that column.
        self.owners = np.repeat(np.arange(self.q), np.diff(self.starts))
        counts = np.bincount(self.codes.ravel(), self.weights.repeat(self.q), self.starts[-1])
        self.counts = counts[NO_LEVEL + 1 :]
        self.frequencies = self.counts / np.bincount(self.owners, self.counts)[self.owners]

        self.scales = {at: f for at, f in enumerate(numbers) if f.kind == "scale"}
        self.numbers, self.floors, self.steps = numbers_for(numbers)
        cells = self.numbers.of(table.values)
        missing = np.isnan(cells)
        self.cells, self.known = frozen(np.where(missing, 0, cells)), 1.0 - missing
        self.gaps = gaps_in(missing)
        #: How many numbers a row has, for each pattern of gaps.
        self.dimensions = self.p - self.gaps.patterns.sum(axis=1)
        #: For each number, the weight of the rows that have it.
        self.known_weights = self.weights @ self.known
        #: What the log-likelihood has besides the terms that depend on the parameters. A scale's
        #: step turns its density into a probability, as it would have as levels.
        per_row = _t_constants(self.dimensions)[self.gaps.pattern_of]
        self.constant = float(self.known_weights @ np.log(self.steps) + self.weights @ per_row)

    @cached_property
    def columns(self) -> Array:
        return frozen(self.cells.T)

    @cached_property
    def powers(self) -> Array:
        """A line for each column's 1, x and x², with 0 in the gaps: diagonal clusters' terms."""
        return frozen(np.vstack([self.known.T, self.columns, self.columns**2]))

    @cached_property
    def products(self) -> Array:
        """A line for 1, for each column, and for each product of two: full clusters' terms."""
        first, second = self.columns[np.array(np.tril_indices(self.p))]
        return frozen(np.vstack([np.ones(self.n), self.columns, first * second]))


def _t_constants(d: Array) -> Array:
    return gammaln((DOF + d) / 2) - gammaln(DOF / 2) - d / 2 * np.log(DOF * np.pi)
