"""Principal component analysis."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.rows import Matrix, dense, is_sparse

# Beyond this many rows and columns, a few axes are found faster by subspace iteration.
_MOST_DECOMPOSED, _SPARE_AXES, _ITERATIONS, _SPARSE_ITERATIONS = 256, 8, 4, 3


class PCA(NamedTuple):
    mean: Array
    #: Along each axis, falling.
    variances: Array
    #: One unit axis per column. For wide rows, an axis without variance may be all zeros.
    axes: Array

    def scores(self, rows: Array) -> Array:
        return (rows - self.mean) @ self.axes


def pca(rows: Matrix, count: int | None = None) -> PCA:
    """The leading `count` axes, or all min(n, d) of them.

    A few axes of a large table are approximate (Halko, Martinsson and Tropp, 2011).
    """
    (n, d), mean = rows.shape, rows.sum(axis=0) / rows.shape[0]
    if count and is_sparse(rows) and min(n, d) > 2 * count:
        centred = _sketch(rows, count, _SPARSE_ITERATIONS)
    elif count and min(n, d) > max(_MOST_DECOMPOSED, 4 * count):
        centred = _sketch(dense(rows) - mean, count, _ITERATIONS)
    else:
        centred = dense(rows) - mean
    wide = d >= len(centred)
    squares, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, axes = np.maximum(squares[::-1][:count], 0), axes[:, ::-1][:, :count]
    if wide:
        real = squares > 1e-14 * squares[0]
        axes = centred.T @ axes / np.sqrt(np.where(real, squares, np.inf))
    return PCA(mean, squares / n, axes)


def _sketch(rows: Matrix, count: int, iterations: int) -> Array:
    """A few rows with the same leading axes. Centring the basis leaves sparse rows as they are."""

    def loadings(scores: Array) -> Array:
        basis = np.linalg.qr(scores - scores.mean(axis=0))[0]
        return np.asarray(rows.T @ (basis - basis.mean(axis=0)))

    scores = rows @ np.random.default_rng(0).normal(size=(rows.shape[1], count + _SPARE_AXES))
    for _ in range(iterations):
        scores = rows @ loadings(scores)
    return loadings(scores).T
