"""`scatter`: the scatter matrices of a partition, and its discriminant axes."""

from functools import cached_property
from typing import Any

import numpy as np

from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.chunked import rows_from
from partita.data.magnitude import SQUARABLE, exponents_for, scaled
from partita.data.notebook import html_table
from partita.data.rows import Rows
from partita.summaries import scatter as sums
from partita.summaries.labelled import labelled
from partita.summaries.partition import Partition


class ScatterMatrices:
    """The scatter within and between clusters, as `scatter` gives it.

    Attributes
    ----------
    within, between, total : ndarray of shape (d, d)
        The matrices S_W, S_B and S_T = S_W + S_B. Each is a sum of outer products divided by `n`.
    n : float
        The number of rows that are in a cluster, or their total weight.
    coverage : float
        The share of the weight that is not labelled -1.
    mean : ndarray of shape (d,)
        The mean of those rows.
    eigenvalues : ndarray
        Those of S_W⁻¹S_B, descending: the ratio of between to within scatter along each axis.
        There is one for each dimension that the centred rows span, and at most k - 1 are not 0.
        They are infinite where S_W is singular.
    axes : ndarray
        One discriminant axis in each column. The columns of `(X - mean) @ axes` are uncorrelated,
        and have variance 1.

    Examples
    --------
    >>> import partita as pt
    >>> found = pt.scatter([0, 2, 6, 8], ["a", "a", "b", "b"])
    >>> found.within, found.between, found.total
    (array([[1.]]), array([[9.]]), array([[10.]]))
    """

    def __init__(self, summary: sums.Scatter, coverage: float, exponent: int = 0) -> None:
        """The summary is of the rows times 2**exponent."""
        self._sums, self._exponent = summary, exponent
        self.n = float(summary.moments.n)
        self.coverage = coverage
        self.mean = np.ldexp(summary.moments.grand_mean, -exponent)
        self.eigenvalues = summary.eigenvalues
        self.axes = np.ldexp(summary.unit_axes(), exponent)

    # For wide data these d×d matrices are formed only if they are read.
    @cached_property
    def within(self) -> Array:
        with single_threaded_blas():
            return np.ldexp(self._sums.within / self.n, -2 * self._exponent)

    @cached_property
    def between(self) -> Array:
        with single_threaded_blas():
            return np.ldexp(self._sums.between / self.n, -2 * self._exponent)

    @cached_property
    def total(self) -> Array:
        return self.within + self.between

    def __repr__(self) -> str:
        eigenvalues = np.array2string(self.eigenvalues, precision=4, threshold=8)
        return f"ScatterMatrices(n={self.n:g}, eigenvalues={eigenvalues})"

    def _repr_html_(self) -> str:
        rows = enumerate(self.eigenvalues[: self._sums.moments.k - 1].tolist(), 1)
        return html_table(["axis", "between / within scatter"], rows, f"n = {self.n:g}")


def scatter(X: Any, labels: Any, *, weights: Any = None) -> ScatterMatrices:
    """Gives the scatter matrices of a partition, and the axes that best separate its clusters.

    Parameters
    ----------
    X : array, list of rows, frame, sparse matrix, scanned table or Dask collection
        The rows.
    labels : sequence
        Each row's cluster or class. Rows labelled -1 are left out.
    weights : array, optional
        How much each row counts.

    Returns
    -------
    ScatterMatrices
        `within`, `between` and `total`, with the discriminant `axes` and their `eigenvalues`.

    References
    ----------
    Fisher (1936), "The use of multiple measurements in taxonomic problems".

    Examples
    --------
    >>> import partita as pt
    >>> from sklearn.datasets import load_iris
    >>> X, species = load_iris(return_X_y=True)
    >>> pt.scatter(X, species).eigenvalues[:2].round(2).tolist()
    [32.19, 0.29]
    """
    with single_threaded_blas():
        found, exponent = partition_with_rows(rows_from(X), labels, weights)
        return ScatterMatrices(found.scatter.detached(), found.coverage, exponent)


def partition_with_rows(rows: Rows, labels: Any, weights: Any) -> tuple[Partition, int]:
    """With the power of two that the rows were multiplied by, if they are too small to square."""
    found = labelled(rows, labels, weights, grams="pooled")
    if found.k == 0:
        raise ValueError("no rows are left: X is empty, or every row is noise or has weight 0")
    exponent = exponents_for(rows, found.glimpse(), SQUARABLE)
    if exponent is None:
        return found, 0
    return labelled(scaled(rows, exponent), labels, weights, grams="pooled"), int(exponent[0])
