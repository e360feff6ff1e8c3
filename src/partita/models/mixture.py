"""Assigns a row to the Student's t cluster most likely to have made it."""

import math
from dataclasses import dataclass

import numpy as np

from partita.blocks.kernel import Array
from partita.data.gaps import rows_by_pattern
from partita.models.parts import Rule


def log_t_density(squares: Array, d: int, dof: float) -> Array:
    """At these squared distances from the centre of a standard t distribution in d columns."""
    power = (dof + d) / 2
    constant = math.lgamma(power) - math.lgamma(dof / 2) - d / 2 * math.log(dof * math.pi)
    return constant - power * np.log1p(squares / dof)


@dataclass(frozen=True, eq=False)
class Mixture(Rule):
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

    def distances(self, block: Array) -> Array:
        return np.sqrt(self._measure(block)[0])

    def log_odds(self, block: Array) -> Array:
        """The log of each cluster's chance of making each row, up to a constant per row."""
        return self._measure(block)[1]

    def assign(self, block: Array) -> Array:
        return self.log_odds(block).argmax(axis=1).astype(np.int32)

    def certainty(self, block: Array, labels: Array) -> Array:
        odds = self.log_odds(block)
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        return odds[np.arange(len(labels)), labels] / odds.sum(axis=1)

    def _measure(self, block: Array) -> tuple[Array, Array]:
        if not np.isnan(block).any():
            return self._measure_complete(block)
        squares, odds = np.empty((2, len(block), len(self.means)))
        covariances = self.covariances()
        for known, rows in rows_by_pattern(block):
            roots = np.linalg.cholesky(covariances[:, known][:, :, known])
            marginal = Mixture(self.means[:, known], np.linalg.inv(roots), self.shares, self.dof)
            squares[rows], odds[rows] = marginal._measure_complete(block[rows][:, known])
        return squares, odds

    def _measure_complete(self, block: Array) -> tuple[Array, Array]:
        k, d = self.means.shape
        whitened = (block @ self.whiteners.reshape(k * d, d).T).reshape(len(block), k, d)
        whitened -= np.einsum("jab,jb->ja", self.whiteners, self.means)
        squares = np.einsum("ija,ija->ij", whitened, whitened)
        heights = np.log(self.shares) + self.log_heights()
        return squares, heights + log_t_density(squares, d, self.dof)
