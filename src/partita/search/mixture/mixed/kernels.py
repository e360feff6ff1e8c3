"""The loops of EM that no matrix product does.

Clusters run along the vector lanes, so every array with an entry for each has `padded` lines.
"""

import math

import numpy as np

from partita.blocks.kernel import Array, inlined, kernel
from partita.blocks.simd import (
    exp2,
    fma,
    lane_max,
    lane_sum,
    load,
    log2,
    maximum,
    splat,
    store,
    width,
)
from partita.blocks.simd.vector import Vector
from partita.models.marginals import Conditioner, Gaps, expect, invert_block, positions

_LOG2_E = 1 / math.log(2)
# A cluster's least share of a row, in bits. Subnormal numbers are slow.
_LEAST_BITS = -200.0


@kernel
def t_log_odds(
    squares: Array, heights: Array, pattern_of: Array, powers: Array, dof: float, odds: Array
) -> None:
    """Writes the log odds under Student's t, and turns each squared distance into a pull.

    `heights` has a line for each pattern of gaps, and `powers` is dof plus its number of cells.
    """
    n, length = odds.shape
    one, per_dof = splat(odds, 1), splat(odds, 1 / dof)
    for first in range(0, length, width(odds)):
        for row in range(n):
            at, pattern = row * length + first, pattern_of[row]
            stretch = maximum(fma(load(squares, at), per_dof, one), one)
            power = splat(odds, powers[pattern])
            store(squares, at, power * per_dof / stretch)
            slope = power * splat(odds, -0.5 / _LOG2_E)
            store(odds, at, fma(log2(stretch), slope, load(heights, pattern * length + first)))


@kernel
def softmax(odds: Array, weights: Array, tops: Array, totals: Array) -> None:
    """Turns log odds into weighted responsibilities. A row's density was totals · exp(tops)."""
    n, length = odds.shape
    # Short passes let the processor work on several rows at once.
    for row in range(n):
        top = load(odds, row * length)
        for first in range(width(odds), length, width(odds)):
            top = maximum(top, load(odds, row * length + first))
        tops[row] = lane_max(top)
    for first in range(0, length, width(odds)):
        for row in range(n):
            at = row * length + first
            bits = (load(odds, at) - splat(odds, tops[row])) * splat(odds, _LOG2_E)
            store(odds, at, exp2(maximum(bits, splat(odds, _LEAST_BITS))))
    for row in range(n):
        total = load(odds, row * length)
        for first in range(width(odds), length, width(odds)):
            total += load(odds, row * length + first)
        totals[row] = lane_sum(total)
    for first in range(0, length, width(odds)):
        for row in range(n):
            at = row * length + first
            store(odds, at, load(odds, at) * splat(odds, weights[row] / totals[row]))


@kernel
def tally(codes: Array, responsibilities: Array, counts: Array) -> None:
    """Adds each row's responsibilities to its levels' lines of `counts`."""
    n, q = codes.shape
    length = counts.shape[1]
    for first in range(0, length, width(counts)):
        for row in range(n):
            shares = load(responsibilities, row * length + first)
            for column in range(q):
                _add(counts, codes[row, column] * length + first, shares)


@kernel
def add_expected_gaps(
    cells: Array,
    gaps: Gaps,
    model: Conditioner,
    responsibilities: Array,
    pulls: Array,
    sums: Array,
    products: Array,
) -> None:
    """Adds what the gaps are expected to bring to the sums of x and of xxᵀ.

    They are laid out as the model's P μ and P are. `products` is right once made symmetric.
    """
    (d, length), lacking, step = sums.shape, model.lacking, width(sums)
    among = model.among_gaps
    for pattern in range(len(gaps.starts) - 1):
        m = positions(gaps.patterns[pattern], lacking)
        for first in range(0, length, step):
            if first == 0 or not model.tied:
                invert_block(model, m, first)
            size = splat(sums, 0)
            for member in range(gaps.starts[pattern], gaps.starts[pattern + 1]):
                row = gaps.rows[np.uintp(member)]
                size += load(responsibilities, row * length + first)
                expect(cells, row, model, m, first)
                for a in range(m):
                    moment = load(pulls, row * length + first) * load(model.expected, a * step)
                    column = lacking[a]
                    _add(sums, column * length + first, moment)
                    twice = 2 * lane_sum(moment)
                    for b in range(d if model.tied else 0):
                        products[column, b] += twice * cells[row, b]
                    for b in range(0 if model.tied else d):
                        cell = splat(sums, 2 * cells[row, b])
                        _add(products, (column * d + b) * length + first, moment * cell)
                    for b in range(m):
                        _add(among, (a * m + b) * step, moment * load(model.expected, b * step))
            for a in range(m):
                for b in range(m):
                    at = (a * m + b) * step
                    product = fma(size, load(model.inverse, at), load(among, at))
                    store(among, at, splat(sums, 0))
                    if model.tied:
                        products[lacking[a], lacking[b]] += lane_sum(product)
                    else:
                        _add(products, (lacking[a] * d + lacking[b]) * length + first, product)


@inlined
def _add(sums: Array, at: int, lanes: Vector) -> None:
    store(sums, at, load(sums, at) + lanes)
