"""Tables that are a few rows, each repeated many times."""

import math

import numpy as np

from partita.blocks.kernel import Array

_MOST_ATOMS, _LEAST_COPIES = 14, 5
# Values that fill this much of a grid are a scale or a count, and rows that do are independent.
_FILLED = 0.7


def atoms_in(cells: Array) -> int:
    """How many distinct rows there are, if each is a cluster. Otherwise 0."""
    for some in (cells[: 4 * _MOST_ATOMS], cells):
        distinct, copies = np.unique(some, axis=0, return_counts=True)
        if len(distinct) > _MOST_ATOMS:
            return 0
    if copies.min() < _LEAST_COPIES:
        return 0
    levels = [np.unique(column) for column in distinct.T]
    if len(levels) == 1:
        places = np.ptp(levels[0]) / np.diff(levels[0]).min() + 1
    else:
        places = math.prod(map(len, levels[:_MOST_ATOMS]))
    return len(distinct) if len(distinct) == 2 or len(distinct) < _FILLED * places else 0
