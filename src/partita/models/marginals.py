"""Elliptical clusters on rows with gaps, as a correction to the sums for rows without.

Put zero in a row's gaps m. With P the precision matrix and g = P (x − μ), the squared distance in
the known cells is the whole row's less gₘᵀ Pₘₘ⁻¹ gₘ, and the gaps are expected at −Pₘₘ⁻¹ gₘ, with
covariance Pₘₘ⁻¹. So a few gaps cost little, however many patterns they come in.
In the kernels, clusters run along the vector lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.simd import fma, load, log2, splat, store, width
from partita.blocks.simd.vector import Vector
from partita.data.gaps import sorted_by_pattern
from partita.measures.tiles import aligned_zeros
from partita.models.coding import padded

_HALF_LOG_2 = math.log(2) / 2


class Gaps(NamedTuple):
    """The rows with gaps, sorted so that those of one pattern are together."""

    rows: Array
    #: Where each pattern starts among `rows`, and where the last ends.
    starts: Array
    #: For each pattern, which columns it lacks. The last lacks none, and has no `rows`.
    patterns: Array
    #: For each row of the table, its pattern.
    pattern_of: Array


def gaps_in(missing: Array) -> Gaps:
    rows = np.flatnonzero(missing.any(axis=1))
    order, firsts = sorted_by_pattern(missing[rows])
    rows, starts = rows[order], np.r_[firsts, len(rows)]
    patterns = np.vstack([missing[rows[firsts]], np.zeros(missing.shape[1], bool)])
    pattern_of = np.full(len(missing), len(firsts), np.uint32)
    pattern_of[rows] = np.repeat(np.arange(len(firsts)), np.diff(starts))
    return Gaps(*map(frozen, (rows.astype(np.uint32), starts, patterns, pattern_of)))


class Conditioner(NamedTuple):
    """The clusters' P and P μ, and room to work in."""

    #: Each entry of these is a `padded` run of the clusters' values, but a `tied` P has just one.
    precisions: Array
    pulled: Array
    tied: bool
    #: A pattern's columns, Pₘₘ⁻¹ and sums of xₘxₘᵀ, and a row's −gₘ and expected values.
    lacking: Array
    inverse: Array
    among_gaps: Array
    slopes: Array
    expected: Array

    @classmethod
    def of(cls, means: Array, precisions: Array) -> "Conditioner":
        """`precisions` has one matrix for each cluster, or one for all."""
        d, pulled = means.shape[1], padded((precisions @ means[:, :, None])[:, :, 0].T)
        tied, room = len(precisions) == 1, aligned_zeros(2 * d + 2, d, width(pulled))
        lines = precisions[0].copy() if tied else padded(precisions.reshape(-1, d * d).T)
        if not tied:  # Spare lanes must be invertible too.
            lines[:: d + 1, len(means) :] = 1
        scratch = np.empty(d, np.uint32), room[:d], room[d:-2], room[-2], room[-1]
        return cls(lines.reshape(d, -1), pulled, tied, *scratch)


@kernel
def marginalise(
    cells: Array, gaps: Gaps, model: Conditioner, squares: Array, heights: Array
) -> None:
    """Corrects the `padded` squared distances of each row, and log heights of each pattern."""
    length, log_det = squares.shape[1], splat(squares, 0)
    for pattern in range(len(gaps.starts) - 1):
        m = positions(gaps.patterns[pattern], model.lacking)
        for first in range(0, length, width(squares)):
            if first == 0 or not model.tied:
                log_det = invert_block(model, m, first)
            at = pattern * length + first
            store(heights, at, load(heights, at) - log_det * splat(squares, _HALF_LOG_2))
            for member in range(gaps.starts[pattern], gaps.starts[pattern + 1]):
                row = gaps.rows[np.uintp(member)]
                at = row * length + first
                store(squares, at, load(squares, at) - expect(cells, row, model, m, first))


@kernel
def positions(marks: Array, found: Array) -> int:
    count = 0
    for at in range(len(marks)):
        if marks[at]:
            found[count] = at
            count += 1
    return count


@kernel
def invert_block(model: Conditioner, m: int, first: int) -> Vector:
    """Writes Pₘₘ⁻¹ by Gauss-Jordan elimination, and returns log₂ det Pₘₘ."""
    precisions, lacking, inverse = model.precisions, model.lacking, model.inverse
    (d, length), step, log_det = model.pulled.shape, width(inverse), splat(inverse, 0)
    for a in range(m):
        for b in range(m):
            if model.tied:
                entry = splat(inverse, precisions[lacking[a], lacking[b]])
            else:
                entry = load(precisions, (lacking[a] * d + lacking[b]) * length + first)
            store(inverse, (a * m + b) * step, entry)
    for c in range(m):
        pivot = load(inverse, (c * m + c) * step)
        log_det, scale = log_det + log2(pivot), splat(inverse, 1) / pivot
        store(inverse, (c * m + c) * step, splat(inverse, 1))
        for b in range(m):
            store(inverse, (c * m + b) * step, load(inverse, (c * m + b) * step) * scale)
        for a in range(m):
            if a != c:
                factor = splat(inverse, 0) - load(inverse, (a * m + c) * step)
                store(inverse, (a * m + c) * step, splat(inverse, 0))
                for b in range(m):
                    line, at = load(inverse, (c * m + b) * step), (a * m + b) * step
                    store(inverse, at, fma(factor, line, load(inverse, at)))
    return log_det


@kernel
def expect(cells: Array, row: int, model: Conditioner, m: int, first: int) -> Vector:
    """Writes the expected values of a row's gaps, and returns gₘᵀ Pₘₘ⁻¹ gₘ."""
    (d, length), step, fall = model.pulled.shape, width(cells), splat(cells, 0)
    for a in range(m):
        column, common = model.lacking[a], 0.0
        for b in range(d if model.tied else 0):
            common += model.precisions[column, b] * cells[row, b]
        product = splat(cells, common)
        for b in range(0 if model.tied else d):
            entry = load(model.precisions, (column * d + b) * length + first)
            product = fma(entry, splat(cells, cells[row, b]), product)
        store(model.slopes, a * step, load(model.pulled, column * length + first) - product)
    for a in range(m):
        value = splat(cells, 0)
        for b in range(m):
            entry = load(model.inverse, (a * m + b) * step)
            value = fma(entry, load(model.slopes, b * step), value)
        store(model.expected, a * step, value)
        fall = fma(value, load(model.slopes, a * step), fall)
    return fall
