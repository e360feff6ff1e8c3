"""The criteria from their definitions, and searches by brute force."""

import itertools

import numpy as np

MAXIMISED = ("j_b", "j_b2", "j1", "j2", "j3")


def criterion(name, X, labels, weights=None):
    X = np.asarray(X, float).reshape(len(labels), -1)
    weights = np.ones(len(X)) if weights is None else np.asarray(weights, float)
    groups = [(X[labels == j], weights[labels == j]) for j in np.unique(labels)]
    if name == "cosine":
        sums = [w @ (rows / np.linalg.norm(rows, axis=1)[:, None]) for rows, w in groups]
        return weights.sum() - np.linalg.norm(sums, axis=1).sum()
    means = np.array([w @ rows / w.sum() for rows, w in groups])
    scatters = [scatter_sum(rows, w) for rows, w in groups]
    W, T = sum(scatters), scatter_sum(X, weights)
    sizes = [w.sum() for _, w in groups]
    return {
        "j_w": lambda: np.trace(W),
        "j_b": lambda: ((means - weights @ X / weights.sum()) ** 2).sum(),
        "j_b2": lambda: ((means[0] - means[1]) ** 2).sum(),
        "j1": lambda: np.trace(np.linalg.solve(W, T - W)),
        "j2": lambda: np.trace(np.linalg.solve(W, T)),
        "j3": lambda: np.linalg.det(T) / np.linalg.det(W),
        "j4": lambda: np.linalg.det(W) / np.linalg.det(T),
        "j5": lambda: np.trace(np.linalg.solve(T, W)),
        "j6": lambda: np.linalg.det(np.linalg.solve(T, W)),
        "scott_symons": lambda: sum(
            n * np.linalg.slogdet(S / n)[1] for n, S in zip(sizes, scatters, strict=True)
        ),
    }[name]()


def scatter_sum(rows, weights):
    rest = rows - weights @ rows / weights.sum()
    return (rest.T * weights) @ rest


def best_of(name, X, partitions, weights=None):
    values = [criterion(name, X, labels, weights) for labels in partitions]
    return max(values) if name in MAXIMISED else min(values)


def all_partitions(n, k, min_size=1):
    for rest in itertools.product(range(k), repeat=n - 1):
        labels = np.array([0, *rest])
        if np.bincount(labels, minlength=k).min() >= min_size:
            yield labels


def single_moves(labels, min_size=1):
    """The partition itself, and all that differ from it in one row."""
    yield labels
    sizes = np.bincount(labels)
    for row, j in itertools.product(range(len(labels)), range(len(sizes))):
        if j != labels[row] and sizes[labels[row]] > min_size:
            yield np.where(np.arange(len(labels)) == row, j, labels)


def squared_distances(X, centres):
    return np.nansum((np.asarray(X, float)[:, None] - centres) ** 2, axis=2)


def mahalanobis(row, mean, covariance):
    """On the columns that the row has."""
    has = ~np.isnan(row)
    gap = (row - mean)[has]
    return np.sqrt(gap @ np.linalg.solve(covariance[np.ix_(has, has)], gap))


def gaussians(n, d, k, spread, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % k
    return spread * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d)), labels
