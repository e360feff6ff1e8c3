"""Exact silhouette sums that skip the clusters which cannot be a row's nearest.

A row's mean distance to a cluster lies between bounds that follow from the cluster's moments. Its
*rivals* are the other clusters whose lower bound is under every upper bound. Where clusters stand
apart there are one or two, so only a few k-ths of the pairs are measured.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.blocks.pool import run
from partita.blocks.runner import per_row
from partita.summaries.centres import Means
from partita.summaries.moments import moments
from partita.summaries.pairs import STAGE, Labelling, Widths, pair_widths, sums_to_clusters
from partita.summaries.space import Space, members_of_clusters

# In units of `pair_cost`: the calls for one cluster, and the bounds for one row and cluster.
_CLUSTER_COST, _BOUND_COST = 1 << 23, 256
# The shares of all pairs' cost that may go to the bounds, and to the pairs that they leave.
_MOST_FOR_BOUNDS, _MOST_FOR_PAIRS = 0.12, 0.8
_MOST_CELLS, _PROBED = 1 << 27, 256
_MARGIN = 1 + 1e-9


class _Shape(NamedTuple):
    """Of rows z, taken from their mean and scaled to a mean square of 1."""

    #: The standard deviation of ‖z‖², and a bound on the variance along any direction.
    scatter_of_squares: float
    widest_variance: float


def widths_by_rivals(space: Space, labelling: Labelling) -> Widths | None:
    """As `pair_widths`, or None where that is about as quick."""
    (codes, sizes), n = labelling, space.rows.n
    if not space.metric.is_euclidean or space.rows.sparse or not 2 < len(sizes) <= _MOST_CELLS / n:
        return None
    k, whole = len(sizes), np.count_nonzero(codes >= 0) ** 2 / 2 * space.pair_cost
    if k * max(n * _BOUND_COST, _CLUSTER_COST / 3) > _MOST_FOR_BOUNDS * whole:
        return None
    means = Means(moments(space.rows.array, codes, k, space.weights))
    counts = means.moments.counts.astype(float)

    def costs_with(rival_counts: Array) -> Array:
        return counts * (counts / 2 + rival_counts) * space.pair_cost + _CLUSTER_COST

    # First a few rows, under the tightest bounds that any clusters could have.
    few, roundest = slice(None, None, 1 + n // _PROBED), [_Shape(0.0, space.rows.d**-0.5)] * k
    probed = _are_rivals(space.rows.array[few], codes[few], means, roundest)
    if costs_with(n * probed.mean(axis=0)).sum() > _MOST_FOR_PAIRS * whole:
        return None
    members = members_of_clusters(codes, k)
    shapes = run(lambda code: _shape(space, members[code], means, code), range(k))
    rivals = [*map(np.flatnonzero, _are_rivals(space.rows.array, codes, means, shapes).T)]
    costs = costs_with(np.array([*map(len, rivals)]))
    if costs.sum() > _MOST_FOR_PAIRS * whole:
        return None

    def measure(code: int) -> tuple[Array, Array]:
        return _sums_to(space, members[code], rivals[code], sizes[code])

    # A large cluster is shared among the threads. The others are a task each.
    order = np.argsort(-costs, kind="stable")
    large = np.count_nonzero(costs > costs.sum() / 8)
    found = [*map(measure, order[:large]), *run(measure, [*order[large:]], STAGE)]
    widths = Widths(np.zeros(n), np.where(codes < 0, 0, np.inf))
    for code, (own, others) in zip(order, found, strict=True):
        widths.own[members[code]] = own
        widths.other[rivals[code]] = np.minimum(widths.other[rivals[code]], others / sizes[code])
    return widths


def _sums_to(space: Space, members: Array, others: Array, size: float) -> tuple[Array, Array]:
    """The summed distances to a cluster, from its members and from some other rows."""
    rows, count = np.concatenate([members, others]), len(members)
    part = Space(space.rows.take(rows), space.metric, space.row_weights[rows])
    cluster = Labelling(np.where(np.arange(len(rows)) < count, 0, -1), np.array([size]))
    own = pair_widths(part, [cluster])[0].own[:count]
    if not len(others):
        return own, np.empty(0)
    return own, sums_to_clusters(part, cluster, np.arange(count, len(rows)))[0]


def _are_rivals(values: Array, codes: Array, means: Means, shapes: list[_Shape]) -> Array:
    """Rows by clusters."""
    variances = (means.moments.cluster_ss / means.moments.sizes)[:, None]
    scatters, widest = np.array(shapes).T[:, :, None]
    # Rows and means are rounded relative to one origin, which may be far beside a cluster's size.
    rounding = 1e-18 * (means.moments.relative_means**2).sum(axis=1).max()

    @np.errstate(all="ignore")
    def task(block: Array, codes: Array) -> Array:
        # The mean of a distance D is at least that to the mean, and at most √(E D²). By Hölder's
        # inequality it is also at least √(E D²) / √(1 + Var D² / (E D²)²).
        to_means = means.squared_to_each(block)
        upper, own = to_means + variances, (codes, np.arange(len(codes)))
        deviation = scatters * variances + 2 * np.sqrt(widest * variances) * np.sqrt(to_means)
        lower = np.fmax(to_means, upper / (1 + (deviation / upper) ** 2))
        upper[own] = lower[own] = np.inf
        return ((lower <= _MARGIN * upper.min(axis=0) + rounding) & (codes >= 0)).T

    return per_row(task, [values, codes], means.row_cost(values))


def _shape(space: Space, rows: Array, means: Means, code: int) -> _Shape:
    summary, d = means.moments, space.rows.d
    # Its scatter matrix would cost too much beside the pairs.
    if 16 * d > space.rows.n or not summary.cluster_ss[code]:
        return _Shape(np.inf, 1.0)
    z = space.rows.array[rows] - summary.anchors[code]
    z -= summary.shifts[code]
    shares = space.row_weights[rows] / summary.sizes[code]
    squares = np.einsum("ij,ij->i", z, z) * (summary.sizes[code] / summary.cluster_ss[code])
    z *= np.sqrt(space.row_weights[rows] / summary.cluster_ss[code])[:, None]
    return _Shape(np.sqrt(shares @ (squares - 1) ** 2), float(np.linalg.norm(z.T @ z)))
