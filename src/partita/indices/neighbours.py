"""Indices built on near neighbours and spanning trees, which suit clusters of any shape."""

from functools import partial

import numpy as np

from partita.indices.registry import Pass, Undefined, index
from partita.summaries.density import density
from partita.summaries.neighbours import NEIGHBOURS, Neighbours
from partita.summaries.partition import Partition
from partita.summaries.proximity.mst import mst_of_each

on_neighbours = partial(index, needs=Pass.NEIGHBOURS, any_metric=True, counts_pairs=True)


@on_neighbours("wcnn", direction="max")
def wcnn(p: Partition) -> float:
    """Mean share of a row's 25 nearest neighbours that are in its cluster."""
    return _neighbours(p).own_share / p.n


@on_neighbours("dunn_owa", direction="max")
def dunn_owa(p: Partition) -> float:
    """A smooth minimum of the distances from rows to near neighbours in other clusters."""
    distances = _neighbours(p).to_strangers
    weights = np.exp(-(np.arange(len(distances)) ** 2) / 50)
    return distances @ weights / weights.sum() if len(distances) else np.inf


@on_neighbours("widest_gap", direction="min", drifts=True, one_cluster=True)
def widest_gap(p: Partition) -> float:
    """The longest edge in any cluster's minimum spanning tree."""
    trees = mst_of_each(p.space, [rows for rows in p.members if len(rows) > 1], None)
    return max((tree.lengths.max() for tree in trees), default=0.0)


@on_neighbours("dbcv", direction="max", counts_noise=True)
def dbcv(p: Partition) -> float:
    """Density between clusters against the thinnest place inside each; noise lowers it."""
    if p.space.metric.is_matrix and not p.space.dimensions:
        raise Undefined("a matrix of distances does not show the dimension: in Python, pass d")
    larger = np.flatnonzero(~p.singletons)
    if len(larger) < 2:
        raise Undefined("needs at least 2 clusters of more than one row")
    clusters = [p.members[code] for code in larger]
    sparseness, separation = density(p.space, clusters, p.space.dimensions or p.space.rows.d)
    validity = np.nan_to_num((separation - sparseness) / np.maximum(separation, sparseness))
    return p.sizes[larger] @ validity / p.space.row_weights.sum()


def _neighbours(p: Partition) -> Neighbours:
    if p.sizes.min() <= NEIGHBOURS:
        raise Undefined(f"needs more than {NEIGHBOURS} rows in every cluster")
    return p.neighbours
