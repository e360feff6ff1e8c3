"""Silhouettes estimated from a sample, for data too long for all pairs.

Rows are drawn from every cluster, and each is measured against all rows. So the drawn widths are
exact, the estimate has no bias, and its only error is that of sampling a mean.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.data.positions import subsample
from partita.indices.silhouettes import row_widths
from partita.summaries.pairs import pair_widths
from partita.summaries.partition import Partition
from partita.summaries.streamed import StreamedPartition

SAMPLED = ("silhouette", "silhouette_w")

# Fewer rows than this say too little about a cluster's variance.
_LEAST_PER_CLUSTER = 5


class Estimate(NamedTuple):
    value: float
    #: With 95% confidence.
    interval: tuple[float, float]


class _Draw(NamedTuple):
    """Of one cluster. `unseen` is the share of the variance that is left to chance."""

    widths: Array
    weights: Array
    unseen: float


def sampled_silhouettes(p: Partition, size: int, rng: np.random.Generator) -> dict[str, Estimate]:
    wanted = np.maximum(np.round(size * p.sizes / p.n), _LEAST_PER_CLUSTER).astype(int)
    if size >= p.rows:
        wanted = p.counts
    draws = (
        _from_chunks(p, wanted, rng) if isinstance(p, StreamedPartition) else _drawn(p, wanted, rng)
    )
    means, variances = np.zeros((2, p.k))
    for code, (widths, weights, unseen) in enumerate(draws):
        means[code] = np.average(widths, weights=weights)
        if unseen:
            errors = (widths - means[code]) * weights / weights.mean()
            variances[code] = unseen * errors.var(ddof=1) / len(widths)
    shares = dict(zip(SAMPLED, (p.sizes / p.n, np.full(p.k, 1 / p.k)), strict=True))
    freedom = np.maximum(wanted - 1, 1)
    return {
        name: _estimate(each @ means, each**2 * variances, freedom) for name, each in shares.items()
    }


def _drawn(p: Partition, wanted: Array, rng: np.random.Generator) -> list[_Draw]:
    draws = [_draw(p, rows, count, rng) for rows, count in zip(p.members, wanted, strict=True)]
    widths = row_widths(p, pair_widths(p.space, [p.labelling], np.unique(np.concatenate(draws)))[0])

    def of_cluster(rows: Array, count: int) -> _Draw:
        if len(rows) == count:
            return _Draw(widths[rows], p.weights[rows], 0)
        unseen = 1 - len(rows) / count if p.space.weights is None else 1
        return _Draw(widths[rows], np.ones(len(rows)), unseen)

    return list(map(of_cluster, draws, p.counts))


def _from_chunks(p: StreamedPartition, wanted: Array, rng: np.random.Generator) -> list[_Draw]:
    part = p.some_rows(wanted, int(rng.integers(2**63)))
    widths, clusters = row_widths(part), (part.codes == code for code in range(p.k))
    return [
        _Draw(widths[own], part.weights[own], 1 - own.sum() / count)
        for own, count in zip(clusters, p.counts, strict=True)
    ]


def _draw(p: Partition, rows: Array, count: int, rng: np.random.Generator) -> Array:
    if count >= len(rows):
        return rows
    if p.space.weights is None:
        return rows[subsample(len(rows), count, rng)]
    return rng.choice(rows, count, p=p.weights[rows] / p.weights[rows].sum())


def _estimate(value: float, variances: Array, freedom: Array) -> Estimate:
    from scipy.special import stdtrit

    margin = 0.0
    if variances.any():
        # Satterthwaite's degrees of freedom for a sum of variances.
        pooled = 1 / ((variances / variances.sum()) ** 2 / freedom).sum()
        margin = stdtrit(pooled, 0.975) * np.sqrt(variances.sum())
    return Estimate(float(value), (float(max(value - margin, -1)), float(min(value + margin, 1))))
