"""Finds the 0/1 columns that were one category before it was one-hot coded.

They exclude each other, which a mixture would explain by a cluster for each.
"""

import numpy as np

from partita.blocks.kernel import Array
from partita.models.dummies import JoinDummies

# How often two marks would meet in a row if they were independent: for a column to join a group,
# and for a whole group, as a number and as a share of the rows.
_TO_JOIN, _IN_ALL, _SHARE_IN_ALL = 0.5, 8.0, 0.04


def dummies_in(values: Array) -> JoinDummies | None:
    lows, highs = np.fmin.reduce(values), np.fmax.reduce(values)
    two_valued = ((values == lows) | (values == highs) | np.isnan(values)).all(axis=0)
    columns = np.flatnonzero(two_valued & (lows < highs))
    cells = values[:, columns]
    marks, known = 1.0 * (cells == highs[columns]), 1.0 - np.isnan(cells)
    exclusive, counts = marks.T @ marks == 0, marks.T @ known
    expected = counts * counts.T / np.maximum(known.T @ known, 1)
    groups = np.full(len(columns), -1)
    for first in np.argsort(-counts.diagonal(), kind="stable"):
        members, able = [first], exclusive[first] & (groups < 0) & (groups[first] < 0)
        while able.any():
            overlaps = able * expected[members].sum(axis=0)
            if overlaps.max() < _TO_JOIN:
                break
            members.append(overlaps.argmax())
            able &= exclusive[members[-1]]
        in_all = np.triu(expected[np.ix_(members, members)], 1).sum()
        if in_all >= max(_IN_ALL, _SHARE_IN_ALL * len(values)):
            groups[members] = columns[first]
    joined = columns[groups >= 0]
    if not len(joined):
        return None
    return JoinDummies(joined, groups[groups >= 0], (lows[joined] + highs[joined]) / 2)
