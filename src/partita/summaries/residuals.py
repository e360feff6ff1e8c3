"""Kernels over dense rows that measure each from its cluster's anchor.

Rows are often too short for LLVM's own vector loops to start, so these spell theirs out. They are
strict, since the order of their subtractions is what keeps an offset from costing digits.
"""

import numpy as np

from partita.blocks.kernel import Array, strict_kernel
from partita.blocks.simd import fma, lane_sum, load, load_as_double, prefetch, splat, store, width

# Cells are fetched from memory this far ahead.
_AHEAD = 512


@strict_kernel
def add_rows(
    block: Array, codes: Array, weights: Array, counts: Array, sizes: Array, tables: Array
) -> None:
    """`tables` holds each cluster's anchor, and its sums of steps and squared steps from there."""
    d, table, step = block.shape[1], tables[0].size, width(tables)
    rest = d - d % step
    for row in range(block.shape[0]):
        weight = weights[row] if weights.size else 1.0
        if codes[row] < 0 or weight == 0:
            continue
        code = np.uint64(codes[row])
        if counts[code] == 0:
            for column in range(d):
                tables[0, code, column] = block[row, column]
        counts[code] += 1
        sizes[code] += weight
        for column in range(0, rest, step):
            at = np.intp(code) * d + column
            prefetch(block, row * d + column + _AHEAD)
            steps = load_as_double(block, row * d + column) - load(tables, at)
            weighted = steps * splat(steps, weight)
            store(tables, at + table, load(tables, at + table) + weighted)
            store(tables, at + 2 * table, fma(weighted, steps, load(tables, at + 2 * table)))
        column = rest
        while column < d:
            cell = np.uint64(column)
            gap = block[row, cell] - tables[0, code, cell]
            tables[1, code, cell] += weight * gap
            tables[2, code, cell] += weight * gap * gap
            column += 1


@strict_kernel
def add_distances(
    block: Array,
    codes: Array,
    weights: Array,
    means: tuple[Array, Array],
    squared: bool,
    floor: float,
    totals: Array,
) -> None:
    """Adds each row's weighted distance to its own mean to its cluster, unless within `floor`."""
    anchors, shifts = means
    d, step = block.shape[1], width(anchors)
    rest = d - d % step
    for row in range(codes.size):
        if codes[row] < 0:
            continue
        code, sums = np.uint64(codes[row]), splat(anchors, 0)
        for column in range(0, rest, step):
            at = codes[row] * d + column
            prefetch(block, row * d + column + _AHEAD)
            steps = (load_as_double(block, row * d + column) - load(anchors, at)) - load(shifts, at)
            sums = fma(steps, steps, sums)
        total, column = lane_sum(sums), rest
        while column < d:
            cell = np.uint64(column)
            total += ((block[row, cell] - anchors[code, cell]) - shifts[code, cell]) ** 2
            column += 1
        distance = total if squared else np.sqrt(total)
        if not distance <= floor:
            totals[code] += distance * (weights[row] if weights.size else 1.0)


@strict_kernel
def residuals(
    block: Array, codes: Array, weights: Array, anchors: Array, shifts: Array, rest: Array
) -> None:
    """Fills `rest` with √weight · (row - its mean), and with zeros for code -1."""
    for row in range(block.shape[0]):
        code = max(codes[row], 0)
        scale = 0.0 if codes[row] < 0 else np.sqrt(weights[row]) if weights.size else 1.0
        for column in range(block.shape[1]):
            step = block[row, column] - anchors[code, column]
            rest[row, column] = scale * (step - shifts[code, column])
