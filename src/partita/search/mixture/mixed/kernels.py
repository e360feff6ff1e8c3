"""The loops of EM that no matrix product does. Clusters run along the vector lanes."""

import math

from partita.blocks.kernel import Array, kernel
from partita.blocks.simd import exp2, lane_max, lane_sum, load, maximum, splat, store, width
from partita.models.marginals import Gaps, expect, gap_scratch, invert_block, multiply, positions

_LOG2_E = 1 / math.log(2)
# A cluster's least share of a row, in bits. Subnormal numbers are slow.
_LEAST_BITS = -200.0
_NEGLIGIBLE = 1e-7


@kernel
def softmax(odds: Array, weights: Array) -> float:
    """Turns padded log odds into weighted responsibilities, and returns the log-likelihood."""
    n, length = odds.shape
    likelihood = 0.0
    for row in range(n):
        start, end = row * length, (row + 1) * length
        tops = load(odds, start)
        for at in range(start, end, width(odds)):
            tops = maximum(tops, load(odds, at))
        top, totals = lane_max(tops), splat(odds, 0)
        for at in range(start, end, width(odds)):
            bits = (load(odds, at) - splat(odds, top)) * splat(odds, _LOG2_E)
            chances = exp2(maximum(bits, splat(odds, _LEAST_BITS)))
            store(odds, at, chances)
            totals += chances
        total = lane_sum(totals)
        for at in range(start, end, width(odds)):
            store(odds, at, load(odds, at) * splat(odds, weights[row] / total))
        likelihood += weights[row] * (top + math.log(total))
    return likelihood


@kernel
def tally(codes: Array, responsibilities: Array, counts: Array) -> None:
    """Adds each row's padded responsibilities to its levels' lines of `counts`."""
    n, q = codes.shape
    length = counts.shape[1]
    for first in range(0, length, width(counts)):
        for row in range(n):
            shares = load(responsibilities, row * length + first)
            for column in range(q):
                at = codes[row, column] * length + first
                store(counts, at, load(counts, at) + shares)


def add_expected_gaps(cells: Array, gaps: Gaps, *model_shares_and_sums: Array) -> None:
    _add_expected_gaps(gap_scratch(1, cells.shape[1]), cells, gaps, *model_shares_and_sums)


@kernel
def _add_expected_gaps(
    scratch: tuple[Array, ...],
    cells: Array,
    gaps: Gaps,
    means: Array,
    precisions: Array,
    responsibilities: Array,
    pulls: Array,
    sums: Array,
    products: Array,
) -> None:
    """Completes each cluster's sums of x and of xxᵀ, which were taken with 0 in the gaps.

    `products` has a matrix for each of `precisions`, and is right once made symmetric.
    """
    k, d = means.shape
    lacking, inverse, slopes, expected, pulled = scratch
    for pattern in range(len(gaps.patterns)):
        m, inverted = positions(gaps.patterns[pattern], lacking), -1
        for j in range(k):
            own = min(j, len(precisions) - 1)
            multiply(precisions[own], lacking, m, means[j], pulled)
            for at in range(gaps.starts[pattern], gaps.starts[pattern + 1]):
                row = gaps.rows[at]
                share, pull = responsibilities[row, j], pulls[row, j]
                if share < _NEGLIGIBLE:
                    continue
                if inverted != own:
                    invert_block(precisions[own], lacking, m, inverse)
                    inverted = own
                multiply(precisions[own], lacking, m, cells[row], slopes[0])
                expect(slopes[0], pulled, m, inverse, expected)
                for a in range(m):
                    moment, line = pull * expected[a], products[own, lacking[a]]
                    sums[j, lacking[a]] += moment
                    for b in range(d):
                        line[b] += 2 * moment * cells[row, b]
                    for b in range(m):
                        line[lacking[b]] += moment * expected[b] + share * inverse[a, b]
