"""How far many labellings of the same rows agree, two by two."""

from collections.abc import Sequence

import numpy as np

from partita.blocks.kernel import Array, frozen, kernel
from partita.blocks.pool import run
from partita.summaries.contingency import PairCounts
from partita.summaries.space import by_cluster

_LABELLINGS_PER_TASK = 16


def adjusted_rand_matrix(labellings: Sequence[Array] | Array) -> Array:
    return pair_counts_between(labellings).adjusted_rand


def pair_counts_between(labellings: Sequence[Array] | Array) -> PairCounts:
    """Matrices, with an entry for every two. Labels are small integers; -1 is one like any other.

    For m labellings of n rows it takes m²·n/2 steps, however many clusters they have.
    """
    codes = np.array(labellings, np.int32) + 1
    m, n = codes.shape
    ends = np.cumsum(codes.max(axis=1) + 1)
    # Each cluster of each labelling has a counter of its own.
    counters = frozen((codes + np.append(0, ends[:-1])[:, None]).T, np.uint32)
    together = np.zeros((m, m), np.int64)

    def count(start: int) -> None:
        for first in range(start, min(start + _LABELLINGS_PER_TASK, m)):
            order, seen = by_cluster(codes[first], int(ends[-1])), np.zeros(ends[first], np.int32)
            _pairs_together(counters, order, seen, together[first, : first + 1])

    run(count, range(0, m, _LABELLINGS_PER_TASK)[::-1])
    both = np.maximum(together, together.T).astype(np.float64)
    only = both.diagonal()[:, None] - both
    return PairCounts(both, only, only.T, n * (n - 1) / 2 - both - only - only.T)


def best_jaccards(labels: Array, k: int, found: Array) -> Array:
    """Each of k clusters' Jaccard similarity to its best match. NaN if it has no row."""
    width = int(found.max()) + 2
    cells = (labels + 1).astype(np.int64) * width + found + 1
    table = np.bincount(cells, minlength=(k + 1) * width).reshape(k + 1, width)
    sizes = table.sum(axis=1)
    union = np.maximum(sizes[:, None] + table.sum(axis=0) - table, 1)
    return np.where(sizes[1:] > 0, (table / union)[1:, 1:].max(axis=1, initial=0), np.nan)


@kernel
def _pairs_together(counters: Array, order: Array, seen: Array, together: Array) -> None:
    """Goes through the last labelling's clusters. Counting up from each one's first place in
    `order` makes what earlier clusters left in `seen` count as zero, so nothing is cleared."""
    last, start = len(together) - 1, 0
    for place in range(len(order)):
        row = counters[order[place]]
        if row[last] != counters[order[start], last]:
            start = place
        for other in range(len(together)):
            count = max(seen[row[other]], start)
            together[other] += count - start
            seen[row[other]] = count + 1
