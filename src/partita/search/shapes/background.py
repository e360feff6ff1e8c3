"""Tells the rows of a shape from clutter, by their distances to the nearest shape alone.

The distances are a mixture of two kinds: half-normal for rows on a shape, and a wide, heavy-tailed
(half-Student) kind for the rest. The widths and shares are fitted, so units do not matter.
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
    """The widths of the two kinds of distance, and the share of rows that lie on a shape."""

    noise: float
    clutter: float
    share: float

    def near(self, gaps: Array) -> Array:
        peak = self.share * np.sqrt(2 / np.pi) / self.noise
        return peak * np.exp(-0.5 * np.minimum(gaps / self.noise, 30) ** 2)

    def far(self, gaps: Array) -> Array:
        peak = (1 - self.share) * 4 / (np.pi * self.clutter)
        return peak / (1 + (gaps / self.clutter) ** 2) ** 2

    def limit(self) -> float:
        """The distance beyond which a row is more likely to be clutter."""
        gaps = self.noise * np.linspace(_LEAST_DEVIATIONS, 10, 151)
        return float(gaps[(self.near(gaps) > self.far(gaps))[:-1].sum()])

    def mean_nll(self, distances: Array, weights: Array, exact: int) -> float:
        """Minus the mean log-likelihood of each row's nearest shape and its distance from it.

        It ranks fits of any width. Naming the shape is what makes splitting a large one a loss.
        """
        nearest = distances.min(axis=0)
        odds = self._relative_sizes(distances, weights)[distances.argmin(axis=0)]
        rows = _informative(nearest, exact)
        density = odds * self.near(nearest) + self.far(nearest)
        return float(-np.average(np.log(density[rows]), weights=weights[rows]))

    def log_likelihood(self, distances: Array, weights: Array) -> float:
        """The log-likelihood of the rows themselves in even clutter, for fits of this width.

        Every shape adds to a row's density, so crossings explain the crowds that they cause.
        """
        density = self._relative_sizes(distances, weights) @ self.near(distances)
        return float(np.log(density + self.far(np.zeros(1))) @ weights)

    def _relative_sizes(self, distances: Array, weights: Array) -> Array:
        inside = weights * (distances.min(axis=0) <= self.limit())
        sizes = np.bincount(distances.argmin(axis=0), inside, len(distances)) + 1
        return sizes / sizes.mean()


def fit_band(nearest: Array, weights: Array, guess: float, exact: int, finest: float) -> Band:
    """Fits the mixture by EM, from a limit of `guess`. Noise is never less than `finest`."""
    rows = _informative(nearest, exact)
    gaps, counts = _binned(nearest[rows], weights[rows])
    band = _parted(max(guess / _LEAST_DEVIATIONS, finest), 2 * gaps @ counts / counts.sum(), 0.5)
    for _ in range(_STEPS):
        near = band.near(gaps)
        inside = counts * near / (near + band.far(gaps))
        outside = counts - inside
        # Half a row on each side keeps both kinds alive.
        n_inside, n_outside = inside.sum() + 0.5, outside.sum() + 0.5
        noise = np.sqrt((inside @ gaps**2 + 0.5 * band.noise**2) / n_inside)
        pull = 4 * outside @ (gaps**2 / (gaps**2 + band.clutter**2)) + 0.5
        clutter = band.clutter * np.sqrt(pull / n_outside)
        band = _parted(max(noise, finest), clutter, n_inside / (n_inside + n_outside))
    return band


def _parted(noise: float, clutter: float, share: float) -> Band:
    return Band(noise, max(clutter, _LEAST_CONTRAST * noise), share)


def _informative(nearest: Array, exact: int) -> Array:
    """All but the `exact` nearest rows, since shapes can pass through that many of any rows."""
    exact = min(exact, len(nearest) - 1)
    return np.argpartition(nearest, exact)[exact:]


def _binned(distances: Array, weights: Array) -> tuple[Array, Array]:
    """Mean distances and row counts in narrow bins, so that EM costs the same for any n."""
    weights = weights / weights.mean()
    if len(distances) <= _BINS:
        return distances, weights
    bins = (8 * np.log2(np.maximum(distances, 1e-30))).astype(np.intp)
    bins -= bins.min()
    counts, sums = np.bincount(bins, weights), np.bincount(bins, weights * distances)
    return sums[counts > 0] / counts[counts > 0], counts[counts > 0]
