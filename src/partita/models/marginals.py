"""Elliptical clusters on rows with gaps, as a correction to the sums for rows without.

Put zero in a row's gaps m. With P the precision matrix and g = P (x − μ), the squared distance in
the known cells is the whole row's less gₘᵀ Pₘₘ⁻¹ gₘ, and the gaps are expected at −Pₘₘ⁻¹ gₘ, with
covariance Pₘₘ⁻¹. So a few gaps cost little, however many patterns they come in.
"""

import math
from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel


class Gaps(NamedTuple):
    """The rows with gaps, sorted so that those of one pattern are together."""

    rows: Array
    #: Where each pattern starts among `rows`, and where the last ends.
    starts: Array
    #: For each pattern, which columns it lacks.
    patterns: Array


def gaps_in(missing: Array) -> Gaps:
    rows = np.flatnonzero(missing.any(axis=1))
    packed = np.packbits(missing[rows], axis=1)
    order = np.lexsort(packed.T) if packed.size else rows
    rows, packed = rows[order], packed[order]
    firsts = np.flatnonzero(np.r_[True, (packed[1:] != packed[:-1]).any(axis=1)][: len(rows)])
    return Gaps(frozen(rows), frozen(np.r_[firsts, len(rows)]), frozen(missing[rows[firsts]]))


def gap_scratch(rows: int, d: int) -> tuple[Array, ...]:
    """Room for a pattern's columns, Pₘₘ⁻¹, some rows' (P x)ₘ, the expected values and (P μ)ₘ."""
    return np.empty(d, np.uint32), np.empty((d, d)), np.empty((rows, d)), np.empty(d), np.empty(d)


def marginalise(
    cells: Array, gaps: Gaps, means: Array, precisions: Array, squares: Array, heights: Array
) -> None:
    """Corrects the squared distances and log heights, each n × k, of rows with gaps.

    `precisions` has one matrix for each cluster, or one for all.
    """
    _marginalise(cells, gaps, means, precisions, squares, heights, gap_scratch(*cells.shape))


@kernel
def _marginalise(
    cells: Array,
    gaps: Gaps,
    means: Array,
    precisions: Array,
    squares: Array,
    heights: Array,
    scratch: tuple[Array, ...],
) -> None:
    lacking, inverse, slopes, expected, pulled = scratch
    for pattern in range(len(gaps.patterns)):
        m, log_det = positions(gaps.patterns[pattern], lacking), 0.0
        for j in range(len(means)):
            precision = precisions[min(j, len(precisions) - 1)]
            if j < len(precisions):
                log_det = invert_block(precision, lacking, m, inverse)
            multiply(precision, lacking, m, means[j], pulled)
            for at in range(gaps.starts[pattern], gaps.starts[pattern + 1]):
                row = gaps.rows[at]
                if j < len(precisions):
                    multiply(precision, lacking, m, cells[row], slopes[row])
                fall = expect(slopes[row], pulled, m, inverse, expected)
                squares[row, j] = max(squares[row, j] - fall, 0.0)
                heights[row, j] -= log_det / 2


@kernel
def positions(marks: Array, found: Array) -> int:
    count = 0
    for at in range(len(marks)):
        if marks[at]:
            found[count] = at
            count += 1
    return count


@kernel
def invert_block(precision: Array, lacking: Array, m: int, inverse: Array) -> float:
    """Writes Pₘₘ⁻¹ by Gauss-Jordan elimination, and returns log det Pₘₘ."""
    for a in range(m):
        for b in range(m):
            inverse[a, b] = precision[lacking[a], lacking[b]]
    log_det = 0.0
    for c in range(m):
        pivot, inverse[c, c] = inverse[c, c], 1.0
        log_det += math.log(pivot)
        for b in range(m):
            inverse[c, b] /= pivot
        for a in range(m):
            factor = inverse[a, c]
            if a != c and factor != 0:
                inverse[a, c] = 0.0
                for b in range(m):
                    inverse[a, b] -= factor * inverse[c, b]
    return log_det


@kernel
def multiply(precision: Array, lacking: Array, m: int, point: Array, product: Array) -> None:
    """Writes (P x)ₘ."""
    for a in range(m):
        total = 0.0
        for b in range(len(point)):
            total += precision[lacking[a], b] * point[b]
        product[a] = total


@kernel
def expect(slopes: Array, pulled: Array, m: int, inverse: Array, expected: Array) -> float:
    """From (P x)ₘ and (P μ)ₘ, writes the gaps' expected values and returns gₘᵀ Pₘₘ⁻¹ gₘ."""
    fall = 0.0
    for a in range(m):
        value = 0.0
        for b in range(m):
            value += inverse[a, b] * (pulled[b] - slopes[b])
        expected[a] = value
        fall += value * (pulled[a] - slopes[a])
    return fall
