"""A Euclidean space for mixed rows: standardised numbers beside centred indicators of levels."""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.mixed import MixedEmbedding
from partita.search.mixture.mixed.sample import Table

_MOST_AXES, _MOST_INDICATORS = 32, 512


def embedding_of(table: Table, weights: Array, most_axes: int = _MOST_AXES) -> MixedEmbedding:
    """The leading principal axes, with each of the table's columns stretched by its weight.

    An evenly split category has the variance of a number, and one that few rows differ in has less.
    """
    sample = table.scales_as_numbers
    number_weights, level_weights = weights[sample.numbers.columns], weights[sample.levels.columns]
    numbers, columns = number_weights > 0, level_weights > 0
    sizes = np.diff(sample.starts)
    stretches = (level_weights * np.sqrt(sizes / (sizes - 1)))[sample.owners]
    used = np.flatnonzero(stretches)
    used = np.sort(used[np.argsort(-sample.counts[used], kind="stable")[:_MOST_INDICATORS]])
    # Each level's line: its indicator, less the frequencies of its own column.
    same = sample.owners[:, None] == sample.owners[used]
    centred = (np.arange(len(stretches))[:, None] == used) - same * sample.frequencies[used]
    lines = np.vstack([np.zeros(len(used)), centred * stretches[used]])
    indicators = lines[sample.codes[:, sample.owners[used]], np.arange(len(used))]
    rows = np.hstack([(sample.cells * number_weights)[:, numbers], indicators])
    axes = pca(rows * np.sqrt(sample.weights)[:, None], most_axes)
    p = int(numbers.sum())
    return MixedEmbedding(
        sample.numbers.only(numbers),
        sample.levels.only(columns),
        number_weights[numbers, None] * axes[:p],
        lines @ axes[p:],
    )


def pca(rows: Array, most: int) -> Array:
    n, d = rows.shape
    if not d:
        return np.zeros((0, 1))
    variances, axes = np.linalg.eigh(rows.T @ rows if d <= n else rows @ rows.T)
    count = min(most, max(1, int((variances > 1e-9 * variances[-1]).sum())))
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    axes = axes if d <= n else rows.T @ axes / np.sqrt(variances)
    return axes * np.where(((rows @ axes) ** 3).sum(axis=0) < 0, -1, 1)
