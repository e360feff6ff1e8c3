"""Indices built on the distances between rows.

Of the N_t pairs of rows, N_w lie within a cluster and N_b between clusters; their mean distances
are D_w and D_b.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.labels import cluster_sums
from partita.indices.registry import Pass, Undefined, index
from partita.summaries.centres import off_diagonal
from partita.summaries.partition import Partition

on_pairs = partial(index, needs=Pass.PAIRS, any_metric=True, counts_pairs=True)
on_ranks = partial(on_pairs, needs=Pass.SORTED)


@on_pairs("min_separation", direction="max", drifts=True)
def min_separation(p: Partition) -> float:
    """The least distance between rows of different clusters."""
    return p.pairs.nearest[p.codes >= 0].min()


@on_pairs("max_diameter", direction="min", drifts=True, one_cluster=True)
def max_diameter(p: Partition) -> float:
    """The greatest distance between rows of one cluster."""
    return p.pairs.farthest.max()


@on_pairs("xie_beni_linkage", direction="min", any_metric=False)
def xie_beni_linkage(p: Partition) -> float:
    """Mean squared distance to the own mean, over the squared min_separation."""
    return p.moments.within_ss / p.n / min_separation(p) ** 2


@on_pairs("average_within", direction="min", drifts=True, one_cluster=True)
def average_within(p: Partition) -> float:
    """Mean distance within a cluster, averaged over clusters by their sizes."""
    return _mean_diameters(p) @ p.sizes / p.sizes[~p.singletons].sum()


@on_pairs("average_between", direction="max", drifts=True)
def average_between(p: Partition) -> float:
    """Mean distance between rows of different clusters."""
    return p.weights @ (p.pairs.total - p.pairs.widths.own) / 2 / _pair_counts(p)[1]


@on_pairs("wb_ratio", direction="min", drifts=True)
def wb_ratio(p: Partition) -> float:
    """average_within over average_between."""
    return average_within(p) / average_between(p)


@on_pairs("mcclain_rao", direction="min")
def mcclain_rao(p: Partition) -> float:
    """Mean distance over pairs within clusters, over that between clusters."""
    return mean_within(p) / average_between(p)


@on_pairs("point_biserial", direction="max")
def point_biserial(p: Partition) -> float:
    """Correlation, over pairs of rows, of their distance with being in different clusters."""
    within, between = _pair_counts(p)
    flag_deviation = np.sqrt(within * between) / (within + between)
    return (average_between(p) - mean_within(p)) * flag_deviation / _deviation(p)


@on_pairs(
    "hubert_gamma",
    direction="max",
    drifts=True,
    needs=Pass.PAIRS | Pass.CLUSTER_PAIRS,
    any_metric=False,
)
def hubert_gamma(p: Partition) -> float:
    """Correlation, over pairs of rows, of their distance with that of their clusters' means."""
    pairs = np.outer(p.sizes, p.sizes) - np.diag(p.sizes)
    gaps = p.means.gap_matrix - np.average(p.means.gap_matrix, weights=pairs)
    covariance = (gaps * p.pairs.cluster_sums).sum() / pairs.sum()
    return covariance / np.sqrt(np.average(gaps**2, weights=pairs)) / _deviation(p)


