"""Keeps clusters at their least size when rows are assigned to the nearest model."""

import numpy as np

from partita.blocks.kernel import Array


def topped_up(labels: Array, costs: Array, least: int) -> Array:
    """Fills each short cluster with the rows that lose least by moving. `costs` is k × n.

    A row labelled -1 costs the least of its column, and can always be taken.
    """
    sizes = np.bincount(labels + 1, minlength=len(costs) + 1)
    if sizes[1:].min() >= least:
        return labels
    labels = labels.copy()
    spare = sizes - least
    spare[0] = len(labels)
    own = np.where(labels < 0, costs.min(axis=0), costs[labels, np.arange(len(labels))])
    for cluster in np.flatnonzero(spare[1:] < 0):
        for row in np.argsort(costs[cluster] - own, kind="stable"):
            if spare[labels[row] + 1] > 0:
                spare[labels[row] + 1] -= 1
                spare[cluster + 1] += 1
                labels[row] = cluster
                if spare[cluster + 1] == 0:
                    break
    return labels
