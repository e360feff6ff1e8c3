"""What the search needs to know of a scatter criterion."""

from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from partita.blocks.kernel import Array
from partita.models.tiles import Lens
from partita.search.kmeans.dense import blank_totals
from partita.search.kmeans.exchange import add_rows
from partita.search.relocation import Standing
from partita.search.sampling import Sample
from partita.search.sizes import Sizes


class Totals(NamedTuple):
    """Sums over each cluster's rows, which add up over blocks."""

    sums: Array
    masses: Array
    sizes: Array
    #: Of x·xᵀ, where each cluster has a covariance of its own.
    products: Array

    @property
    def means(self) -> Array:
        return self.sums / np.maximum(self.masses, 1e-300)[:, None]

    def plus(self, other: "Totals") -> "Totals":
        return Totals(*map(np.add, self, other))


class Objective(Protocol):
    """A criterion as a *level* to lower. Its `state` follows the moves by low-rank updates."""

    needs_products: ClassVar[bool]

    @property
    def least_size(self) -> int:
        """The fewest rows with which a cluster has a value."""

    def state(self, totals: Totals) -> tuple[Any, float]:
        """The state and its level: -inf cannot be bettered, and inf has no value."""

    def sweep(
        self, rows: Sample, visits: Array, state: Any, standing: Standing, allowed: Sizes
    ) -> float:
        """Moves each visited row to its best cluster, and returns the fall in level."""

    def placing_costs(self, values: Array, totals: Totals) -> Array:
        """n×k: to first order, what each row would add to the level in each cluster."""

    def cost(self, level: float) -> float:
        """The level on a positive scale, on which shares are comparable to those of `j_w`."""


def totals_of(rows: Sample, labels: Array, k: int, with_products: bool) -> Totals:
    values, weights, _ = rows
    d, totals = values.shape[1], blank_totals(k, values.shape[1])
    add_rows(*rows, np.empty(0), Lens(np.zeros(d), 1.0, False), labels, totals)
    products = np.empty((k if with_products else 0, d, d))
    for j in range(len(products)):
        members = values[labels == j]
        products[j] = (members.T * weights[labels == j]) @ members
    return Totals(*totals, products)
