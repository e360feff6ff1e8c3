"""Labels for EM to start from."""

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array
from partita.search.mixture.fit import SMALL_SAMPLE, Fit, Sample
from partita.search.seeding import seeded
from partita.summaries.pca import pca


def sphered_seeds(sample: Sample, k: int, count: int, rng: Generator) -> list[Array]:
    """By k-means++ where all directions have equal variance, so that none hides the clusters."""
    _, variances, axes = pca(sample.rows)
    sphered = sample.rows @ axes / np.sqrt(variances + 1e-3)
    count = 2 * count if sample.n <= SMALL_SAMPLE else -(-count // 3)
    return [seeded(sphered, k, rng) for _ in range(count)]


def splits(sample: Sample, fit: Fit | None, count: int, rng: Generator) -> list[Array]:
    """With one more cluster than the fit: one of its bulkiest, cut across its longest axis."""
    if fit is None or len(fit.labels) != sample.n:
        return []
    mixture, starts = fit.mixture, []
    bulk = mixture.shares * np.exp(-2 * mixture.log_heights() / sample.d)
    for cluster in np.argsort(-bulk * rng.uniform(0.7, 1, fit.k))[:count]:
        members = np.flatnonzero(fit.labels == cluster)
        if len(members) < 4:
            continue
        rows = sample.rows[members]
        if fit.covariance_type.shared:
            rows = rows @ mixture.whiteners[cluster].T
        starts.append(fit.labels.copy())
        starts[-1][members[first_axis(rows) > 0]] = fit.k
    return starts


def first_axis(rows: Array) -> Array:
    """The rows' scores on their first principal axis."""
    return pca(rows, 1).scores(rows)[:, 0]
