"""`scatter`: the scatter matrices of a partition, and its discriminant axes."""

from functools import cached_property
from typing import Any

import numpy as np

from partita.api.streamed_scores import partition_in_chunks
from partita.blocks.blas import single_threaded_blas
from partita.blocks.kernel import Array
from partita.data.chunked import chunked_rows, comes_in_chunks
from partita.data.labels import as_labels
from partita.data.notebook import html_table
from partita.data.rows import Rows, as_rows
from partita.data.weights import as_weights
from partita.measures.geometric import Euclidean
from partita.summaries import scatter as sums
from partita.summaries.noise import Kept, settle_noise


class ScatterMatrices:
    """S_W, S_B and S_T = S_W + S_B, each a scatter sum divided by the total weight `n`."""

    def __init__(self, summary: sums.Scatter, coverage: float) -> None:
        self._sums = summary
        self.n = float(summary.moments.n)
        self.coverage = coverage
        self.mean = summary.moments.grand_mean
        eigenvalues, axes = summary.discriminants
        #: Of S_W⁻¹S_B, descending: one for each dimension that the centred data span.
        self.eigenvalues = eigenvalues
        #: One discriminant axis per column. `(X - mean) @ axes` has variance 1 along each.
        self.axes = np.zeros((len(self.mean), len(eigenvalues)))
        if axes.size:
            leading = axes[np.abs(axes).argmax(axis=0), np.arange(len(eigenvalues))]
            self.axes[summary.span.columns] = axes * np.sign(leading) * np.sqrt(self.n)

    # For wide data these d×d matrices are formed only if they are read.
    @cached_property
    def within(self) -> Array:
        with single_threaded_blas():
            return self._sums.within / self.n

    @cached_property
    def between(self) -> Array:
        with single_threaded_blas():
            return self._sums.between / self.n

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
    """The scatter within and between the clusters of X. Rows labelled -1 are left out."""
    if comes_in_chunks(X):
        with single_threaded_blas():
            found = partition_in_chunks(
                chunked_rows(X), labels, weights, Euclidean(), "drop", "pooled"
            )
            _require_rows(found.k)
            return ScatterMatrices(found.scatter, found.coverage)
    rows, kept, weights = labelled_rows(X, labels, weights)
    if rows.d >= np.count_nonzero(kept.codes >= 0):
        # The matrices are formed later, when the caller's arrays may have changed.
        rows, weights = rows.take(np.arange(rows.n)), None if weights is None else weights.copy()
    with single_threaded_blas():
        summary = sums.scatter(rows.values, kept.codes, kept.k, weights)
        return ScatterMatrices(summary, kept.coverage)


def labelled_rows(X: Any, labels: Any, weights: Any) -> tuple[Rows, Kept, Array | None]:
    rows = as_rows(X)
    weights = as_weights(weights, rows.n)
    kept = settle_noise(as_labels(labels, rows.n), weights, "drop")
    _require_rows(kept.k)
    return rows, kept, weights


def _require_rows(k: int) -> None:
    if k == 0:
        raise ValueError("no rows are left: X is empty, or every row is noise or has weight 0")
