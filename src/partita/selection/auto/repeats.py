"""Copies of a measured row are one observation, not a tight cluster."""

import numpy as np

from partita.blocks.kernel import Array

# Among columns of fewer values than this, rows repeat by themselves.
_MANY_VALUES = 15
_COPIES = 1.2


def without_copies(rows: Array, weights: Array) -> tuple[Array, Array]:
    """The positions of the rows to keep, and their weights.

    Where many rows have copies that chance would not give them, as after a join, each is kept once
    with the weight of all.
    """
    everything = np.arange(len(rows)), weights
    spreads = np.maximum(np.ptp(rows, axis=0), 1e-300)
    mixing = np.random.default_rng(0).random(rows.shape[1]) / spreads
    mixed = (rows - rows[0]) * mixing
    _, firsts, groups, counts = np.unique(mixed.sum(axis=1), True, True, True)
    # A few values that many rows share, such as all zeros, are a finding rather than copies.
    if np.minimum(counts, 2).mean() < _COPIES:
        return everything
    measured = sum(len(np.unique(column)) >= _MANY_VALUES for column in rows[firsts].T)
    shuffled = np.random.default_rng(0).permuted(mixed, axis=0).sum(axis=1)
    if measured < 2 or len(np.unique(shuffled)) < _COPIES * len(firsts):
        return everything
    order = np.argsort(firsts)
    return firsts[order], np.bincount(groups, weights)[order]
