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
# No real answers fit a model exactly. This is the RMSEA that Browne and Cudeck call a close fit.
_CLOSE_FIT = 0.05


def departs(features: list[Feature], weights: Array, rng: Generator) -> bool:
    """Whether the rows are further from such a population than chance would put them.

    Clusters make the leading axes of the latent scores skewed or flat-topped.
    """
    scores = latent_scores(features, weights, rng)
    n, shares = weights.sum(), weights / weights.sum()
    scores = pca(scores, min(_AXES[-1], len(scores) - 1)).scores(scores)
    scores -= shares @ scores
    covariance = (scores.T * shares) @ scores + 1e-6 * np.eye(scores.shape[1])
    scores = scores @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    # On this scale, kurtosis is nearly normal even in small samples.
    flatness = 3 * (3 / (shares @ scores[:, :2] ** 4) - 1) * math.sqrt(n / 24)
    if ndtr(-flatness.max()) < _SIGNIFICANCE:
        return True
    is_survey = 2 * sum(feature.kind == "scale" for feature in features) > len(features)
    has_styles = is_survey and _has_heavy_tails(scores, weights)
    is_skewed = _is_skewed_beyond_styles if has_styles else _is_skewed
    return any(is_skewed(scores[:, :m], weights) for m in {min(m, scores.shape[1]) for m in _AXES})


def _has_heavy_tails(scores: Array, weights: Array) -> bool:
    """By Mardia's kurtosis."""
    n, m = weights.sum(), scores.shape[1]
    excess = weights @ (scores**2).sum(axis=1) ** 2 / (n * m * (m + 2)) - 1
    return bool(ndtr(-excess * math.sqrt(n * m * (m + 2) / 8)) < _SIGNIFICANCE)


def _is_skewed(scores: Array, weights: Array) -> bool:
    """By Mardia's skewness."""
    statistic = weights.sum() * (_third_moments(scores, weights) ** 2).sum() / 6
    return bool(chdtrc(math.comb(scores.shape[1] + 2, 3), statistic) < _SIGNIFICANCE)


def _is_skewed_beyond_styles(scores: Array, weights: Array) -> bool:
    """The same where some respondents keep to the middle of a scale and others use its ends.

    That stretches each row about the scales' middle, which is not the mean. It adds the trace of
    the third moments, and it raises their variance in step with the sixth moment of the radius.
    """
    n, m = weights.sum(), scores.shape[1]
    moments, dof = _third_moments(scores, weights), math.comb(m + 2, 3) - m
    traceless = (moments**2).sum() - 3 / (m + 2) * (moments.trace() ** 2).sum()
    tails = weights @ (scores**2).sum(axis=1) ** 3 / (n * m * (m + 2) * (m + 4))
    statistic = n * traceless / (6 * tails)
    is_close = statistic <= dof * (1 + n * _CLOSE_FIT**2)
    return bool(dof and not is_close and chdtrc(dof, statistic) < _SIGNIFICANCE)


def _third_moments(scores: Array, weights: Array) -> Array:
    squares = (scores[:, None] * scores[:, :, None]).reshape(len(scores), -1)
    return ((scores.T * weights) @ squares / weights.sum()).reshape([scores.shape[1]] * 3)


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
