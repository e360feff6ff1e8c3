"""How surely the scatter criteria reach their best known values, and how fast."""

import csv
from functools import partial

import numpy as np

import partita as pt
from benchmarks.harness import blobs, data_folder, header, peer, row, timed

SEEDS = 20
OTHER_BEST_VALUES = [
    ("iris", 3, "j1", 34.101308814),
    ("iris", 3, "j5", 2.440988392),
    ("wine", 3, "j1", 18.186869957),
    ("wine", 3, "j5", 11.288372825),
]


def best_known(data):
    folder = data_folder(data, "labelled")
    with (folder / "best_known.csv").open() as file:
        cases = [
            (c["dataset"], int(c["k"]), "j4", float(c["j4_best"])) for c in csv.DictReader(file)
        ]
    header("table", "k", "criterion", "best known", "seeds that reach it", "slowest, ms")
    for name, k, criterion, best in cases + OTHER_BEST_VALUES:
        X = np.genfromtxt(folder / f"{name}.csv", delimiter=",", skip_header=1)[:, :-1]
        pt.cluster(X, k, criterion, effort="quick")
        runs = [timed(partial(pt.cluster, X, k, criterion, seed=seed), 0) for seed in range(SEEDS)]
        reached = sum(abs(result.value / best - 1) < 1e-6 for _, result in runs)
        slowest = max(seconds for seconds, _ in runs)
        row(name, k, criterion, best, f"{reached} of {SEEDS}", 1000 * slowest)


def large(_):
    """j4 beside scikit-learn's k-means with ten starts, on 100,000 × 16 with k = 10."""
    model = peer("sklearn.cluster").KMeans(10, n_init=10, random_state=0)
    header("clusters", "partita, s", "scikit-learn, s", "ratio", "j4", "j4 of its labels")
    for name, spread in (("separated", 3), ("touching", 1), ("overlapping", 0.4)):
        X = blobs(100_000, 16, 10, spread)[0]
        pt.cluster(X, 10, "j4", effort="quick")
        ours, result = timed(partial(pt.cluster, X, 10, "j4"))
        theirs = timed(partial(model.fit, X))[0]
        row(name, ours, theirs, theirs / ours, result.value, pt.score(X, model.labels_, "j4")["j4"])


PARTS = {"best_known": best_known, "large": large}
