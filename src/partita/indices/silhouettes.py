"""Silhouettes.

A row's width is (b − a)/max(a, b), where a measures to its own cluster and b to the nearest other.
It is 0 for a singleton, and when a = b = 0.
"""

from functools import partial

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.indices.registry import Pass, index
from partita.summaries.centres import to_own_and_nearest_medoid
from partita.summaries.pairs import Widths
from partita.summaries.partition import Partition

on_widths = partial(index, direction="max", needs=Pass.WIDTHS, any_metric=True)


@on_widths("silhouette")
def silhouette(p: Partition) -> float:
    """How much nearer a row is to its own cluster than to the next, from −1 to 1; averaged."""
    return p.summed(_widths_per_cluster, widths=True).sum() / p.n


@on_widths("silhouette_w")
def silhouette_w(p: Partition) -> float:
    """The silhouette with every cluster counting equally, whatever its size."""
    return (p.summed(_widths_per_cluster, widths=True) / p.sizes).mean()


@on_widths("medoid_silhouette")
def medoid_silhouette(p: Partition) -> float:
    """The silhouette with distances to the clusters' medoids."""
    return mean_width(p, *to_own_and_nearest_medoid(p.space, p.codes, p.widths.own, p.k))


def row_widths(p: Partition, sums: Widths | None = None) -> Array:
    """Each row's silhouette width; 0 for rows that take no part."""
    own, other = sums or p.widths
    companions = p.sizes[p.codes] - np.minimum(p.weights, 1)
    return _widths(p, own / np.where(companions > 0, companions, 1), other)


def mean_width(p: Partition, a: Array, b: Array) -> float:
    return p.weights @ _widths(p, a, b) / p.n


def _widths_per_cluster(p: Partition) -> Array:
    return cluster_sums(p.codes, p.k, p.weights * row_widths(p))


def _widths(p: Partition, a: Array, b: Array) -> Array:
    larger = np.maximum(a, b)
    larger[(larger == 0) | p.singletons[p.codes]] = np.inf
    return (b - a) / larger + 0.0  # Adding zero turns -0.0 into 0.0.
