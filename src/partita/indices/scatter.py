"""Criteria built on the scatter sums W, B and T = W + B.

λ stands for the eigenvalues of W⁻¹B on the span of the centred data, whose rank is r.
"""

from functools import partial

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.registry import Pass, Undefined, index
from partita.summaries.contingency import entropy
from partita.summaries.partition import Partition
from partita.summaries.scatter import SINGULAR

on_traces = partial(index, needs=Pass.MOMENTS, one_cluster=True)
on_matrices = partial(index, needs=Pass.SCATTER, one_cluster=True)


@on_traces("j_w", "trace_w", direction="min", drifts=True, degenerate=True)
def j_w(p: Partition) -> float:
    """Sum of squared distances from rows to their cluster's mean, which k-means minimises."""
    return p.moments.within_ss


@on_traces("j_b", direction="max", drifts=True, degenerate=True)
def j_b(p: Partition) -> float:
    """Sum of squared distances from the cluster means to the grand mean, whatever their sizes."""
    return (p.moments.centred_means**2).sum()


@on_traces("j_b2", direction="max", degenerate=True)
def j_b2(p: Partition) -> float:
    """Squared distance between the means of two clusters."""
    if p.k != 2:
        raise Undefined("needs exactly 2 clusters")
    return (np.subtract(*p.moments.relative_means) ** 2).sum()


@on_matrices("j1", "trace_wib", "friedman", direction="max", drifts=True)
def j1(p: Partition) -> float:
    """Between over within scatter, summed over the discriminant axes: tr(W⁻¹B)."""
    return p.scatter.eigenvalues.sum()


@on_matrices("j2", direction="max", drifts=True)
def j2(p: Partition) -> float:
    """Total over within scatter, summed over the discriminant axes: tr(W⁻¹T)."""
    return (1 + p.scatter.eigenvalues).sum()


@on_matrices("j3", "det_ratio", "rubin", direction="max", drifts=True)
def j3(p: Partition) -> float:
    """How many times the total scatter's volume exceeds the within scatter's: det(W⁻¹T)."""
    return np.exp(_log_j3(p))


@on_matrices("j4", direction="min", drifts=True)
def j4(p: Partition) -> float:
    """Wilks' lambda, the share of the scatter's volume left within clusters: det W / det T."""
    return np.exp(-_log_j3(p))


@on_matrices("j5", direction="min", drifts=True)
def j5(p: Partition) -> float:
    """Within scatter of the whitened data: tr(T⁻¹W)."""
    return (1 / (1 + p.scatter.eigenvalues)).sum()


@on_matrices("j6", direction="min", drifts=True)
def j6(p: Partition) -> float:
    """Volume of the within scatter of the whitened data: det(T⁻¹W), equal to j4."""
    return j4(p)


@on_matrices("log_det_ratio", "scott", direction="max", drifts=True)
def log_det_ratio(p: Partition) -> float:
    """Likelihood ratio of Gaussian clusters with one covariance against no clusters: N·log j3."""
    return p.n * _log_j3(p)


@on_matrices("ksq_detw", "marriot", direction="min", drifts=True)
def ksq_detw(p: Partition) -> float:
    """Volume of the within scatter, with a penalty for more clusters: k²·det W."""
    return p.k**2 * np.exp(p.scatter.span.log_det - _log_j3(p))


@on_matrices("scott_symons", direction="min", grams="each")
def scott_symons(p: Partition) -> float:
    """Misfit of Gaussian clusters, each with its own covariance: Σ n_j·log det(W_j/n_j)."""
    span = p.scatter.span
    if p.counts.min() <= span.rank:
        raise Undefined(f"a cluster has too few rows to span {span.rank} dimensions")
    shares = np.linalg.eigvalsh(p.scatter.whitened_per_cluster)
    if shares.min() <= SINGULAR:
        raise Undefined("a cluster's scatter matrix is singular")
    log_dets = np.log(shares).sum(axis=1) + span.log_det - span.rank * np.log(p.sizes)
    return float(p.sizes @ log_dets)


