"""Long rows are searched on their leading principal axes, and only finished in all columns."""

import numpy as np

from partita.blocks.kernel import frozen
from partita.blocks.runner import per_row
from partita.models.tiles import Lens
from partita.search.sampling import Sample
from partita.summaries.pca import pca

_LEAST_COLUMNS, _LEAST_K, _COLUMNS_PER_AXIS, _MOST_AXES = 256, 32, 4, 128
_ROWS_FOR_AXES, _LEAST_VARIANCE = 3000, 0.7


def reduced(sample: Sample, lens: Lens, k: int) -> Sample | None:
    """None where that would save little, or lose much of the variance."""
    n, d = sample.values.shape
    if d < _LEAST_COLUMNS or k < _LEAST_K:
        return None
    some = lens.seen(sample.values[:: 1 + n // _ROWS_FOR_AXES].astype(np.float64))
    found = pca(some, min(d // _COLUMNS_PER_AXIS, _MOST_AXES))
    if not found.variances.sum() > _LEAST_VARIANCE * some.var(axis=0).sum():
        return None
    scores = per_row(
        lambda block: found.scores(lens.seen(block.astype(np.float64))), [sample.values], 4 * d
    )
    return sample._replace(values=frozen(scores, np.float32))
