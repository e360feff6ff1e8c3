"""Nearest neighbours and spanning trees, beside Lumbermark and scikit-learn."""

from functools import partial
from itertools import product

import numpy as np
from sklearn.neighbors import NearestNeighbors

import partita as pt
from benchmarks.harness import blobs, header, peer, row, timed
from partita.summaries.proximity.knn import knn, knn_among
from partita.summaries.proximity.mst import reachability_mst

# Lumbermark's default: core distances are those to the fifth neighbour.
COUNT = 5


def rings(n, d):
    """Three thick rings, with one row in twenty strewn over the box around them."""
    rng = np.random.default_rng(0)
    X, angles, radii = rng.normal(0, 0.08, (n, d)), rng.uniform(0, 7, n), rng.integers(1, 4, n)
    X[:, :2] += (radii * np.stack([np.cos(angles), np.sin(angles)])).T
    strewn = rng.random(n) < 0.05
    X[strewn] = rng.uniform(-4, 4, (strewn.sum(), d))
    return X


KINDS = {
    "blobs": lambda n, d: blobs(n, d, 10, spread=6)[0],
    "rings in noise": rings,
    "uniform": lambda n, d: np.random.default_rng(0).random((n, d)),
}


def in_turns(*calls, turns=3):
    """The shortest time of each. Taking turns spreads the machine's slow spells over all."""
    return np.min([[timed(call, 0)[0] for call in calls] for _ in range(turns)], axis=0)


def lumbermarks_fit(X):
    # A new estimator each time, since one that is fitted again may keep its tree.
    return lambda: peer("lumbermark").Lumbermark(n_clusters=5, M=COUNT).fit(X)


def reachability(data):
    header("rows", "kind", "Lumbermark's fit, s", "neighbours and tree, s", "share")
    for (n, d), kind in product([(300_000, 2), (80_000, 7)], KINDS):
        X = KINDS[kind](n, d)
        theirs, ours = in_turns(lumbermarks_fit(X), partial(reachability_mst, X, COUNT))
        row(f"{n:,} × {d}", kind, theirs, ours, round(ours / theirs, 2))


def single_linkage(data):
    header("200,000 × 2", "Lumbermark's fit, s", "`linkage`, s", "ratio")
    for kind, make in KINDS.items():
        X = make(200_000, 2)
        theirs, ours = in_turns(lumbermarks_fit(X), partial(pt.linkage, X, "nearest"))
        row(kind, theirs, ours, round(theirs / ours, 1))


def growth(data):
    header("rows", "kind", "seconds", "at ten times the rows", "ratio")
    for (n, d), kind in product([(300_000, 2), (80_000, 7)], KINDS):
        small = in_turns(partial(reachability_mst, KINDS[kind](n, d), COUNT))[0]
        large = timed(partial(reachability_mst, KINDS[kind](10 * n, d), COUNT), 0)[0]
        row(f"{n:,} × {d}", kind, small, large, round(large / small, 1))


def neighbours(data):
    def scikit_learn(X, queries, count):
        return NearestNeighbors(n_neighbors=count, n_jobs=-1).fit(X).kneighbors(queries)

    header("work, on blobs unless stated", "scikit-learn, ms", "partita, ms", "ratio")
    for n, d in (150, 4), (2000, 4), (10_000, 2), (10_000, 10), (10_000, 50), (10_000, 384):
        X = blobs(n, d, 10)[0]
        theirs, ours = in_turns(partial(scikit_learn, X, None, 15), partial(knn, X, 15))
        row(f"15 for each of {n:,} × {d}", 1e3 * theirs, 1e3 * ours, round(theirs / ours, 1))
    X = KINDS["uniform"](10_000, 50)
    theirs, ours = in_turns(partial(scikit_learn, X, None, 15), partial(knn, X, 15))
    row("15 for each of 10,000 × 50, uniform", 1e3 * theirs, 1e3 * ours, round(theirs / ours, 1))
    for d in 2, 16:
        X = blobs(1_000_000, d, 10)[0]
        calls = (partial(find, X[:1000], X, 3) for find in (scikit_learn, knn_among))
        theirs, ours = in_turns(*calls, turns=1)
        work = f"3 of 1,000 for each of 1,000,000 × {d}"
        row(work, 1e3 * theirs, 1e3 * ours, round(theirs / ours, 1))


PARTS = {
    "reachability": reachability,
    "single_linkage": single_linkage,
    "growth": growth,
    "neighbours": neighbours,
}
