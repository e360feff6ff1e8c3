"""Assigns a row to the Student's t cluster most likely to have made it."""

import math
from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.simd import VECTOR_BYTES, fma, load, splat, store
from partita.data.rows import Matrix, dense
from partita.measures.tiles import aligned_zeros
from partita.models.coding import padded
from partita.models.marginals import Conditioner, gaps_in, marginalise
from partita.models.parts import Rule

_LANES = VECTOR_BYTES // 8
_ROWS_AT_ONCE = 4 * _LANES


def log_t_density(squares: Array, d: int | Array, dof: float) -> Array:
    """At these squared distances from the centre of a standard t distribution in d columns."""
    halves = (dof + np.arange(np.max(d) + 1)) / 2
    log_gammas = np.array([*map(math.lgamma, halves)])
    constant = log_gammas[d] - log_gammas[0] - d / 2 * math.log(dof * math.pi)
    return constant - halves[d] * np.log1p(squares / dof)


class Posterior(Rule):
    """A rule whose `log_odds` are log-likelihoods, so that it has true probabilities."""

    def assign(self, block: Matrix) -> Array:
        return self.log_odds(block).argmax(axis=1).astype(np.int32)

    def certainty(self, block: Matrix, labels: Array) -> Array:
        return self.probabilities(block)[np.arange(len(labels)), labels]

    def probabilities(self, block: Matrix) -> Array:
        """The responsibilities."""
        odds = self.log_odds(block)
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Mixture(Posterior):
    """Each of `whiteners` is the inverse of the Cholesky factor of a cluster's scale matrix."""

    kind = "mixture"
    shapes = {"means": "kd", "whiteners": "kdd", "shares": "k"}

    means: Array
    whiteners: Array
    shares: Array
    dof: float

    def covariances(self) -> Array:
        roots = np.linalg.inv(self.whiteners)
        return roots @ roots.transpose(0, 2, 1)

    def log_heights(self) -> Array:
        return np.log(np.einsum("jaa->ja", self.whiteners)).sum(axis=1)

    def distances(self, block: Matrix) -> Array:
        return np.sqrt(self._marginal(dense(block))[0])

    def _squares(self, block: Array) -> Array:
        """Squared Mahalanobis distances, for rows with no gaps."""
        (n, d), k = block.shape, len(self.means)
        shifts = frozen(np.einsum("jab,jb->ja", self.whiteners, self.means), np.float64)
        # Clusters run down the array, so that NumPy reduces over them along whole lines.
        squares = np.empty((k, n + -n % _ROWS_AT_ONCE))
        block, whiteners = frozen(block, np.float64), frozen(self.whiteners, np.float64)
        _whitened_squares(block, whiteners, shifts, aligned_zeros(d, _ROWS_AT_ONCE), squares)
        return squares[:, :n].T

    def log_odds(self, block: Matrix) -> Array:
        squares, heights, known = self._marginal(dense(block))
        return heights + log_t_density(squares, known, self.dof)

    def _marginal(self, block: Array) -> tuple[Array, Array, int | Array]:
        """In the cells that each row has: squared distances, log heights, and their number."""
        heights, missing = np.log(self.shares) + self.log_heights(), np.isnan(block)
        if not missing.any():
            return self._squares(block), heights, block.shape[1]
        cells = frozen(np.where(missing, 0, block), np.float64)
        gaps, k = gaps_in(missing), len(heights)
        squares = padded(self._squares(cells))
        heights = padded(np.tile(heights, (len(gaps.patterns), 1)))
        model = Conditioner.of(self.means, self.whiteners.mT @ self.whiteners)
        marginalise(cells, gaps, model, squares, heights)
        known = (~missing).sum(axis=1, keepdims=True)
        return np.maximum(squares[:, :k], 0), heights[gaps.pattern_of, :k], known


@kernel
def _whitened_squares(
    block: Array, whiteners: Array, shifts: Array, columns: Array, squares: Array
) -> None:
    """|whitener · row − shift|² for each cluster, with a row in each lane of four registers."""
    n, d = block.shape
    for first in range(0, n, _ROWS_AT_ONCE):
        for row in range(min(_ROWS_AT_ONCE, n - first)):
            for a in range(d):
                columns[a, row] = block[np.uint64(first + row), a]
        for j in range(len(whiteners)):
            q0 = q1 = q2 = q3 = splat(columns, 0)
            for a in range(d):
                y0 = y1 = y2 = y3 = splat(columns, -shifts[j, a])
                for b in range(a + 1):
                    factor, at = splat(columns, whiteners[j, a, b]), b * _ROWS_AT_ONCE
                    y0 = fma(factor, load(columns, at), y0)
                    y1 = fma(factor, load(columns, at + _LANES), y1)
                    y2 = fma(factor, load(columns, at + 2 * _LANES), y2)
                    y3 = fma(factor, load(columns, at + 3 * _LANES), y3)
                q0, q1, q2, q3 = fma(y0, y0, q0), fma(y1, y1, q1), fma(y2, y2, q2), fma(y3, y3, q3)
            at = j * squares.shape[1] + first
            store(squares, at, q0)
            store(squares, at + _LANES, q1)
            store(squares, at + 2 * _LANES, q2)
            store(squares, at + 3 * _LANES, q3)
