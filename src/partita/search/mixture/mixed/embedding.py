"""A Euclidean space for mixed rows: standardised numbers beside centred indicators of levels."""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.mixed import MixedEmbedding
from partita.search.mixture.mixed.sample import Table
from partita.summaries.pca import pca

_MOST_AXES, _MOST_INDICATORS = 32, 512


def embedding_of(table: Table, weights: Array) -> MixedEmbedding:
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
    axes = _axes(rows)
    p = int(numbers.sum())
    return MixedEmbedding(
        sample.numbers.only(numbers),
        sample.levels.only(columns),
        number_weights[numbers, None] * axes[:p],
        lines @ axes[p:],
    )


def _axes(rows: Array) -> Array:
    if not rows.shape[1]:
        return np.zeros((0, 1))
    found = pca(rows, _MOST_AXES)
    return found.axes[:, : max(1, (found.variances > 1e-9 * found.variances[0]).sum())]
