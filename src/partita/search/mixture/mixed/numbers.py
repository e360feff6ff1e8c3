"""The part of a mixed mixture that models numbers: Student's t, with gaps left out."""

import math
from abc import ABC, abstractmethod

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.models.marginals import marginalise
from partita.search.mixture.mixed.kernels import add_expected_gaps
from partita.search.mixture.mixed.sample import DOF, Sample

_TINY = 1e-9


class Ellipsoids(ABC):
    """The clusters differ in the `carrying` columns. Given those, the rest are alike in all."""

    means: Array

    def __init__(self, sample: Sample, k: int) -> None:
        self.sample, self.k = sample, k
        self.carrying = np.ones(sample.p, bool)
        self.gains = np.zeros(sample.p)
        self.price, self.price_each = 0.0, math.log(max(sample.total, 2)) / 2
        #: Each row's weight in each cluster's moments: below 1 in the tails.
        self.pulls: Array | float = 1.0

    def e_step(self, odds: Array) -> None:
        squares, heights = self._measure()
        powers = DOF + self.sample.dimensions
        squares += DOF
        self.pulls = powers / squares
        squares *= 1 / DOF
        np.log(squares, out=squares)
        squares *= powers / -2
        squares += heights
        odds[:, : self.k] += squares

    @abstractmethod
    def m_step(self, responsibilities: Array, sizes: Array, select: bool) -> None: ...

    @abstractmethod
    def covariances(self) -> Array:
        """The scale matrices, k × p × p."""

    @abstractmethod
    def _measure(self) -> tuple[Array, Array]:
        """Squared distances and log heights, in the cells that each row has."""


class Diagonal(Ellipsoids):
    _POOLING = 3.0

    def m_step(self, responsibilities: Array, sizes: Array, select: bool) -> None:
        sample, p = self.sample, self.sample.p
        moments = (responsibilities * self.pulls).T @ sample.powers
        masses, sums, squares = moments[:, :p] + _TINY, moments[:, p : 2 * p], moments[:, 2 * p :]
        mass = masses.sum(axis=0)
        centre = sums.sum(axis=0) / mass
        overall = squares.sum(axis=0) / mass - centre**2 + sample.floors
        means = sums / masses
        scatter = np.maximum(squares - sums * means, 0)
        pooled = scatter.sum(axis=0) / mass
        variances = (scatter + self._POOLING * pooled) / (masses + self._POOLING) + sample.floors
        if select:
            price = 2 * (self.k - 1) * self.price_each
            self.gains = (masses * np.log(overall / variances)).sum(axis=0) / 2 - price
            self.carrying = self.gains > 1e-6
            self.price = 2 * p * self.price_each + price * self.carrying.sum()
        self.means = np.where(self.carrying, means, centre)
        self.variances = np.where(self.carrying, variances, overall)

    def covariances(self) -> Array:
        return self.variances[:, None] * np.eye(self.sample.p)

    def _measure(self) -> tuple[Array, Array]:
        sample, precisions = self.sample, 1 / self.variances
        pulled = self.means * precisions
        squares = sample.powers @ np.hstack([self.means * pulled, -2 * pulled, precisions]).T
        heights = np.log(precisions) / 2
        return squares, sample.known @ heights.T if len(sample.gaps.rows) else heights.sum(axis=1)


