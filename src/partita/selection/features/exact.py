"""Branch and bound: no subset beats a set that contains it, so a weak set rules out its subsets.

A node has chosen some columns and orders the rest, strongest first. Its i-th branch chooses the
i-th and gives up those before it. One elimination from the weak end bounds all branches at once.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.blocks.pool import checkpoint
from partita.selection.features.subsets import BETTER, Subset, gain_of
from partita.summaries.scatter import SINGULAR

_WORK_AT_ONCE = 1 << 26


class _Path(NamedTuple):
    """The nodes from the root to the current one. Each array has one entry for each depth."""

    #: The columns that are still free, how many they are, and the branch being explored.
    free: Array
    counts: Array
    branches: Array
    #: T and W over the free columns, and G under each, with the chosen ones regressed out.
    matrices: Array
    means: Array
    merits: Array
    bounds: Array


class _Scratch(NamedTuple):
    diagonals: Array
    means: Array
    shares: Array
    gains: Array
    order: Array
    matrices: Array


def branch_and_bound(known: Subset, budget: int) -> tuple[list[int], bool]:
    """The best set found, and whether the search ended within `budget` steps of arithmetic."""
    columns, n = known.columns, len(known.chosen)
    d, k = columns.d + 1, len(columns.means)
    free, (counts, branches) = np.zeros((n + 1, d), np.int64), np.zeros((2, n + 1), np.int64)
    matrices, means = np.zeros((n + 1, 2, d, d)), np.zeros((n + 2, 2, k, d))
    path = _Path(
        free, counts, branches, matrices, means, np.zeros(n + 1), np.full((n + 1, d), -np.inf)
    )
    # Depth 0 has one branch, through an extra column that changes nothing, to the true root.
    free[0], counts[0], branches[0], path.bounds[0, 0] = np.arange(-1, d - 1), d, -1, np.inf
    for column in range(columns.d):
        matrices[0, :, column + 1, 1:] = columns.row(column)
    matrices[0, :, 0, 0], means[0, :, :, 1:] = 1, columns.means
    diagonals, shares = np.zeros((2, 2, d))
    scratch = _Scratch(diagonals, means[-1], shares, np.zeros(d), free[-1] * 0, matrices[-1])
    best, record, depth = np.array(known.chosen), np.array([known.merit]), 0
    for _ in range(0, budget, _WORK_AT_ONCE):
        checkpoint()
        depth = _explore(columns.merit, path, scratch, depth, best, record)
        if depth < 0:
            break
    return best.tolist(), depth < 0


@kernel
def _explore(
    merit: int, path: _Path, scratch: _Scratch, depth: int, best: Array, record: Array
) -> int:
    """Goes on for a while from `depth`. Gives the depth reached, or -1 at the end."""
    work = 0
    while depth >= 0 and work < _WORK_AT_ONCE:
        path.branches[depth] += 1
        branch, missing = path.branches[depth], best.size - depth
        count = path.counts[depth] - branch - 1
        if count < missing or path.bounds[depth, branch] <= record[0] * BETTER:
            depth -= 1
            continue
        reached = _price_columns(merit, path, scratch, depth)
        work += 200 + 8 * count * scratch.means.shape[1]
        if missing > 1:
            depth += 1
            path.merits[depth] = reached
            _descend(path, scratch, depth)
            _bound_branches(merit, path, scratch, depth, record[0])
            work += count**2 * (count // 8 + 2 * scratch.means.shape[1])
            continue
        for last in range(branch + 1, path.counts[depth]):
            if reached + scratch.gains[last] > record[0] * BETTER:
                record[0], best[0] = reached + scratch.gains[last], path.free[depth, last]
                for level in range(1, depth + 1):
                    best[level] = path.free[level, path.branches[level]]
    return depth


@kernel
def _price_columns(merit: int, path: _Path, scratch: _Scratch, depth: int) -> float:
    """Takes a node's current branch. Gives the merit then, and leaves each later column's gain."""
    pivot, count = path.branches[depth], path.counts[depth]
    matrices, means = path.matrices, path.means
    for side in range(2):
        scale = 1 / max(matrices[depth, side, pivot, pivot], SINGULAR)
        for at in range(np.uint64(pivot), np.uint64(count)):
            cross = matrices[depth, side, pivot, at] if at > pivot else 0.0
            scratch.shares[side, at] = cross * scale
            scratch.diagonals[side, at] = matrices[depth, side, at, at] - cross * cross * scale
        for cluster in range(means.shape[2]):
            own = means[depth, side, cluster, pivot]
            for at in range(np.uint64(pivot), np.uint64(count)):
                rest = means[depth, side, cluster, at] - own * scratch.shares[side, at]
                scratch.means[side, cluster, at] = rest
    for at in range(pivot, count):
        scratch.gains[at] = gain_of(merit, scratch.diagonals, scratch.means, at)
    return path.merits[depth] + scratch.gains[pivot]


@kernel
def _descend(path: _Path, scratch: _Scratch, depth: int) -> None:
    """Makes the node at `depth` from its parent's priced columns."""
    parent, count, order, gains = depth - 1, 0, scratch.order, scratch.gains
    pivot, matrices = path.branches[parent], path.matrices
    for column in range(pivot + 1, path.counts[parent]):
        if gains[column] > -np.inf:
            at = count
            while at and gains[order[at - 1]] < gains[column]:
                order[at] = order[at - 1]
                at -= 1
            order[at] = column
            count += 1
    path.counts[depth], path.branches[depth] = count, -1
    for i in range(count):
        source = np.uint64(order[i])
        path.free[depth, i] = path.free[parent, source]
        for side in range(2):
            share = scratch.shares[side, source]
            for j in range(count):
                other = np.uint64(order[j])
                cell = matrices[parent, side, source, other]
                cross = matrices[parent, side, pivot, other]
                matrices[depth, side, i, j] = cell - share * cross
            for cluster in range(scratch.means.shape[1]):
                path.means[depth, side, cluster, i] = scratch.means[side, cluster, source]


@kernel
def _bound_branches(merit: int, path: _Path, scratch: _Scratch, depth: int, record: float) -> None:
    count, bound = path.counts[depth], path.merits[depth]
    matrices, means = scratch.matrices, scratch.means
    for side in range(2):
        for i in range(count):
            for j in range(i + 1):
                matrices[side, i, j] = path.matrices[depth, side, i, j]
            for cluster in range(means.shape[1]):
                means[side, cluster, i] = path.means[depth, side, cluster, i]
    for pivot in range(count - 1, -1, -1):
        for side in range(2):
            scratch.diagonals[side, pivot] = matrices[side, pivot, pivot]
        gain = gain_of(merit, scratch.diagonals, means, pivot)
        bound += max(gain, 0.0)
        path.bounds[depth, pivot] = bound
        if bound > record * BETTER:
            # The earlier branches hold these columns and more, so none can be ruled out.
            for branch in range(pivot):
                path.bounds[depth, branch] = np.inf
            return
        for side in range(2 if gain > -np.inf else 0):
            scale = 1 / max(matrices[side, pivot, pivot], SINGULAR)
            for i in range(pivot):
                share = matrices[side, pivot, i] * scale
                for j in range(i + 1):
                    matrices[side, i, j] -= share * matrices[side, pivot, j]
                for cluster in range(means.shape[1]):
                    means[side, cluster, i] -= share * means[side, cluster, pivot]
