"""Tells the rows of a shape from clutter, by their distances to the nearest shape alone.

The distances are a mixture of two kinds: half-normal for rows on a shape, and a wide, heavy-tailed
(half-Student) kind for the rest. Both widths and the shares are fitted, so nothing depends on units.
"""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array

# Clutter is at least this many times wider than the noise, or it could pose as the noise's tail.
_LEAST_CONTRAST = 5.0
# The usual cut-off of robust regression. It keeps 99% of a shape's rows in any clutter.
_LEAST_DEVIATIONS = 2.5
_BINS = 128
_STEPS = 40


class Band(NamedTuple):
    """Rows within `limit` of a shape belong to it. A lower `surprise` is a better fit."""

    limit: float
    surprise: float


def fit_band(distances: Array, weights: Array, guess: float, exact: int, finest: float) -> Band:
    """Fits the mixture by EM, starting from a limit of `guess`.

    The `exact` nearest rows are no evidence, since shapes can pass through that many of any rows.
    Noise is never taken to be less than `finest`.
    """
    gaps, counts = _binned(distances, weights, exact)
    n = counts.sum()
    noise, clutter, share = max(guess / 2.5, finest), 2 * float(gaps @ counts / n), 0.5
    for _ in range(_STEPS):
        clutter = max(clutter, _LEAST_CONTRAST * noise)
        near_peak = share * np.sqrt(2 / np.pi) / noise
        far_peak = (1 - share) * 4 / (np.pi * clutter)
        near = near_peak * np.exp(-0.5 * (gaps / noise) ** 2)
        density = near + far_peak / (1 + (gaps / clutter) ** 2) ** 2
        inside = counts * near / density
        outside = counts - inside
        # Half a row on each side keeps both kinds alive.
        share = (inside.sum() + 0.5) / (n + 1)
        noise = max(np.sqrt((inside @ gaps**2 + 0.5 * noise**2) / (inside.sum() + 0.5)), finest)
        pull = 4 * outside @ (gaps**2 / (gaps**2 + clutter**2))
        clutter *= np.sqrt((pull + 0.5) / (outside.sum() + 0.5))
    deviations = _LEAST_DEVIATIONS
    for _ in range(4):
        odds = near_peak / far_peak * (1 + (deviations * noise / clutter) ** 2) ** 2
        deviations = np.sqrt(max(2 * np.log(odds), _LEAST_DEVIATIONS**2))
    return Band(float(deviations * noise), float(-counts @ np.log(density) / n))


def _binned(distances: Array, weights: Array, exact: int) -> tuple[Array, Array]:
    """Mean distances and row counts in narrow bins, so that EM costs the same for any n."""
    if exact < len(distances):
        evidence = np.argpartition(distances, exact)[exact:]
        distances, weights = distances[evidence], weights[evidence]
    weights = weights / weights.mean()
    if len(distances) <= _BINS:
        return distances, weights
    bins = (8 * np.log2(np.maximum(distances, 1e-30))).astype(np.intp)
    bins -= bins.min()
    counts, sums = np.bincount(bins, weights), np.bincount(bins, weights * distances)
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0]
