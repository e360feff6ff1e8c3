"""Makes every cluster large enough, at little cost.

A cluster that is too small offers all rows a discount, just enough to win those it lacks. That
can leave a neighbour short, which then does the same: coordinate ascent on the dual of the
transport problem. Rows so pass along chains of clusters, which no single move would find.
"""

from collections.abc import Callable

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import checkpoint

_BIDDING_ROUNDS = 12


def filled(
    labels: Array, cost_in: Callable[[int], Array], counts: Array, k: int, min_size: float
) -> Array:
    """Labels with `min_size` in each cluster, as far as rows that count for several allow.

    `cost_in(j)` is what each row would cost in cluster j.
    """
    labels, discounts, paid = labels.copy(), np.zeros(k), np.empty(len(labels))
    for j in range(k):
        np.copyto(paid, cost_in(j), where=labels == j)
    sizes = np.bincount(labels, counts, k)
    for rounds_left in range(_BIDDING_ROUNDS, -1, -1):
        for j in np.flatnonzero(sizes < min_size).tolist():
            checkpoint()
            offer = cost_in(j) - discounts[j]
            outsiders = np.flatnonzero(labels != j)
            extra, lacking = (offer - paid)[outsiders], min_size - sizes[j]
            if rounds_left and lacking < len(extra):
                cheap = np.argpartition(extra, int(lacking))[: int(lacking) + 1]
                queue = outsiders[cheap[np.argsort(extra[cheap], kind="stable")]]
            else:
                queue = _spare(
                    outsiders[np.argsort(extra, kind="stable")], labels, counts, sizes - min_size
                )
            won = queue[: np.searchsorted(np.cumsum(counts[queue]), lacking) + 1]
            rise = (offer[won] - paid[won]).max(initial=0)
            labels[won], paid[won] = j, offer[won]
            paid[labels == j] -= rise
            discounts[j] += rise
            sizes = np.bincount(labels, counts, k)
    return labels


def _spare(queue: Array, labels: Array, counts: Array, surplus: Array) -> Array:
    """The rows of `queue` that their clusters can do without, if they leave in that order."""
    by_cluster = np.argsort(labels[queue], kind="stable")
    rows = queue[by_cluster]
    gone = np.cumsum(counts[rows])
    gone -= (gone - counts[rows])[np.searchsorted(labels[rows], labels[rows])]
    return queue[np.sort(by_cluster[gone <= surplus[labels[rows]]])]
