"""Indices built on the clusters' means.

e is a row's distance to its own mean, ē_j its average over cluster j, and c_jl the distance between
two means.
"""

from functools import partial

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.indices.registry import Pass, index
from partita.indices.silhouettes import mean_width
from partita.summaries.centres import Means, off_diagonal, rows_near_means, summed_to_own_mean
from partita.summaries.partition import Partition

on_centres = partial(index, needs=Pass.CENTRES)
on_moments = partial(index, needs=Pass.MOMENTS)


def _distances_to_grand_mean(p: Partition) -> float:
    return summed_to_own_mean(p.space, np.minimum(p.codes, 0), Means(p.moments.pooled()))[0]


def _distance_ratios(p: Partition) -> Array:
    own, other = p.to_means
    return cluster_sums(p.codes, p.k, p.weights * np.where(own == other, 1, own / other))


def _simplified_width(p: Partition) -> float:
    return mean_width(p, *p.to_means)


def _rows_near_means(p: Partition) -> Array:
    return rows_near_means(p.space, p.codes, p.means, np.sqrt(_variance_norms(p).sum()) / p.k)


@on_centres("davies_bouldin", direction="min")
def davies_bouldin(p: Partition) -> float:
    """Each cluster's spread plus its worst rival's, over the gap between their means; averaged."""
    return _mean_worst_overlap(p, p.spreads)


@on_moments("davies_bouldin_rms", direction="min")
def davies_bouldin_rms(p: Partition) -> float:
    """The Davies-Bouldin index with root-mean-square spreads."""
    return _mean_worst_overlap(p, np.sqrt(p.moments.cluster_ss / p.sizes))


@on_moments("ray_turi", "xie_beni", direction="min")
def ray_turi(p: Partition) -> float:
    """Mean squared distance to the own mean, over the least squared gap between two means."""
    return p.moments.within_ss / p.n / p.means.gaps.least**2


@on_centres("pbm", direction="max", terms=(_distances_to_grand_mean,))
def pbm(p: Partition) -> float:
    """Shrinkage of the distances to a mean, times the widest gap between means, over k; squared."""
    pooled = p.summed(_distances_to_grand_mean)
    return (pooled * p.means.gaps.greatest / (p.k * (p.spreads @ p.sizes))) ** 2


@on_centres("d_index", direction="min", drifts=True, one_cluster=True)
def d_index(p: Partition) -> float:
    """Mean distance from a row to its cluster's mean."""
    return p.spreads @ p.sizes / p.n


@on_centres("wemmert_gancarski", direction="max", terms=(_distance_ratios,))
def wemmert_gancarski(p: Partition) -> float:
    """One less the mean ratio of a row's distances to its own mean and to the nearest other."""
    return np.maximum(p.sizes - p.summed(_distance_ratios), 0).sum() / p.n


@on_centres("simplified_silhouette", direction="max", terms=(_simplified_width,))
def simplified_silhouette(p: Partition) -> float:
    """The silhouette with distances to means, in time linear in the rows."""
    return p.summed(_simplified_width)


@on_moments("sd_scat", direction="min", drifts=True, one_cluster=True)
def sd_scat(p: Partition) -> float:
    """Mean norm of a cluster's column variances, over that of the data's."""
    return _variance_norms(p).mean() / np.linalg.norm(p.moments.column_total_ss / p.n)


@on_moments("sd_dis", direction="min")
def sd_dis(p: Partition) -> float:
    """Grows as the means lie closer together, and less evenly."""
    least, greatest, sums = p.means.gaps
    return greatest / least * (1 / sums).sum() if least else np.inf


@index("s_dbw", direction="min", needs=Pass.CENTRES | Pass.CLUSTER_PAIRS, terms=(_rows_near_means,))
def s_dbw(p: Partition) -> float:
    """sd_scat, plus the density of rows midway between two means over that at the means."""
    at_means, midway = p.summed(_rows_near_means)
    at_means = at_means + at_means.diagonal()
    peaks = np.maximum(at_means, at_means.T)
    ratios = np.where(peaks > 0, (midway + midway.T) / peaks, 0)
    return sd_scat(p) + np.triu(ratios, 1).sum() / (p.k * (p.k - 1) / 2)


def _variance_norms(p: Partition) -> Array:
    return np.linalg.norm(p.moments.squares / p.sizes[:, None], axis=1)


def _mean_worst_overlap(p: Partition, spreads: Array) -> float:
    def worst(gaps: Array, codes: Array) -> Array:
        overlaps = np.where(gaps == 0, np.inf, (spreads[codes, None] + spreads) / gaps)
        return off_diagonal(overlaps, codes, 0).max(axis=1)

    return p.means.over_gaps(worst).mean()
