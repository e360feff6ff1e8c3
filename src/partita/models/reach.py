"""How far a cluster's own rows reach from it."""

import numpy as np

from partita.blocks.kernel import Array
from partita.summaries.space import members_of_clusters

# About one row in five thousand of a Gaussian cluster lies beyond this.
_DEVIATIONS = 3.5
_QUARTILES = np.array([0.25, 0.5, 0.75])
_QUARTILE_DEVIATIONS = 0.6745
_LEAST_ROWS = 20
_MOST_CLIPS = 8
_MOST_COPIES, _LEAST_DISTINCT = 5, 8


def fences(
    distances: Array,
    labels: Array,
    k: int,
    weights: Array | None = None,
    fitted: Array | None = None,
) -> Array:
    """The `fence` of each cluster's distances. Small clusters borrow the fence of all.

    If only some rows were `fitted`, only those can widen a small cluster's fence.
    """
    weights = np.ones(len(labels)) if weights is None else weights
    members = members_of_clusters(labels, k)
    if not len(rows := np.concatenate(members)):
        return np.zeros(k)
    pooled = fence(distances[rows], weights[rows]) if min(map(len, members)) < _LEAST_ROWS else 0.0

    def of_cluster(own: Array) -> float:
        if len(own) >= _LEAST_ROWS:
            return fence(distances[own], weights[own])
        own = own if fitted is None else own[fitted[own]]
        return max(pooled, 3 * float(np.median(distances[own]))) if len(own) else pooled

    return np.array([of_cluster(own) for own in members])


def sparing(limits: Array, distances: Array, labels: Array, least: int) -> Array:
    """The limits, widened until each cluster keeps `least` rows."""
    members = members_of_clusters(labels, len(limits))
    needed = [np.sort(distances[own])[:least].max(initial=0) for own in members]
    return np.maximum(limits, needed)


def fence(distances: Array, weights: Array) -> float:
    """The distance beyond which a row does not belong with the bulk.

    Distances within a Gaussian cluster, to the power 2/3, are nearly normal in any dimension
    (Wilson and Hilferty). A first fence comes from the quartiles. It then moves to where the mean
    and spread of the rows inside it put it.
    """
    order = np.argsort(distances)
    roots, weights = np.maximum(distances[order], 0) ** (2 / 3), weights[order]
    weights = _without_copies(roots, weights)
    totals = np.cumsum(weights)
    # Where many rows coincide, as categories do, the quartiles are those of the rest.
    ties = (
        totals[np.searchsorted(roots, roots[0], "right") - 1] if roots[0] < 1e-6 * roots[-1] else 0
    )
    base = ties if 0.25 < ties / totals[-1] < 0.9 else 0.0
    low, middle, high = roots[np.searchsorted(totals[:-1], base + (totals[-1] - base) * _QUARTILES)]
    limit = middle + _DEVIATIONS * max(middle - low, high - middle) / _QUARTILE_DEVIATIONS
    # Quartiles that share one value say nothing of the spread, so the start is generous.
    limit, count = max(limit, 1.6 * high if low == high else 0), 0
    for _ in range(_MOST_CLIPS):
        before, count = count, int(np.searchsorted(roots, limit, "right"))
        if count == before:
            break
        mean = np.average(roots[:count], weights=weights[:count])
        spread = np.sqrt(np.average((roots[:count] - mean) ** 2, weights=weights[:count]))
        # Few rows tell their spread less surely, as Student's t allows for.
        limit = max(mean + _DEVIATIONS * spread * (1 + 4 / count), high)
    return float(limit**1.5 * (1 + 1e-9))


def _without_copies(ordered: Array, weights: Array) -> Array:
    """Where most distances occur once, a row's many copies say nothing about the spread."""
    groups = np.cumsum(np.diff(ordered, prepend=ordered[0]) > 1e-7 * ordered)
    if groups[-1] < _LEAST_DISTINCT or 2 * np.count_nonzero(np.bincount(groups) == 1) <= groups[-1]:
        return weights
    masses = np.bincount(groups, weights)
    most = _MOST_COPIES * np.partition(masses, len(masses) // 2)[len(masses) // 2]
    return weights * (most / np.maximum(masses, most))[groups]
