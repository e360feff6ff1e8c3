"""Mahalanobis distance: Euclidean distance between whitened rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array, frozen
from partita.blocks.runner import per_row
from partita.data.rows import Matrix, Rows, as_rows
from partita.measures.geometric import Euclidean

# An axis with less of the correlation matrix's variance than this is taken to have none.
_FLAT = 1e-10


@dataclass(frozen=True, eq=False)
class Mahalanobis(Euclidean):
    """Where the covariance is singular, only directions in which it has variance count."""

    name = "mahalanobis"
    in_units = False
    takes_sparse = is_euclidean = streams = expands = keeps_float32 = False
    origin: Array
    #: One line for each whitened column.
    whitening: Array

    @classmethod
    @single_threaded_blas()
    def fitted(
        cls, rows: Rows, weights: Array | None, *, covariance: Any = None, VI: Any = None
    ) -> Self:
        """`VI` is SciPy's name for the inverse of the covariance."""
        cls.require_dense(rows)
        origin = rows.array[0 if weights is None else weights.argmax()].astype(np.float64)
        if VI is not None:
            if covariance is not None:
                raise ValueError("give covariance or its inverse VI, not both")
            scales, variances, axes = _spectrum(_given(VI, rows.d, "VI"), "VI")
            return cls(origin, axes * np.sqrt(variances)[:, None] * scales)
        if covariance is None:
            return cls(origin, _whitening(_covariance(rows.array - origin, weights)))
        return cls(origin, _whitening(_given(covariance, rows.d, "covariance")))

    def points(self, values: Matrix) -> Matrix:
        # Unlike BLAS, einsum rounds a row alike wherever it stands, so equal rows stay equal.
        def whiten(block: Array) -> Array:
            return np.einsum("ij,kj->ik", block - self.origin, self.whitening)

        return frozen(per_row(whiten, [values], self.whitening.size))

    def on_columns(self, kept: Array) -> Self:
        lengths = np.linalg.norm(self.whitening, axis=0)
        scales = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
        root = (np.linalg.pinv(self.whitening * scales) * scales[:, None])[kept]
        return type(self)(self.origin[kept], _whitening(root @ root.T))


def _covariance(shifted: Array, weights: Array | None) -> Array:
    if len(shifted) < 2:
        raise ValueError("mahalanobis needs 2 or more rows to learn from, or a covariance")
    weights = np.ones(len(shifted)) if weights is None else weights
    n = weights.sum()
    centred = shifted - weights @ shifted / n
    return (centred.T * weights) @ centred / (n - 1 if n >= 2 else n)


def _given(matrix: Any, d: int, name: str) -> Array:
    values = as_rows(matrix, name=name).array.astype(np.float64)
    if values.shape != (d, d):
        raise ValueError(f"{name} must be {d} by {d} to match the columns, not {values.shape}")
    return values


def _spectrum(matrix: Array, name: str) -> tuple[Array, Array, Array]:
    """The roots of the diagonal, and the eigenpairs of the matrix scaled by them."""
    scales = np.sqrt(np.abs(matrix.diagonal()))
    scales[scales == 0] = 1
    scaled = matrix / scales / scales[:, None]
    variances, axes = np.linalg.eigh((scaled + scaled.T) / 2)
    if np.abs(scaled - scaled.T).max() > 1e-6 or variances[0] < -1e-6:
        raise ValueError(f"{name} must be symmetric and have no negative eigenvalue")
    kept = variances > _FLAT
    if not kept.any():
        return scales, np.ones(1), np.zeros((1, len(matrix)))
    return scales, variances[kept], axes.T[kept]


def _whitening(covariance: Array) -> Array:
    scales, variances, axes = _spectrum(covariance, "covariance")
    return axes / np.sqrt(variances)[:, None] / scales * (covariance.diagonal() > 0)
