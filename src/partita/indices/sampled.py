"""Silhouettes estimated from a sample, for data too long for all pairs.

Rows are drawn from every cluster, and each is measured against all rows. So the drawn widths are
exact, the estimate has no bias, and its only error is that of sampling a mean.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.silhouettes import row_widths
from partita.summaries.pairs import pair_widths
from partita.summaries.partition import Partition

SAMPLED = ("silhouette", "silhouette_w")

# Fewer rows than this say too little about a cluster's variance.
_LEAST_PER_CLUSTER = 5


class Estimate(NamedTuple):
    value: float
    #: With 95% confidence.
    interval: tuple[float, float]


def sampled_silhouettes(p: Partition, size: int, rng: np.random.Generator) -> dict[str, Estimate]:
    wanted = np.maximum(np.round(size * p.sizes / p.n), _LEAST_PER_CLUSTER).astype(int)
    if size >= p.rows:
        wanted = p.counts
    draws = [_draw(p, rows, count, rng) for rows, count in zip(p.members, wanted, strict=True)]
    widths = row_widths(p, pair_widths(p.space, [p.labelling], np.unique(np.concatenate(draws)))[0])
    means, variances = np.zeros((2, p.k))
    for code, rows in enumerate(draws):
        if len(rows) == p.counts[code]:
            means[code] = np.average(widths[rows], weights=p.weights[rows])
        else:
            unseen = 1 - len(rows) / p.counts[code] if p.space.weights is None else 1
            means[code] = widths[rows].mean()
            variances[code] = unseen * widths[rows].var(ddof=1) / len(rows)
    shares = dict(zip(SAMPLED, (p.sizes / p.n, np.full(p.k, 1 / p.k)), strict=True))
    freedom = np.maximum(wanted - 1, 1)
    return {
        name: _estimate(each @ means, each**2 * variances, freedom) for name, each in shares.items()
    }


def _draw(p: Partition, rows: Array, count: int, rng: np.random.Generator) -> Array:
    if count >= len(rows):
        return rows
    if p.space.weights is None:
        return rng.choice(rows, count, replace=False)
    return rng.choice(rows, count, p=p.weights[rows] / p.weights[rows].sum())


def _estimate(value: float, variances: Array, freedom: Array) -> Estimate:
    from scipy.special import stdtrit

    margin = 0.0
    if variances.any():
        # Satterthwaite's degrees of freedom for a sum of variances.
        pooled = 1 / ((variances / variances.sum()) ** 2 / freedom).sum()
        margin = stdtrit(pooled, 0.975) * np.sqrt(variances.sum())
    return Estimate(float(value), (float(max(value - margin, -1)), float(min(value + margin, 1))))
