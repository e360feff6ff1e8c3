"""A scatter criterion on more rows than are searched: passes over blocks, and their border."""

import math
from collections.abc import Callable

import numpy as np

from partita.blocks.copying import taken
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import fold, per_row
from partita.data.rows import Matrix
from partita.search.finishing import balanced
from partita.search.problem import Problem
from partita.search.relocation import blank_standing
from partita.search.sampling import Sample, whole
from partita.search.scatter.landscape import Descent
from partita.search.scatter.objective import Objective, Totals, totals_of
from partita.search.sizes import Costs, Sizes

_BORDER_PASSES = 10


class AllRows:
    def __init__(
        self, problem: Problem, objective: Objective, whiten: Callable[[Matrix], Array]
    ) -> None:
        self._problem, self._objective, self._whiten = problem, objective, whiten
        self._values, self._weights, d = problem.rows.values, problem.weights, problem.rows.d
        self._row_cost = (
            (d + 8) * (d * problem.k if objective.needs_products else d + problem.k) / 4
        )

    def nearest(self, objective: Objective, totals: Totals) -> Array:
        """By a sample's clusters and its own objective: thin slices feel any error in T."""

        def place(block: Matrix) -> Array:
            costs = objective.placing_costs(self._whiten(block), totals)
            return costs.argmin(axis=1).astype(np.int32)

        return per_row(place, [self._values], self._row_cost)

    def level_of(self, labels: Array) -> float:
        return self._objective.state(self._totals(labels))[1]

    def start_from(self, labels: Array) -> None:
        sizes, totals = self._problem.sizes, self._totals(labels)

        def costs(rows: slice | Array) -> Array:
            found = self._objective.placing_costs(self._whiten(self._values[rows]), totals)
            return found if self._weights is None else found * self._weights[rows, None]

        def refitted(labels: Array) -> Costs:
            nonlocal totals
            totals = self._totals(labels)
            return costs

        if not sizes.allow(totals.sizes):
            labels = balanced(labels, costs, refitted, sizes, self._problem.k)
        self.labels = labels
        self._state, self.level = self._objective.state(totals)

    def margins(self) -> Array:
        def measure(block: Matrix, labels: Array, weights: Array | None) -> Array:
            standing = blank_standing(labels)
            # No cluster can spare a row under this floor, so the sweep only looks.
            rows, visits = self._rows(block, weights), np.arange(len(labels))
            self._objective.sweep(rows, visits, self._state, standing, Sizes(math.inf))
            return standing.rival_cost - standing.own_cost

        return per_row(measure, [self._values, self.labels, self._weights], self._row_cost)

    def exchange(self, rows: Array) -> float:
        if not math.isfinite(self.level):
            return 0.0
        border = self._rows(
            taken(self._values, rows), None if self._weights is None else self._weights[rows]
        )
        descent = Descent(self._objective, border, self._problem.k, 1e-12, _BORDER_PASSES)
        found = descent.run(self._state, self.level, self.labels[rows], self._problem.sizes)
        self.labels[rows], gain = found.labels, sum(found.gains)
        self.level -= gain
        return gain

    def drift(self) -> float:
        """The metric itself moves, so there is no bound."""
        return math.inf

    def _rows(self, block: Matrix, weights: Array | None) -> Sample:
        return whole(frozen(self._whiten(block)), weights)

    def _totals(self, labels: Array) -> Totals:
        def add_up(block: Matrix, own: Array, weights: Array | None) -> Totals:
            rows = self._rows(block, weights)
            return totals_of(rows, own, self._problem.k, self._objective.needs_products)

        return fold(add_up, [self._values, labels, self._weights], Totals.plus, self._row_cost)
