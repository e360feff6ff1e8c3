"""Nearest neighbours and spanning trees from a full matrix of distances."""

import numpy as np


def knn(D, count, skip_self):
    D = D + np.diag(np.full(len(D), np.inf)) if skip_self else D
    indices = np.argsort(D, axis=1, kind="stable")[:, :count]
    return indices, np.take_along_axis(D, indices, 1)


def kruskal(D, cores):
    """Edges by (reach, length, lower row, higher row), with their reaches and lengths."""
    i, j = np.triu_indices(len(D), 1)
    lengths = D[i, j]
    reaches = np.maximum(lengths, np.maximum(cores[i], cores[j]))
    component, taken = np.arange(len(D)), []
    for at in np.lexsort((j, i, lengths, reaches)):
        if component[i[at]] != component[j[at]]:
            component[component == component[i[at]]] = component[j[at]]
            taken.append(at)
            if len(taken) == len(D) - 1:
                break
    return np.column_stack([i, j])[taken], reaches[taken], lengths[taken]
