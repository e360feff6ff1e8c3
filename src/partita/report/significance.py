"""Tests of each cluster against all other rows, for columns that took no part in the clustering.

Weighted rows count by Kish's effective sample size, so rescaling the weights changes nothing.
"""

import math

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums

#: The chance of marking any difference in a whole profile where there is none.
ALPHA = 0.05


def rank_test(cells: Array, labels: Array, k: int, weights: Array | None) -> Array:
    """Mann and Whitney's two-sided test, in its normal form with ties."""
    known = labels >= 0
    cells, labels = cells[known], labels[known]
    weights = np.ones(len(cells)) if weights is None else weights[known]
    places = np.unique(cells, return_inverse=True)[1]
    masses = np.bincount(places, weights) / weights.sum()
    ranks = (np.cumsum(masses) - masses / 2 - 0.5)[places]
    sizes, own, rest = _sizes(labels, k, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        gaps = cluster_sums(labels, k, weights * ranks) * (1 / sizes + 1 / (sizes.sum() - sizes))
        variance = np.average(ranks**2, weights=weights) * (1 + 1 / (own + rest - 1))
        return _two_sided(gaps / np.sqrt(variance * (1 / own + 1 / rest)))


def share_test(shares: Array, overall: float, labels: Array, weights: Array | None) -> Array:
    """The G-test of a two-by-two table, with Yates's correction."""
    sizes, own, rest = _sizes(labels, len(shares), weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        others = (overall * sizes.sum() - shares * sizes) / (sizes.sum() - sizes)
        return _two_sided(np.sqrt(g_statistic(shares * own, own, others * rest, rest)))


def g_statistic(hits: Array, rows: Array, other_hits: Array, other_rows: Array) -> Array:
    share = (hits + other_hits) / (rows + other_rows)
    excess = hits - share * rows
    excess = np.sign(excess) * np.maximum(np.abs(excess) - 0.5, 0)
    expected = np.array([n * part for n in (rows, other_rows) for part in (share, 1 - share)])
    observed = expected + np.array([excess, -excess, -excess, excess])
    ratios = np.where(observed > 0, observed, 1) / np.where(expected > 0, expected, 1)
    return np.maximum(2 * (observed * np.log(ratios)).sum(axis=0), 0)


def holm(p_values: Array) -> Array:
    """Adjusted for all the tests among them (Holm, 1979). NaN stands for no test."""
    flat = p_values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    adjusted = np.full(len(flat), np.nan)
    adjusted[order] = np.maximum.accumulate(flat[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)


def _sizes(labels: Array, k: int, weights: Array | None) -> tuple[Array, Array, Array]:
    """Each cluster's weight, its effective size, and that of all other rows."""
    sizes = cluster_sums(labels, k, weights).astype(np.float64)
    squares = sizes if weights is None else cluster_sums(labels, k, weights**2)
    with np.errstate(invalid="ignore", divide="ignore"):
        return sizes, sizes**2 / squares, (sizes.sum() - sizes) ** 2 / (squares.sum() - squares)


def _two_sided(z: Array) -> Array:
    return np.array([math.erfc(abs(each) / math.sqrt(2)) for each in z.tolist()])
