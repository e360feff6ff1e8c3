"""Makes every cluster large enough, at little cost.

A cluster that is too small offers all rows a discount, just enough to win those it lacks. That
can leave a neighbour short, which then does the same: coordinate ascent on the dual of the
transport problem. Rows so pass along chains of clusters, which no single move would find.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint

_BIDDING_ROUNDS, _MOST_KEPT_COSTS = 20, 1 << 22


def filled(
    labels: Array, cost_in: Callable[[int], Array], counts: Array, k: int, min_size: float
) -> Array:
    """Labels with `min_size` in each cluster, as far as rows that count for several allow.

    `cost_in(j)` is what each row would cost in cluster j.
    """
    if k * len(labels) <= _MOST_KEPT_COSTS:
        cost_in = cache(cost_in)
    labels, discounts, paid = labels.copy(), np.zeros(k), np.empty(len(labels))
    for j in range(k):
        np.copyto(paid, cost_in(j), where=labels == j)
    sizes = np.bincount(labels, counts, k)
    for rounds_left in range(_BIDDING_ROUNDS, -1, -1):
        # The last few rows are simply taken from clusters that can spare them.
        bidding = rounds_left and np.maximum(min_size - sizes, 0).sum() > sizes.sum() / 500
        for j in np.flatnonzero(sizes < min_size).tolist():
            checkpoint()
            offer, members = cost_in(j) - discounts[j], labels == j
            extra, lacking = np.where(members, np.inf, offer - paid), min_size - sizes[j]
            if bidding:
                enough = min(int(lacking) + 2, len(extra))
                cheap = extra.argpartition(enough - 1)[:enough]
                queue = cheap[extra[cheap].argsort(kind="stable")]
            else:
                queue = _spare(extra.argsort(kind="stable"), labels, counts, sizes - min_size)
            queue = queue[~members[queue]]
            count = counts[queue].cumsum().searchsorted(lacking) + 1
            # As deep a discount as wins no further row, or two clusters would trade one for ever.
            won, rise = queue[:count], extra[queue[: count + 1]].max(initial=0)
            sizes -= np.bincount(labels[won], counts[won], k)
            sizes[j] += counts[won].sum()
            labels[won], paid[won], members[won] = j, offer[won], True
            paid[members] -= rise
            discounts[j] += rise
        if not bidding:
            break
    return labels


def _spare(queue: Array, labels: Array, counts: Array, surplus: Array) -> Array:
    """The rows of `queue` that their clusters can do without, if they leave in that order."""
    by_cluster = np.argsort(labels[queue], kind="stable")
    rows = queue[by_cluster]
    gone = np.cumsum(counts[rows])
    gone -= (gone - counts[rows])[np.searchsorted(labels[rows], labels[rows])]
    return queue[np.sort(by_cluster[gone <= surplus[labels[rows]]])]
