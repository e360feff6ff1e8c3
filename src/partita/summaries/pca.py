"""Principal component analysis."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array

# Beyond this many rows and columns, a few axes are found faster by subspace iteration.
_MOST_DECOMPOSED, _SPARE_AXES, _ITERATIONS = 256, 8, 4


class PCA(NamedTuple):
    mean: Array
    #: Along each axis, falling.
    variances: Array
    #: One unit axis per column. For wide rows, an axis without variance may be all zeros.
    axes: Array

    def scores(self, rows: Array) -> Array:
        return (rows - self.mean) @ self.axes


def pca(rows: Array, count: int | None = None) -> PCA:
    """The leading `count` axes of dense rows, or all min(n, d) of them.

    A few axes of a large table are approximate (Halko, Martinsson and Tropp, 2011).
    """
    mean = rows.mean(axis=0)
    centred, (n, d) = rows - mean, rows.shape
    if count is not None and min(n, d) > max(_MOST_DECOMPOSED, 4 * count):
        basis = centred @ np.random.default_rng(0).normal(size=(d, count + _SPARE_AXES))
        for _ in range(_ITERATIONS):
            basis = centred @ (centred.T @ np.linalg.qr(basis)[0])
        centred = np.linalg.qr(basis)[0].T @ centred
    wide = d >= len(centred)
    squares, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    squares, axes = np.maximum(squares[::-1][:count], 0), axes[:, ::-1][:, :count]
    if wide:
        real = squares > 1e-14 * squares[0]
        axes = centred.T @ axes / np.sqrt(np.where(real, squares, np.inf))
    return PCA(mean, squares / n, axes)