class Tied(Ellipsoids):
    """One covariance for all. Idle columns regress on the others (Raftery and Dean)."""

    precisions: Array | None = None

    def m_step(self, responsibilities: Array, sizes: Array, select: bool) -> None:
        sample, p = self.sample, self.sample.p
        pulls = responsibilities * self.pulls
        masses = pulls.sum(axis=0) + _TINY
        sums, products = pulls.T @ sample.cells, self._products(pulls)
        if len(sample.gaps.rows):
            self._complete(responsibilities, pulls, sums, products)
        mass, means = masses.sum(), sums / masses[:, None]
        centre, floors = sums.sum(axis=0) / mass, np.diag(sample.floors)
        second = products.sum(axis=0)
        overall = second / mass - np.outer(centre, centre) + floors
        within = (second - sums.T @ means) / mass
        # A few rows' worth of no correlation keeps many columns from fitting noise.
        shrunk = p / (p + 4 * sample.total)
        shrinkage = shrunk * (np.diag(within.diagonal()) - within)
        overall += shrinkage
        within += shrinkage
        covariances = self._covariances(products, sums, masses, within) + floors
        if select:
            self._select(overall, within + floors, sizes)
        if not self.carrying.all():
            kept, regression = np.flatnonzero(self.carrying), np.zeros((p, p))
            regression[kept] = np.linalg.solve(overall[kept][:, kept], overall[kept])
            means = centre + (means - centre) @ regression
            covariances = overall + regression.T @ (covariances - overall) @ regression
        self.means, self.scales = frozen(means), covariances
        self.whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
        if len(sample.gaps.rows):
            self.precisions = frozen(self.whiteners.transpose(0, 2, 1) @ self.whiteners)

    def covariances(self) -> Array:
        return np.broadcast_to(self.scales, (self.k, *self.scales.shape[1:]))

    def _products(self, pulls: Array) -> Array:
        cells = self.sample.cells
        return ((cells.T * (pulls @ np.ones(self.k))) @ cells)[None]

    def _covariances(self, products: Array, sums: Array, masses: Array, within: Array) -> Array:
        return within[None]

    def _complete(
        self, responsibilities: Array, pulls: Array, sums: Array, products: Array
    ) -> None:
        sample = self.sample
        if self.precisions is None:
            # At the start a gap is expected at the mean of the cells that its cluster has.
            self.means = frozen(sums / (pulls.T @ sample.known + 1e-3))
            self.precisions = frozen(np.tile(2 * np.eye(sample.p), (len(products), 1, 1)))
        shares = frozen(responsibilities), frozen(pulls)
        model = self.means, self.precisions
        add_expected_gaps(sample.cells, sample.gaps, *model, *shares, sums, products)
        products += products.transpose(0, 2, 1)
        products /= 2

    def _select(self, overall: Array, within: Array, sizes: Array) -> None:
        """A column is idle if it tells the clusters apart neither alone nor given the others."""
        alone = overall.diagonal() / within.diagonal()
        given = np.linalg.inv(within).diagonal() / np.linalg.inv(overall).diagonal()
        rows = self.sample.weights @ self.sample.known
        price = (self.k - 1) * self.price_each
        self.gains = rows * np.log(alone) / 2 - price
        self.carrying = rows * np.log(np.maximum(alone, given)) / 2 > price + 1e-6
        p, c = self.sample.p, int(self.carrying.sum())
        parameters = p * (p + 3) / 2 + self._extra_covariances(sizes) * c * (c + 1) / 2
        self.price = parameters * self.price_each + c * price

    def _extra_covariances(self, sizes: Array) -> float:
        return 0.0

    def _measure(self) -> tuple[Array, Array]:
        sample, squares = self.sample, self._squares()
        heights = np.log(self.whiteners.diagonal(axis1=1, axis2=2)).sum(axis=1)
        if self.precisions is not None:
            heights = heights + np.zeros_like(squares)
            marginalise(sample.cells, sample.gaps, self.means, self.precisions, squares, heights)
        return squares, heights

    def _squares(self) -> Array:
        rows, means = self.sample.cells @ self.whiteners[0].T, self.means @ self.whiteners[0].T
        squares = rows @ (-2 * means.T)
        squares += np.einsum("ia,ia->i", rows, rows)[:, None]
        squares += (means * means).sum(axis=1)
        return squares


class Full(Tied):
    """Each cluster has its own covariance, blended with a few rows' worth of the pooled one."""

    def _own_shares(self, sizes: Array) -> Array:
        return sizes / (sizes + 2 + self.sample.p)

    def _products(self, pulls: Array) -> Array:
        p = self.sample.p
        return (pulls.T @ self.sample.products).reshape(self.k, p, p)

    def _covariances(self, products: Array, sums: Array, masses: Array, within: Array) -> Array:
        means, own = sums / masses[:, None], self._own_shares(masses)[:, None, None]
        scatter = products / masses[:, None, None] - means[:, None] * means[:, :, None]
        return own * scatter + (1 - own) * within

    def _extra_covariances(self, sizes: Array) -> float:
        own = self._own_shares(sizes)
        return float(own.sum() - own.max())

    def _squares(self) -> Array:
        precisions = self.whiteners.transpose(0, 2, 1) @ self.whiteners
        pulled = (precisions @ self.means[:, :, None])[:, :, 0]
        squares = self.sample.products @ precisions.reshape(self.k, -1).T
        squares -= self.sample.cells @ (2 * pulled.T)
        squares += (pulled * self.means).sum(axis=1)
        return squares


FORMS: dict[str, type[Ellipsoids]] = {"diagonal": Diagonal, "tied": Tied, "full": Full}