@on_traces("banfeld_raftery", direction="min")
def banfeld_raftery(p: Partition) -> float:
    """Misfit of round Gaussian clusters, each with its own variance: Σ n_j·log(tr W_j/n_j)."""
    if not p.moments.cluster_ss.all():
        raise Undefined("a cluster has no spread")
    return (p.sizes * np.log(p.moments.cluster_ss / p.sizes)).sum()


@index("calinski_harabasz", direction="max", needs=Pass.MOMENTS)
def calinski_harabasz(p: Partition) -> float:
    """Variance between clusters over variance within them: (tr B/(k−1)) / (tr W/(N−k))."""
    return p.moments.between_ss / (p.k - 1) / trace_cov_w(p)


@index("log_ss_ratio", direction="max", drifts=True, needs=Pass.MOMENTS)
def log_ss_ratio(p: Partition) -> float:
    """Logarithm of the between over the within sum of squares."""
    return np.log(p.moments.between_ss / p.moments.within_ss)


@on_traces("ball", direction="min", drifts=True)
def ball(p: Partition) -> float:
    """Within sum of squares per cluster."""
    return p.moments.within_ss / p.k


@on_traces("ball_hall", direction="min", drifts=True)
def ball_hall(p: Partition) -> float:
    """Mean of the clusters' variances."""
    return (p.moments.cluster_ss / p.sizes).mean()


@on_traces("trace_cov_w", direction="min", drifts=True)
def trace_cov_w(p: Partition) -> float:
    """Pooled variance within clusters: tr W/(N−k)."""
    return p.moments.within_ss / degrees_of_freedom(p)


@on_traces("ratkowsky_lance", direction="max")
def ratkowsky_lance(p: Partition) -> float:
    """Root of the mean share of a column's variance that the clusters explain, over √k."""
    return np.sqrt(_explained_shares(p).mean() / p.k)


@on_traces("ratkowsky", direction="max")
def ratkowsky(p: Partition) -> float:
    """Mean root of the share of a column's variance that the clusters explain, over √k."""
    return np.sqrt(_explained_shares(p) / p.k).mean()


@index("ccc", direction="max", needs=Pass.SCATTER)
def ccc(p: Partition) -> float:
    """Cubic clustering criterion: variance explained, against what a uniform box would give."""
    n, k, freedom = p.n, p.k, degrees_of_freedom(p)
    sides = np.sqrt(np.maximum(p.scatter.total_eigenvalues, 0) / (n - 1))
    dimensions = np.arange(1, min(k - 1, len(sides)) + 1)
    cube_sides = np.exp((np.cumsum(np.log(sides))[dimensions - 1] - np.log(k)) / dimensions)
    cut = dimensions[sides[dimensions - 1] >= cube_sides].max()
    cubes = sides / cube_sides[cut - 1]
    unexplained = (1 / (n + cubes[:cut])).sum() + (cubes[cut:] ** 2 / (n + cubes[cut:])).sum()
    expected = unexplained / (cubes**2).sum() * freedom**2 / n * (1 + 4 / n)
    if expected >= 1.001:
        raise Undefined("too few rows for its approximation")
    observed = p.moments.within_ss / p.moments.total_ss
    return np.log(expected / observed) * np.sqrt(n * cut / 2) / (1.001 - expected) ** 1.2


@index("size_entropy", direction="none", needs=Pass.TABLE, one_cluster=True, any_metric=True)
def size_entropy(p: Partition) -> float:
    """Entropy of the cluster sizes: log k when they are equal."""
    return entropy(p.sizes, p.n)


def degrees_of_freedom(p: Partition) -> float:
    if p.n <= p.k:
        raise Undefined("the weights must add up to more than the number of clusters")
    return p.n - p.k


def _log_j3(p: Partition) -> float:
    return np.log1p(p.scatter.eigenvalues).sum()


def _explained_shares(p: Partition) -> Array:
    varying = p.moments.column_total_ss > 0
    return p.moments.column_between_ss[varying] / p.moments.column_total_ss[varying]
