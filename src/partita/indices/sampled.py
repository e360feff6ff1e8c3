"""Silhouettes estimated from a sample, for data too long for all pairs.

Rows are drawn from every cluster, and each is measured against all rows. So the drawn widths are
exact, the estimate has no bias, and its only error is that of sampling a mean.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array
from partita.indices.silhouettes import row_widths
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
    part, sums, members, by_weight = p.drawn(wanted, rng)
    all_widths, (means, variances) = row_widths(part, sums), np.zeros((2, p.k))
    for code, rows in enumerate(members):
        widths = all_widths[rows]
        weights = np.ones(len(rows)) if by_weight[code] else part.weights[rows]
        # The share of the variance that is left to chance.
        unseen = 1 if by_weight[code] else 1 - len(rows) / p.counts[code]
        means[code] = np.average(widths, weights=weights)
        if unseen:
            errors = (widths - means[code]) * weights / weights.mean()
            variances[code] = unseen * errors.var(ddof=1) / len(widths)
    shares = dict(zip(SAMPLED, (p.sizes / p.n, np.full(p.k, 1 / p.k)), strict=True))
    freedom = np.maximum(wanted - 1, 1)
    return {
        name: _estimate(each @ means, each**2 * variances, freedom) for name, each in shares.items()
    }


def _estimate(value: float, variances: Array, freedom: Array) -> Estimate:
    from scipy.special import stdtrit

    margin = 0.0
    if variances.any():
        # Satterthwaite's degrees of freedom for a sum of variances.
        pooled = 1 / ((variances / variances.sum()) ** 2 / freedom).sum()
        margin = stdtrit(pooled, 0.975) * np.sqrt(variances.sum())
    return Estimate(float(value), (float(max(value - margin, -1)), float(min(value + margin, 1))))
