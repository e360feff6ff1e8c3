"""Sparse rows. Clusters are kept as sums, so that a move touches only the row's own columns."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import checkpoint
from partita.blocks.runner import per_row
from partita.data.rows import Sparse
from partita.measures.geometric import unit_rows
from partita.models.centres import NearestCentre, squared_lengths
from partita.search.kmeans.dense import averaged
from partita.search.kmeans.moves import Clusters, Limits, is_over, joining_cost, leaving_gain
from partita.search.relocation import Standing
from partita.search.sizes import Sizes

_WORK_PER_CALL = 1 << 28


class _Rows(NamedTuple):
    starts: Array
    columns: Array
    cells: Array
    #: Each row's squared length, and its weight.
    squares: Array
    weights: Array
    spherical: bool


class _Sums(NamedTuple):
    #: d×k, so that one cell of a row meets all clusters in one run of memory.
    table: Array
    squares: Array
    masses: Array
    sizes: Array


class SparsePool:
    def __init__(self, values: Sparse, weights: Array, spherical: bool) -> None:
        self._values = values = (
            unit_rows(values) if spherical else values.astype(np.float64, copy=False)
        )
        self.weights, self.counts, self.cells = (
            frozen(weights),
            np.ones(len(weights)),
            2 * values.nnz,
        )
        starts, columns, cells = map(frozen, (values.indptr, values.indices, values.data))
        self._rows = _Rows(starts, columns, cells, squared_lengths(values), self.weights, spherical)

    def seeded(self, k: int, rng: Generator) -> Array:
        labels, squares = np.zeros(len(self.weights), np.int32), np.full(len(self.weights), np.inf)
        for seed in range(k):
            checkpoint()
            chances = np.cumsum(self.weights * squares if seed else self.weights)
            row = np.searchsorted(chances, rng.random() * chances[-1])
            tried = self._squares_to(self._values[[row]].toarray()[0])
            labels[tried < squares] = seed
            np.minimum(squares, tried, out=squares)
        return labels

    def nearest(self, centres: Array) -> Array:
        row_cost = len(centres) * self.cells / len(self.weights) / 16
        return per_row(NearestCentre(centres).assign, [self._values], row_cost)

    def squares(self, centres: Array) -> Array:
        return NearestCentre(centres).distances(self._values) ** 2

    def _squares_to(self, centre: Array) -> Array:
        return np.maximum(self._rows.squares - 2 * (self._values @ centre) + centre @ centre, 0)

    def tally(self, labels: Array, k: int) -> Clusters:
        table = np.zeros((self._values.shape[1], k))
        _add_rows(self._rows, labels, table)
        masses, sizes = np.bincount(labels, self.weights, k), np.bincount(labels, self.counts, k)
        return averaged(Clusters(table.T, masses, sizes), self._rows.spherical)

    def descend(
        self, clusters: Clusters, standing: Standing, limits: Limits, gains: Array
    ) -> tuple[float, int, bool]:
        (centres, masses, sizes), n = clusters, len(self.weights)
        centres *= masses[:, None]
        sums = _Sums(centres.T, squared_lengths(centres), masses, sizes)
        step, products = (
            1 + _WORK_PER_CALL * n // (len(masses) * self.cells + 1),
            np.empty(len(masses)),
        )
        cost, over = self._cost(sums), False
        for done in range(1, len(gains) + 1):
            gain = 0.0
            for first in range(0, n, step):
                checkpoint()
                span = first, min(first + step, n)
                gain += _sweep(self._rows, span, sums, standing, limits.sizes, products)
            gains[done - 1], cost = gain, max(cost - gain, 0.0)
            if over := is_over(limits, cost, gain, done):
                break
        centres /= np.maximum(masses, 1e-300)[:, None]
        return cost, done, over

    def _cost(self, sums: _Sums) -> float:
        if self._rows.spherical:
            return max(2 * (self.weights.sum() - sums.masses.sum()), 0)
        explained = sums.squares / np.maximum(sums.masses, 1e-300)
        return max(self.weights @ self._rows.squares - explained.sum(), 0)


@kernel
def _add_rows(rows: _Rows, labels: Array, table: Array) -> None:
    starts, columns, cells, _, weights, _ = rows
    for row in range(len(labels)):
        for at in range(starts[row], starts[row + 1]):
            table[columns[at], labels[row]] += weights[row] * cells[at]


@kernel
def _sweep(
    rows: _Rows,
    span: tuple[int, int],
    sums: _Sums,
    standing: Standing,
    allowed: Sizes,
    products: Array,
) -> float:
    starts, columns, cells, row_squares, weights, spherical = rows
    table, squares, masses, sizes = sums
    labels, rivals, own_cost, rival_cost = standing
    gained = 0.0
    for row in range(span[0], span[1]):
        for j in range(len(products)):
            products[j] = 0.0
        for at in range(starts[row], starts[row + 1]):
            column, cell = np.uintp(columns[at]), cells[at]
            for j in range(len(products)):
                products[j] += cell * table[column, j]
        a = b = int(labels[row])
        weight = weights[row]
        saved, paid = 0.0, np.inf
        for j in range(len(products)):
            share = 1 / masses[j] if masses[j] > 0 else 0.0
            square = max(row_squares[row] + share * (share * squares[j] - 2 * products[j]), 0.0)
            if j == a:
                own_cost[row], saved = square, leaving_gain(square, masses[j], weight, spherical)
                continue
            cost = joining_cost(square, masses[j], weight, spherical)
            if cost < paid:
                b, paid = j, cost
        rivals[row], rival_cost[row] = b, paid / weight
        # Expanded squares are only this exact.
        if not saved - paid > 1e-13 * weight * row_squares[row]:
            continue
        if sizes[a] - 1 < allowed.least or sizes[b] + 1 > allowed.most:
            continue
        for side in range(2):
            j, signed = (b, weight) if side else (a, -weight)
            for at in range(starts[row], starts[row + 1]):
                table[columns[at], j] += signed * cells[at]
            squares[j] = max(
                squares[j] + signed * (2 * products[j] + signed * row_squares[row]), 0.0
            )
            masses[j] = math.sqrt(squares[j]) if spherical else masses[j] + signed
            sizes[j] += 1 if side else -1
        labels[row], rivals[row] = b, a
        gained += saved - paid
    return gained
