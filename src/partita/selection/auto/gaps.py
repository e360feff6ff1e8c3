"""Whether clusters stand apart: by their fitted shapes, and by counting the rows between them."""

from itertools import combinations

import numpy as np

from partita.blocks.kernel import Array
from partita.models.mixture import Mixture

#: Standard deviations between two clusters at which about 1% of their rows are in doubt.
CLEARLY_APART = 4.5
_WINDOW_DEVIATIONS = 1.5
_STANDARD_ERRORS = 2.5


def separations(mixture: Mixture) -> Array:
    """From each cluster to its nearest, in deviations along the axis that best parts the two."""
    covariances, k = mixture.covariances(), len(mixture.means)
    first, second = np.triu_indices(k, 1)
    shifts = mixture.means[first] - mixture.means[second]
    axes = np.linalg.solve(covariances[first] + covariances[second], shifts[..., None])[..., 0]
    widths = sum(
        np.sqrt(np.einsum("pa,pab,pb->p", axes, covariances[side], axes))
        for side in (first, second)
    )
    apart = np.full((k, k), np.inf)
    gaps = 2 * np.einsum("pa,pa->p", axes, shifts) / np.maximum(widths, 1e-300)
    apart[first, second] = apart[second, first] = gaps
    return apart.min(axis=1)


def valleys(rows: Array, labels: Array, mixture: Mixture, columns: Array) -> Array:
    """For every two clusters, an upper bound on the density between them over that in the thinner.

    Only `columns` are used. Near 0 is an empty gap; 1 or more is no sign of a valley.
    """
    k = len(mixture.means)
    depths = np.full((k, k), np.inf)
    if not columns.any():
        return depths
    covariances = mixture.covariances()[:, columns][:, :, columns]
    means = mixture.means[:, columns]
    members = [rows[labels == cluster][:, columns] for cluster in range(k)]
    for a, b in combinations(range(k), 2):
        axis = np.linalg.solve(covariances[a] + covariances[b], means[b] - means[a])
        places = np.sort(np.concatenate([members[a], members[b]]) @ axis)
        spreads = np.sqrt(covariances[[a, b]] @ axis @ axis)
        if len(places) and spreads.min() > 0:
            depth = _valley(places, means[[a, b]] @ axis, _WINDOW_DEVIATIONS * spreads)
            # An axis fitted to few rows in many columns makes a gap of its own.
            fitted = len(axis) * (1 / max(len(members[a]), 1) + 1 / max(len(members[b]), 1))
            depths[a, b] = depths[b, a] = depth + 0.05 * fitted
    return depths


def _valley(places: Array, peaks: Array, peak_widths: Array) -> float:
    def counts(centres: Array, widths: Array) -> Array:
        edges = centres - widths / 2, centres + widths / 2
        return np.searchsorted(places, edges[1]) - np.searchsorted(places, edges[0])

    # The root of a count has a standard error of one half, whatever the count.
    margin = _STANDARD_ERRORS / 2
    least_peak = (
        np.maximum(np.sqrt(counts(peaks, peak_widths)) - margin / 2, 0) ** 2 / peak_widths
    ).min()
    gap = peaks[1] - peaks[0]
    widths = gap * np.array([0.15, 0.3, 0.5, 0.7])[:, None]
    centres = peaks[0] + gap * np.linspace(0.2, 0.8, 7)
    most_between = ((np.sqrt(counts(centres, widths)) + margin) ** 2 / widths).min()
    return float(most_between / least_peak) if least_peak else np.inf
