"""Sums of |x - y| or (x - y)² between sparse rows, without densifying.

Such a sum is the two rows' own sums, corrected in the columns that they share. An index of the
right rows by column finds those. Where the correction cancels most of the sum, the pair is
measured again cell by cell.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, frozen, strict_kernel
from partita.data.rows import Matrix, Sparse
from partita.measures.tiles import fills

#: A difference below this share of its terms has lost too many digits.
CANCELLED = 1e-2


class Compressed(NamedTuple):
    """Where each line of a CSR or CSC matrix starts, and the place and value of each cell."""

    starts: Array
    places: Array
    cells: Array


class SparsePairs(NamedTuple):
    left: Compressed
    right: Compressed
    right_by_column: Compressed
    left_sums: Array
    right_sums: Array
    squares: bool
    scale: float
    root: bool


def compressed(matrix: Sparse) -> Compressed:
    return Compressed(
        frozen(matrix.indptr, np.int64),
        frozen(matrix.indices, np.int64),
        frozen(matrix.data, np.float64),
    )


def sparse_pairs(
    left: Matrix, right: Matrix, squares: bool, scale: float = 1.0, root: bool = False
) -> SparsePairs:
    """Either side may be dense, as centres are."""
    from scipy.sparse import csr_array

    sides = [csr_array(side, dtype=np.float64) for side in (left, right)]
    left_sums, right_sums = (frozen(abs(side).power(1 + squares).sum(axis=1)) for side in sides)
    first, second, by_column = map(compressed, (*sides, sides[1].tocsc()))
    return SparsePairs(first, second, by_column, left_sums, right_sums, squares, scale, root)


@fills(SparsePairs)
def _fill(pairs: SparsePairs, top: int, bottom: int, left: int, right: int, tile: Array) -> None:
    starts, members, cells = pairs.right_by_column
    for row in range(top, bottom):
        line = tile[row - top]
        for at in range(right - left):
            line[at] = 0.0
        for stored in range(pairs.left.starts[row], pairs.left.starts[row + 1]):
            column, x = pairs.left.places[stored], pairs.left.cells[stored]
            stop = starts[column + 1]
            at = _first_at_least(members, starts[column], stop, left)
            while at < stop and members[np.uint64(at)] < right:
                y = cells[np.uint64(at)]
                shared = 2 * x * y if pairs.squares else abs(x) + abs(y) - abs(x - y)
                line[np.uint64(members[np.uint64(at)] - left)] += shared
                at += 1
        own, others = pairs.left_sums[row], pairs.right_sums[left:right]
        for at in range(right - left):
            line[at] = (own + others[at]) - line[at]
            if line[at] < CANCELLED * (own + others[at]):
                line[at] = _cell_by_cell(pairs.left, row, pairs.right, left + at, pairs.squares)
        scale, root = pairs.scale, pairs.root
        for at in range(right - left):
            line[at] = np.sqrt(line[at]) if root else scale * line[at]


@strict_kernel
def _first_at_least(values: Array, start: int, stop: int, least: int) -> int:
    while start < stop and least:
        middle = (start + stop) >> 1
        below = values[np.uint64(middle)] < least
        start, stop = middle + 1 if below else start, stop if below else middle
    return start


@strict_kernel
def _cell_by_cell(a: Compressed, row: int, b: Compressed, other: int, squares: bool) -> float:
    i, i_stop, j, j_stop = a.starts[row], a.starts[row + 1], b.starts[other], b.starts[other + 1]
    total = 0.0
    while i < i_stop or j < j_stop:
        in_a = i < i_stop and (j == j_stop or a.places[i] <= b.places[j])
        in_b = j < j_stop and (i == i_stop or b.places[j] <= a.places[i])
        gap = (a.cells[i] if in_a else 0.0) - (b.cells[j] if in_b else 0.0)
        total += gap * gap if squares else abs(gap)
        i, j = i + in_a, j + in_b
    return total
