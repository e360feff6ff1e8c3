"""The span of the centred data, in the data's own columns, and coordinates in which T = I.

Going left to right, a column is dropped if it is constant, or if the columns already kept leave
at most 1e-10 of its sum of squares unexplained. The rule does not depend on units.
"""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint
from partita.data.rows import Matrix, dense, is_sparse

REDUNDANT = 1e-10
_COLUMNS_AT_ONCE = 256


class Span(NamedTuple):
    #: The positions of the r columns kept, and their means.
    columns: Array
    mean: Array
    #: r×r and upper triangular. The centred columns times this have the scatter sum T = I.
    whitening: Array
    #: The least share of a kept column's sum of squares that those before it leave unexplained.
    independence: float

    @property
    def rank(self) -> int:
        return len(self.columns)

    @property
    def log_det(self) -> float:
        """log det T, over the kept columns."""
        return -2 * np.log(np.diag(self.whitening)).sum()

    def whiten(self, block: Matrix) -> Array:
        return (dense(block[:, self.columns]) - self.mean) @ self.whitening


def span_of_total(total: Array, columns: Array, mean: Array, most: int) -> Span:
    """From T over the given columns. The rank cannot pass `most`, one less than the rows."""
    varying = np.flatnonzero(np.diag(total) > 0)
    scale = np.sqrt(np.diag(total)[varying])
    kept, factor = _cholesky_of_independent(
        total[np.ix_(varying, varying)] / scale / scale[:, None], most
    )
    whitening = np.triu(np.linalg.inv(factor.T)) / scale[kept, None]
    chosen = columns[varying[kept]]
    return Span(chosen, mean[chosen], whitening, np.diag(factor).min(initial=1.0) ** 2)


def _cholesky_of_independent(correlation: Array, most: int) -> tuple[Array, Array]:
    d = len(correlation)
    try:
        factor = np.linalg.cholesky(correlation)
        if d <= most and (np.diag(factor) ** 2 > REDUNDANT).all():
            return np.arange(d), factor
    except np.linalg.LinAlgError:
        pass
    factor = np.zeros((d, d))
    kept: list[int] = []
    for column in range(d):
        rank = len(kept)
        rest = correlation[column:, column] - factor[column:, :rank] @ factor[column, :rank]
        if rest[0] > REDUNDANT and rank < most:
            factor[column:, rank] = rest / np.sqrt(rest[0])
            kept.append(column)
    return np.array(kept, np.intp), factor[kept, : len(kept)]


def independent_columns(values: Matrix, weights: Array) -> Array:
    """The columns that the rule keeps, by Gram-Schmidt: for wide data, with no d×d matrix."""
    n = len(weights)
    basis = np.empty((n - 1, n))
    kept: list[int] = []
    for columns, chunk in _centred_columns(values, weights):
        floors = REDUNDANT * (chunk**2).sum(axis=1)
        earlier = len(kept)
        chunk = _without(basis[:earlier], chunk)
        for at in np.flatnonzero((chunk**2).sum(axis=1) > floors):
            rest = _without(basis[earlier : len(kept)], chunk[at])
            if rest @ rest > floors[at]:
                basis[len(kept)] = rest / np.sqrt(rest @ rest)
                kept.append(columns[at])
                if len(kept) == n - 1:
                    return np.array(kept, np.intp)
    return np.array(kept, np.intp)


def row_products(values: Matrix, weights: Array) -> Array:
    """The N×N matrix that has the same non-zero eigenvalues as T."""
    if not is_sparse(values):
        return reduce(np.add, (part.T @ part for _, part in _centred_columns(values, weights)))
    values = values.astype(np.float64)
    products, shares = dense(values @ values.T), weights / weights.sum()
    products -= shares @ products
    products -= (products @ shares)[:, None]
    return products * np.sqrt(np.outer(weights, weights))


def _centred_columns(values: Matrix, weights: Array) -> Iterator[tuple[Array, Array]]:
    """Some columns at a time: their positions, and each as a row, centred and times √weight."""
    filled = np.unique(values.indices) if is_sparse(values) else np.arange(values.shape[1])
    values = values.tocsc() if is_sparse(values) else values
    for start in range(0, len(filled), _COLUMNS_AT_ONCE):
        checkpoint()
        columns = filled[start : start + _COLUMNS_AT_ONCE]
        chunk = np.array(dense(values[:, columns]).T, np.float64)
        chunk -= chunk[:, :1].copy()
        yield columns, (chunk - (chunk @ weights / weights.sum())[:, None]) * np.sqrt(weights)


def _without(basis: Array, vectors: Array) -> Array:
    for _ in range(2):  # The second round removes what rounding left of the first.
        vectors = vectors - (vectors @ basis.T) @ basis
    return vectors
