"""Tells a short scale from its cells."""

import numpy as np

from partita.blocks.kernel import Array

MOST_POINTS = 11


def is_scale(values: Array, counts: Array) -> bool:
    """For a column's distinct values, ascending. A handful of measurements do not repeat."""
    return bool(
        2 < len(values) <= min(MOST_POINTS, counts.sum() / 2)
        and np.ptp(values) < 2 * MOST_POINTS * np.diff(values).min()
    )
