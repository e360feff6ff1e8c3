"""The values of the criteria `mixture`, `density` and `graph`. "all" leaves them out."""

import math

import numpy as np

from partita.blocks.kernel import Array, frozen
from partita.data.rows import dense
from partita.indices.registry import Pass, Undefined, index
from partita.summaries.partition import Partition
from partita.summaries.proximity.graph import WIDE_NEIGHBOURHOOD, knn_graph
from partita.summaries.proximity.knn import knn
from partita.summaries.proximity.mst import CORE_NEIGHBOUR, mean_depth, reachability_mst

# As a share of the total variance, so that a cluster of equal rows still has a density.
_LEAST_VARIANCE = 1e-6
_TRAITS = {"listed": False, "one_cluster": True, "degenerate": True}


@index("mixture", direction="max", needs=Pass.SCATTER, grams="each", **_TRAITS)
def mixture(p: Partition) -> float:
    """Mean log-likelihood of rows and labels, for Gaussian clusters with shapes of their own.

    Each covariance takes r + 2 rows' worth of the pooled one, where the rows span r dimensions.
    """
    span, shares = p.scatter.span, p.sizes / p.n
    if not span.rank:
        return 0.0
    scatters, borrowed = p.scatter.whitened_per_cluster, (span.rank + 2) / p.n
    covariances = (scatters + borrowed * scatters.sum(axis=0)) / (shares + borrowed)[:, None, None]
    covariances += _LEAST_VARIANCE * np.eye(span.rank)
    log_dets = np.linalg.slogdet(covariances)[1] + span.log_det
    constant = span.rank * math.log(2 * math.pi / p.n)
    misfit = np.einsum("jaa->", np.linalg.solve(covariances, scatters))
    return float(shares @ (np.log(shares) - log_dets / 2) - (constant + misfit) / 2)


@index("density", direction="max", needs=Pass.NEIGHBOURS, **_TRAITS)
def density(p: Partition) -> float:
    """Mean log ratio of the reach that parts a row's cluster from others to its core distance."""
    points, codes, weights = _members(p)
    return mean_depth(*reachability_mst(points, min(CORE_NEIGHBOUR, p.rows - 1)), codes, weights)


@index("graph", direction="min", needs=Pass.NEIGHBOURS, **_TRAITS)
def graph(p: Partition) -> float:
    """Normalised cut of the neighbour graph: Σ of the share of a cluster's links that leave it."""
    points, codes, weights = _members(p)
    count = WIDE_NEIGHBOURHOOD.size(*points.shape)
    return knn_graph(knn(points, count), count, weights).normalised_cut(codes, p.k)


def _members(p: Partition) -> tuple[Array, Array, Array]:
    if p.rows < 2:
        raise Undefined("needs at least 2 rows")
    kept = np.flatnonzero(p.codes >= 0)
    return frozen(dense(p.space.rows.values[kept])), frozen(p.codes[kept]), p.weights[kept]
