"""Moves single nodes between clusters while modularity rises, or the normalised cut falls."""

import numpy as np

from partita.blocks.kernel import Array, kernel
from partita.summaries.proximity.graph import Graph

#: In place of a resolution: minimise the normalised cut, which keeps every cluster.
NORMALISED_CUT = 0.0
_MOST_VISITS_PER_NODE = 20


def moved(graph: Graph, labels: Array, k: int, resolution: float) -> Array:
    """The labels once no single move helps. Nodes are visited in their own order."""
    labels, sums = labels.astype(np.int32), np.zeros((4, k))
    queue, waiting = np.arange(graph.n), np.ones(graph.n, bool)
    price = resolution / graph.volumes.sum()
    _move(graph, labels, price, sums, queue, waiting, np.empty(k + 1, np.int32))
    return labels


def compacted(labels: Array) -> tuple[Array, int]:
    """The labels without unused numbers, and how many are left."""
    numbers = np.cumsum(np.bincount(labels) > 0, dtype=np.int32)
    return numbers[labels] - 1, int(numbers[-1])


def louvain(graph: Graph, resolution: float) -> tuple[Array, int]:
    """By Blondel et al. (2008), with the moves repeated at each level on the way back."""
    labels, k = compacted(moved(graph, np.arange(graph.n), graph.n, resolution))
    if k == graph.n:
        return labels, k
    merged, count = louvain(graph.coarsened(labels, k), resolution)
    return compacted(moved(graph, merged[labels], count, resolution))


@kernel
def _move(
    graph: Graph,
    labels: Array,
    price: float,
    sums: Array,
    queue: Array,
    waiting: Array,
    seen: Array,
) -> None:
    """Only a moved node's neighbours are visited again, as in the Leiden algorithm."""
    volumes, inner, sizes, links = sums[0], sums[1], sums[2], sums[3]
    starts, ends, weights, n = graph.starts, graph.ends, graph.weights, len(labels)
    for node in range(n):
        own, held = labels[node], graph.inner[node]
        for edge in range(starts[node], starts[node + 1]):
            held += weights[edge] * (labels[ends[edge]] == own)
        volumes[own] += graph.volumes[node]
        inner[own] += held
        sizes[own] += 1
        waiting[node] = held < graph.volumes[node] * (1 - 1e-12)
    head, tail = 0, 0
    for node in range(n):
        queue[tail] = node
        tail += waiting[node]
    while head < tail and head < _MOST_VISITS_PER_NODE * n:
        node = queue[head % n]
        head, waiting[node] = head + 1, False
        own, volume, loop, count = labels[node], graph.volumes[node], graph.inner[node], 0
        if price == NORMALISED_CUT and sizes[own] == 1:
            continue
        for edge in range(starts[node], starts[node + 1]):
            cluster = labels[ends[edge]]
            seen[count] = cluster
            count += links[cluster] == 0 and cluster != own
            links[cluster] += weights[edge]
        volumes[own] -= volume
        inner[own] -= 2 * links[own] + loop
        seen[count], best, most = own, own, -np.inf
        for at in range(count, -1, -1):
            cluster = seen[at]
            gain = links[cluster] - price * volume * volumes[cluster]
            if price == NORMALISED_CUT:
                gain = (inner[cluster] + 2 * links[cluster] + loop) / (volumes[cluster] + volume)
                gain -= inner[cluster] / volumes[cluster]
            if gain > most + 1e-12:
                best, most = cluster, gain
        volumes[best] += volume
        inner[best] += 2 * links[best] + loop
        for at in range(count + 1):
            links[seen[at]] = 0
        if best == own:
            continue
        labels[node] = best
        sizes[own] -= 1
        sizes[best] += 1
        for edge in range(starts[node], starts[node + 1]):
            other = ends[edge]
            if not waiting[other] and labels[other] != best:
                queue[tail % n], waiting[other] = other, True
                tail += 1
