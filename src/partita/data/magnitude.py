"""Cells too small or large to square are multiplied by a power of two, which rounds nothing."""

from collections.abc import Callable
from functools import partial

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import Matrix, Rows, is_sparse

SQUARABLE = 2.0**-400, np.inf


def exponents_for(
    rows: Rows, glimpse: Matrix, usual: tuple[float, float], by_column: bool = False
) -> Array | None:
    """The powers that bring the largest cell, or each column's, near 1 if it is not `usual`.

    A `glimpse` of a few rows nearly always shows that none is needed, without a pass.
    """
    (low, high), cells = usual, glimpse.data if is_sparse(glimpse) else glimpse
    if not by_column and cells.size and low < abs(cells.item(0)) < high:
        return None
    cells = np.abs(cells, dtype=float)
    plain = np.count_nonzero((cells > low) & (cells < high))
    if not rows.n or (plain and not (by_column and plain < np.count_nonzero(cells > 0))):
        return None
    largest = rows.fold(_largest, lambda a, b: np.maximum(a, b))
    largest = largest if by_column else largest.max(keepdims=True)
    exponents = np.where((largest < low) | (largest > high), -np.frexp(largest)[1], 0)
    return exponents if exponents.any() else None


def magnified(exponents: Array, values: Matrix) -> Matrix:
    if not is_sparse(values):
        return frozen(np.ldexp(values, exponents))
    values = values.copy()
    values.data = np.ldexp(values.data, exponents[values.indices % len(exponents)])
    return values


def scaled(rows: Rows, exponents: Array) -> Rows:
    return rows.changed(partial(magnified, exponents))


def at_any_scale(measure: Callable[..., Array], *tables: Rows) -> Array:
    """`measure(*tables)`, each of whose entries goes as some power of the cells' scale."""
    if all(exponents_for(rows, rows.head(), SQUARABLE) is None for rows in tables):
        return measure(*tables)
    largest = max(_largest(rows.values).max() for rows in tables)
    if largest > SQUARABLE[0]:
        return measure(*tables)
    exponent = -np.frexp([largest])[1]
    near, doubled = (measure(*(scaled(rows, exponent + e) for rows in tables)) for e in (0, 1))
    with np.errstate(all="ignore"):
        powers = np.nan_to_num(np.rint(np.log2(doubled / near)), posinf=0, neginf=0)
        return np.asarray(np.ldexp(near, -exponent[0] * powers.astype(int)))


def _largest(values: Matrix) -> Array:
    cells = values.data[:, None] if is_sparse(values) else values
    return np.fmax.reduce(np.abs(cells), axis=0, initial=0).astype(np.float64)
