"""The part of a mixed mixture that models numbers: Student's t, with gaps left out.

A squared distance is linear in a row's `terms`, such as 1, x and x². So each step of EM is one
matrix product with those.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from partita.blocks.kernel import Array
from partita.measures.tiles import aligned_zeros
from partita.models.coding import padded
from partita.models.marginals import Conditioner, marginalise
from partita.search.mixture.kernels import whiteners_of
from partita.search.mixture.mixed.kernels import add_expected_gaps, t_log_odds
from partita.search.mixture.mixed.sample import DOF, Sample

_TINY = 1e-9


class Ellipsoids(ABC):
    """The clusters differ in the `carrying` columns. Given those, the rest are alike in all."""

    means: Array

    def __init__(self, sample: Sample, k: int, terms: Array) -> None:
        self.sample, self.k, self.terms = sample, k, terms
        self.carrying = np.ones(sample.p, bool)
        self.gains = np.zeros(sample.p)
        self.price, self.price_each = 0.0, math.log(max(sample.total, 2)) / 2
        #: Each row's weight in each cluster's moments: below 1 in the tails. Its lines are padded.
        self.pulls = aligned_zeros(sample.n, padded(np.empty((0, k))).shape[1])
        self.pulls[:] = 1

    def e_step(self, log_shares: Array, odds: Array) -> None:
        """Writes each row's log odds by its numbers."""
        sample, squares = self.sample, self.pulls
        np.matmul(self.terms.T, padded(self._coefficients()), squares)
        heights = self._log_heights(squares) + log_shares
        t_log_odds(squares, heights, sample.gaps.pattern_of, DOF + sample.dimensions, DOF, odds)

    def m_step(self, responsibilities: Array, sizes: Array, select: bool) -> None:
        self.pulls *= responsibilities
        self._maximise((self.terms @ self.pulls).T[: self.k], responsibilities, sizes, select)

    @abstractmethod
    def covariances(self) -> Array:
        """The scale matrices, k × p × p."""

    @abstractmethod
    def _maximise(
        self, moments: Array, responsibilities: Array, sizes: Array, select: bool
    ) -> None:
        """`moments` has each cluster's sums of the terms."""

    @abstractmethod
    def _coefficients(self) -> Array:
        """Of the terms, in each cluster's squared distance."""

    @abstractmethod
    def _log_heights(self, squares: Array) -> Array:
        """Padded, for each pattern of gaps. It corrects the `squares` for those, if need be."""


class Diagonal(Ellipsoids):
    _POOLING = 3.0

    def __init__(self, sample: Sample, k: int) -> None:
        super().__init__(sample, k, sample.powers)

    def covariances(self) -> Array:
        return self.variances[:, None] * np.eye(self.sample.p)

    def _maximise(
        self, moments: Array, responsibilities: Array, sizes: Array, select: bool
    ) -> None:
        sample, p = self.sample, self.sample.p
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

    def _coefficients(self) -> Array:
        pulled = self.means / self.variances
        return np.concatenate([self.means * pulled, -2 * pulled, 1 / self.variances], axis=1).T

    def _log_heights(self, squares: Array) -> Array:
        return ~self.sample.gaps.patterns @ padded(np.log(self.variances.T) / -2)