@on_pairs("separation_index", direction="max")
def separation_index(p: Partition) -> float:
    """Mean distance to the nearest row of another cluster, over the tenth of rows nearest one."""
    order, wanted = p.pairs.nearest.argsort(), max(1, p.n // 10)
    taken = np.diff(np.minimum(p.weights[order].cumsum(), wanted), prepend=0)
    return taken @ p.pairs.nearest[order] / wanted


@on_ranks("c_index", direction="min")
def c_index(p: Partition) -> float:
    """Where the within distances' sum lies between the least (0) and greatest (1) possible."""
    return p.ranks.above_least / (p.ranks.above_least + p.ranks.below_greatest)


@on_ranks("gamma", direction="max")
def gamma(p: Partition) -> float:
    """How consistently within distances are smaller than between distances, from −1 to 1."""
    return (p.ranks.concordant - p.ranks.discordant) / (p.ranks.concordant + p.ranks.discordant)


@on_ranks("g_plus", direction="min")
def g_plus(p: Partition) -> float:
    """Share of all pairs of distances in which a within distance exceeds a between distance."""
    return p.ranks.discordant / _pairs_among(_pairs_among(p.n))


@on_ranks("tau", direction="max")
def tau(p: Partition) -> float:
    """Kendall's correlation of distance with being in different clusters."""
    within, between = _pair_counts(p)
    scale = np.sqrt(within * between * _pairs_among(within + between))
    return (p.ranks.concordant - p.ranks.discordant) / scale


def mean_within(p: Partition) -> float:
    """D_w."""
    return p.weights @ p.pairs.widths.own / 2 / _pair_counts(p)[0]


def _pairs_among(n: Any) -> Any:
    return n * (n - 1) / 2


def _pair_counts(p: Partition) -> tuple[float, float]:
    """N_w and N_b."""
    return _pairs_among(p.sizes).sum(), (p.sizes * (p.n - p.sizes)).sum() / 2


def _deviation(p: Partition) -> float:
    """The standard deviation of all distances."""
    mean, mean_square = np.array([p.pairs.total, p.pairs.squares]) @ p.weights / (p.n * (p.n - 1))
    if mean_square - mean**2 <= 1e-14 * mean_square:
        raise Undefined("all distances are equal")
    return np.sqrt(mean_square - mean**2)


def _mean_diameters(p: Partition) -> Array:
    sums = cluster_sums(p.codes, p.k, p.weights * p.pairs.widths.own)
    return sums / np.maximum(p.sizes * (p.sizes - 1), 1)


def _least_off_diagonal(table: Array) -> float:
    return table[~np.eye(len(table), dtype=bool)].min()


def _least_pooled_spread(p: Partition) -> float:
    sizes, sums = p.sizes, p.spreads * p.sizes

    def least(_: Array, codes: Array) -> Array:
        pooled = (sums[codes, None] + sums) / (sizes[codes, None] + sizes)
        return off_diagonal(pooled, codes, np.inf).min(axis=1)

    return p.means.over_gaps(least).min()


class _Measure(NamedTuple):
    """One half of a generalised Dunn index."""

    value: Callable[[Partition], float]
    needs: Pass
    meaning: str


_TABLES = Pass.PAIRS | Pass.CLUSTER_PAIRS
_SEPARATIONS = (
    _Measure(min_separation, Pass.PAIRS, "nearest rows"),
    _Measure(lambda p: _least_off_diagonal(p.pairs.cluster_greatest), _TABLES, "farthest rows"),
    _Measure(
        lambda p: _least_off_diagonal(p.pairs.cluster_sums / np.outer(p.sizes, p.sizes)),
        _TABLES,
        "mean distance",
    ),
    _Measure(lambda p: p.means.gaps.least, Pass.CENTRES, "means"),
    _Measure(_least_pooled_spread, Pass.CENTRES, "pooled spread"),
)
_DIAMETERS = (
    _Measure(max_diameter, Pass.PAIRS, "farthest rows"),
    _Measure(lambda p: _mean_diameters(p).max(), Pass.PAIRS, "mean distance"),
    _Measure(lambda p: 2 * p.spreads.max(), Pass.CENTRES, "twice the spread"),
)


def _register_dunn(name: str, apart: _Measure, across: _Measure) -> None:
    needs = apart.needs | across.needs
    index(
        *{"gdi11": ("dunn", name), "gdi32": ("dunn2", name)}.get(name, (name,)),
        direction="max",
        needs=needs,
        any_metric=Pass.CENTRES not in needs,
        counts_pairs=Pass.PAIRS in needs,
        meaning=f"Least separation (by {apart.meaning}) over greatest width (by {across.meaning}).",
    )(lambda p: apart.value(p) / across.value(p))


for _first, _apart in enumerate(_SEPARATIONS, 1):
    for _second, _across in enumerate(_DIAMETERS, 1):
        _register_dunn(f"gdi{_first}{_second}", _apart, _across)
