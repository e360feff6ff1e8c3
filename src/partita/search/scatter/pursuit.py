"""Projection pursuit, for optima that slice whitened rows across one axis.

k slices of a Gaussian leave about 2.7 / k² of its variance, and of a flat or clumped projection
far less. So unless clusters lie well apart along many axes, slices win under det W and tr W⁻¹.
"""

import numpy as np
from numpy.random import Generator

from partita.blocks.kernel import Array, kernel
from partita.blocks.pool import checkpoint
from partita.measures.geometric import unit_rows

_ICA_STEPS, _SAME_AXIS, _SIDES_TRIED = 12, 0.98, 512
_LEAST_BINS, _BINS_PER_SLICE, _REACH = 256, 16, 5.0


def ica_axes(values: Array, weights: Array, axes: Array) -> Array:
    """Turns each axis to where rows of unit covariance are least Gaussian, by FastICA's steps.

    The weights sum to 1. Even entries go by the fourth moment, and odd ones by log cosh.
    """
    weights = weights.astype(values.dtype)
    for _ in range(_ICA_STEPS):
        checkpoint()
        axes = unit_rows(axes).astype(values.dtype)
        pulls, slopes = axes @ values.T, np.full(len(axes), 3.0)
        pulls[::2] *= pulls[::2] ** 2
        np.tanh(pulls[1::2], out=pulls[1::2])
        slopes[1::2] = 1 - pulls[1::2] ** 2 @ weights
        pulls *= weights
        axes = pulls @ values - slopes[:, None] * axes
    return unit_rows(axes)


def parting_axes(means: Array, masses: Array, count: int, rng: Generator) -> Array:
    """The axes that best part some of these clusters from the others."""
    sides = rng.random((_SIDES_TRIED, len(masses))) < rng.random((_SIDES_TRIED, 1))
    sides[:, 0] = ~sides[:, 1:].all(axis=1)
    axes = sides @ (means * masses[:, None])
    # With T = I, this is the share of the scatter along the axis that lies between the sides.
    both = ((sides @ masses) * (~sides @ masses)).clip(masses.min() ** 2 + 1e-300)
    return distinct(unit_rows(axes[np.argsort(-(axes**2).sum(axis=1) / both)]), count)


def distinct(axes: Array, count: int) -> Array:
    """The first `count` of these unit vectors that differ from those before them."""
    kept: list[Array] = []
    while len(axes) and len(kept) < count:
        kept.append(axes[0])
        axes = axes[1:][np.abs(axes[1:] @ axes[0]) < _SAME_AXIS]
    return np.array(kept)


def best_slices(places: Array, weights: Array, k: int) -> Array:
    """One-dimensional k-means for places of unit variance, exact on a histogram of them."""
    count = max(_LEAST_BINS, _BINS_PER_SLICE * k)
    low, high = max(float(places.min()), -_REACH), min(float(places.max()), _REACH)
    bins = ((places - low) * (count / (high - low + 1e-9))).clip(0, count - 1).astype(np.intp)
    totals = np.array([np.bincount(bins, each, count) for each in (weights, weights * places)])
    used = np.flatnonzero(totals[0])
    running = np.zeros((2, len(used) + 1))
    running[:, 1:] = totals[:, used].cumsum(axis=1)
    starts = np.zeros((min(k, len(used)), len(used) + 2), np.intp)
    _best_starts(running[0], running[1], np.empty((2, len(used) + 1)), starts)
    slices, end = np.zeros(count, np.int32), len(used)
    for line in starts[:0:-1]:
        end = line[end]
        slices[used[end] :] += 1
    return slices.take(bins)


@kernel
def _best_starts(masses: Array, sums: Array, explained: Array, starts: Array) -> None:
    """`starts[j, end]` begins the last of the best j + 1 slices of the bins before `end`.

    It lies between its neighbours in that table, which is Knuth's speed-up.
    """
    count = len(masses) - 1
    for end in range(1, count + 1):
        explained[0, end] = sums[end] * sums[end] / masses[end]
    for j in range(1, len(starts)):
        starts[j, count + 1] = count
        for end in range(count, j, -1):
            last, best = min(starts[j, end + 1], end - 1), -np.inf
            for start in range(min(max(starts[j - 1, end], j), last), last + 1):
                total, mass = sums[end] - sums[start], masses[end] - masses[start]
                value = explained[(j - 1) % 2, start] + total * total / max(mass, 1e-12)
                if value > best:
                    best, starts[j, end] = value, start
            explained[j % 2, end] = best
