"""Weights added up by cell, for tables too large to hold whole."""

from typing import NamedTuple

import numpy as np

from partita.blocks.kernel import Array


class Tally(NamedTuple):
    """The cells that have weight, ascending, and the weight of each."""

    cells: Array
    totals: Array

    def merged(self, other: "Tally") -> "Tally":
        cells, weights = map(np.concatenate, zip(self, other, strict=True))
        return tally(cells, weights)


def tally(cells: Array, weights: Array | None) -> Tally:
    if cells.max(initial=0) <= 2 * len(cells) + 1024:
        totals = np.bincount(cells, weights)
        present = totals.nonzero()[0]
        return Tally(present, totals[present])
    if weights is None:
        return Tally(*np.unique(cells, return_counts=True))
    present, positions = np.unique(cells[weights > 0], return_inverse=True)
    return Tally(present, np.bincount(positions, weights[weights > 0]))