class Correlated(Ellipsoids):
    """Idle columns regress on the others (Raftery and Dean). The terms start with 1 and x."""

    #: Only where there are gaps.
    conditioner: Conditioner | None = None

    def covariances(self) -> Array:
        return np.broadcast_to(self.scales, (self.k, *self.scales.shape[1:]))

    @abstractmethod
    def _products(self, moments: Array) -> Array:
        """The sums of xxᵀ, for each cluster or for all."""

    def _covariances(self, products: Array, means: Array, masses: Array, within: Array) -> Array:
        return within[None]

    def _extra_covariances(self, sizes: Array) -> float:
        return 0.0

    def _maximise(
        self, moments: Array, responsibilities: Array, sizes: Array, select: bool
    ) -> None:
        sample, p = self.sample, self.sample.p
        masses, sums, products = (
            moments[:, 0] + _TINY,
            moments[:, 1 : p + 1],
            self._products(moments),
        )
        if len(sample.gaps.rows):
            self._complete(responsibilities, sums, products)
        mass, means = masses.sum(), sums / masses[:, None]
        centre, floors = sums.sum(axis=0) / mass, np.diag(sample.floors)
        second = products.sum(axis=0)
        overall = second / mass - centre * centre[:, None] + floors
        within = (second - sums.T @ means) / mass
        # A few rows' worth of no correlation keeps many columns from fitting noise.
        shrinkage = p / (p + 4 * sample.total) * (np.diag(within.diagonal()) - within)
        overall += shrinkage
        within += shrinkage
        covariances = self._covariances(products, means, masses, within) + floors
        if select:
            self._select(overall, within + floors, sizes)
        if not self.carrying.all():
            kept, regression = np.flatnonzero(self.carrying), np.zeros((p, p))
            regression[kept] = np.linalg.solve(overall[kept][:, kept], overall[kept])
            means = centre + (means - centre) @ regression
            covariances = overall + regression.T @ (covariances - overall) @ regression
        self.means, self.scales = means, covariances
        self.whiteners, self.log_dets = whiteners_of(covariances)
        self.precisions = self.whiteners.mT @ self.whiteners
        if len(sample.gaps.rows):
            self.conditioner = Conditioner.of(means, self.precisions)

    def _complete(self, responsibilities: Array, sums: Array, products: Array) -> None:
        """Adds what the gaps are expected to bring."""
        sample, k, p = self.sample, self.k, self.sample.p
        # At the start a gap is expected at the mean of the cells that its cluster has.
        model = self.conditioner or Conditioner.of(
            sums / (self.pulls.T[:k] @ sample.known + 1e-3),
            np.tile(2 * np.eye(p), (len(products), 1, 1)),
        )
        added = aligned_zeros(*model.pulled.shape), aligned_zeros(*model.precisions.shape)
        add_expected_gaps(sample.cells, sample.gaps, model, responsibilities, self.pulls, *added)
        sums += added[0].T[:k]
        halves = added[1].reshape(p, p, -1).T[:k] / 2
        products += halves + halves.mT

    def _select(self, overall: Array, within: Array, sizes: Array) -> None:
        """A column is idle if it tells the clusters apart neither alone nor given the others."""
        alone = overall.diagonal() / within.diagonal()
        given = np.linalg.inv(within).diagonal() / np.linalg.inv(overall).diagonal()
        rows, price = self.sample.known_weights, (self.k - 1) * self.price_each
        self.gains = rows * np.log(alone) / 2 - price
        self.carrying = rows * np.log(np.maximum(alone, given)) / 2 > price + 1e-6
        p, c = self.sample.p, int(self.carrying.sum())
        parameters = p * (p + 3) / 2 + self._extra_covariances(sizes) * c * (c + 1) / 2
        self.price = parameters * self.price_each + c * price

    def _linear_coefficients(self) -> Array:
        pulled = (self.precisions @ self.means[:, :, None])[:, :, 0].T
        return np.concatenate([(pulled * self.means.T).sum(axis=0, keepdims=True), -2 * pulled])

    def _log_heights(self, squares: Array) -> Array:
        sample = self.sample
        heights = np.zeros((len(sample.dimensions), squares.shape[1]))
        heights[:, : self.k] = self.log_dets / -2
        if self.conditioner:
            marginalise(sample.cells, sample.gaps, self.conditioner, squares, heights)
        return heights


class Tied(Correlated):
    """One covariance for all, so xᵀPx is a single term: the last."""

    def __init__(self, sample: Sample, k: int) -> None:
        ones = np.ones((1, sample.n))
        super().__init__(sample, k, np.concatenate([ones, sample.columns, ones]))

    def _products(self, moments: Array) -> Array:
        pulls = self.pulls @ np.ones(self.pulls.shape[1])
        return ((self.sample.columns * pulls) @ self.sample.cells)[None]

    def _coefficients(self) -> Array:
        whitened = self.whiteners[0] @ self.sample.columns
        np.einsum("ai,ai->i", whitened, whitened, out=self.terms[-1])
        return np.concatenate([self._linear_coefficients(), np.ones((1, self.k))])


class Full(Correlated):
    """Each cluster has its own covariance, blended with a few rows' worth of the pooled one."""

    def __init__(self, sample: Sample, k: int) -> None:
        super().__init__(sample, k, sample.products)
        self._pairs = first, second = np.tril_indices(sample.p)
        self._places = np.empty((sample.p, sample.p), np.intp)
        self._places[first, second] = self._places[second, first] = np.arange(len(first))

    def _own_shares(self, sizes: Array) -> Array:
        return sizes / (sizes + 2 + self.sample.p)

    def _products(self, moments: Array) -> Array:
        return moments[:, 1 + self.sample.p + self._places]

    def _covariances(self, products: Array, means: Array, masses: Array, within: Array) -> Array:
        own = self._own_shares(masses)[:, None, None]
        scatter = products / masses[:, None, None] - means[:, None] * means[:, :, None]
        return own * scatter + (1 - own) * within

    def _extra_covariances(self, sizes: Array) -> float:
        own = self._own_shares(sizes)
        return float(own.sum() - own.max())

    def _coefficients(self) -> Array:
        first, second = self._pairs
        quadratic = self.precisions[:, first, second] * (1 + (first != second))
        return np.concatenate([self._linear_coefficients(), quadratic.T])


FORMS: dict[str, Callable[[Sample, int], Ellipsoids]] = {
    "diagonal": Diagonal,
    "tied": Tied,
    "full": Full,
}
