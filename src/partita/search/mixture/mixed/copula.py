"""Whether ordered columns are one Gaussian population, each seen through a ruler of its own.

That is a Gaussian copula. It covers answers driven by one trait or several, skewed amounts and
ceilings, all of which a mixture would explain by slices.
"""

import math

import numpy as np
from numpy.random import Generator
from scipy.special import chdtrc, ndtr, ndtri

from partita.blocks.kernel import Array
from partita.search.mixture.mixed.columns import Feature
from partita.summaries.pca import pca

_SWEEPS = 12
_AXES = (1, 2, 4, 8)
_SIGNIFICANCE = 0.004


def departure(features: list[Feature], weights: Array, rng: Generator) -> float:
    """How far the rows are from such a population, per row in log-likelihood, or 0 if by chance.

    Clusters make the leading axes of the latent scores skewed (Mardia's measure) or flat-topped.
    """
    scores = latent_scores(features, weights, rng)
    n, shares = weights.sum(), weights / weights.sum()
    scores = pca(scores, min(_AXES[-1], len(scores) - 1)).scores(scores)
    scores -= shares @ scores
    covariance = (scores.T * shares) @ scores + 1e-6 * np.eye(scores.shape[1])
    scores = scores @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    squares = (scores[:, None] * scores[:, :, None]).reshape(len(scores), -1)
    skews = ((scores.T * shares) @ squares).reshape([scores.shape[1]] * 3)
    found = [0.0]
    for m in {min(m, len(skews)) for m in _AXES}:
        statistic, dof = n * (skews[:m, :m, :m] ** 2).sum() / 6, m * (m + 1) * (m + 2) / 6
        if chdtrc(dof, statistic) < _SIGNIFICANCE:
            found.append((statistic - dof) / (2 * n))
    for kurtosis in shares @ scores[:, :2] ** 4:
        # On this scale, kurtosis is nearly normal even in small samples.
        z = 3 * (3 / kurtosis - 1) * math.sqrt(n / 24)
        if ndtr(-z) < _SIGNIFICANCE:
            found.append(z * z / (2 * n))
    return max(found)


def latent_scores(features: list[Feature], weights: Array, rng: Generator) -> Array:
    """Gaussian scores with the columns' ranks. Ties and gaps are drawn given the other columns.

    This is the Gibbs sampler of Hoff's extended rank likelihood, with fixed thresholds.
    """
    n, d = len(weights), len(features)
    lows, highs = np.empty((2, d, n))
    for low, high, feature in zip(lows, highs, features, strict=True):
        masses = np.bincount(feature.places + 1, weights, len(feature.values) + 1)[1:]
        edges = np.r_[0, np.cumsum(masses)] / masses.sum()
        low[:] = np.r_[edges[:-1], 0][feature.places]
        high[:] = np.r_[edges[1:], 1][feature.places]
    scores = _quantiles(rng.uniform(lows, highs))
    loose = [np.flatnonzero(span > 0.01) for span in highs - lows]
    lows, highs = _quantiles(lows), _quantiles(highs)
    for _ in range(_SWEEPS * any(map(len, loose))):
        precision = np.linalg.inv(((scores * weights) @ scores.T + np.eye(d)) / (weights.sum() + 1))
        for at, rows in enumerate(loose):
            deviation = precision[at, at] ** -0.5
            means = (scores[at] - precision[at] @ scores * deviation**2)[rows]
            low, high = lows[at, rows], highs[at, rows]
            ends = ndtr((low - means) / deviation), ndtr((high - means) / deviation)
            shares = ends[0] + rng.random(len(rows)) * (ends[1] - ends[0])
            scores[at, rows] = np.clip(means + deviation * _quantiles(shares), low, high)
    return scores.T


def _quantiles(shares: Array) -> Array:
    return ndtri(np.clip(shares, 1e-9, 1 - 1e-9))
