"""`cluster(X)` beside the loops that users write, HDBSCAN and mclust."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

import partita as pt
from benchmarks import tables
from benchmarks.harness import Skipped, data_folder, header, row, run_r, timed

MCLUST = """
suppressMessages(library(mclust)); set.seed(0)
x <- as.matrix(read.csv(commandArgs(TRUE)[1], header = FALSE))
if (ncol(x) > 100) x <- prcomp(x, rank. = 10)$x  # It would form square matrices.
start <- if (nrow(x) > 1000) list(subset = sample(nrow(x), 1000))
cat(Mclust(x, initialization = start, verbose = FALSE)$classification)
"""


def kmeans_by_silhouette(X):
    X = scale(X)
    tried = [KMeans(k, n_init=10, random_state=0).fit_predict(X) for k in range(2, 13)]
    return max(tried, key=lambda labels: silhouette_score(X, labels))


def mixtures_by_bic(X):
    X = scale(X)
    forms = ["spherical", "diag"] + ["tied", "full"] * (X.shape[1] <= 100)
    fits = [
        GaussianMixture(k, covariance_type=form, random_state=0).fit(X)
        for k in range(1, 13)
        for form in forms
    ]
    return min(fits, key=lambda fit: fit.bic(X)).predict(X)


def hdbscan(X):
    return HDBSCAN(min_cluster_size=max(5, len(X) // 50), copy=True).fit_predict(scale(X))


def mclust(X):
    with tempfile.TemporaryDirectory() as folder:
        np.savetxt(Path(folder, "x.csv"), scale(X[:, X.std(axis=0) > 0]), delimiter=",")
        return run_r(MCLUST, Path(folder, "x.csv")).split()


PEERS = {
    "k-means": kmeans_by_silhouette,
    "mixtures": mixtures_by_bic,
    "HDBSCAN": hdbscan,
    "mclust": mclust,
}


def _agreement(method, table):
    try:
        with warnings.catch_warnings(action="ignore"):
            return adjusted_rand_score(table.classes, method(table.rows))
    except Skipped:
        return float("nan")


def _compare(groups, peers=PEERS):
    header("table", "classes", "k found", "partita", "partita, k given", *peers)
    everything = []
    for title, group in groups.items():
        scores = []
        for table in group:
            k = len(set(table.classes))
            found, given = pt.cluster(table.rows), pt.cluster(table.rows, k)
            scores.append([adjusted_rand_score(table.classes, r.labels) for r in (found, given)])
            scores[-1] += [_agreement(method, table) for method in peers.values()]
            row(table.name, k, found.k, *np.round(scores[-1], 2))
        row(f"**mean, {title}**", "", "", *np.mean(scores, axis=0).round(3))
        everything += scores
    if len(groups) > 1:
        row("**mean, all**", "", "", *np.mean(everything, axis=0).round(3))


def labelled(data):
    _compare({"classic": tables.tables_in(data_folder(data, "labelled"))})


def _wider(held_out):
    _compare({"real": tables.real_tables(held_out), "generated": tables.generated_tables(held_out)})


def no_clusters(_):
    sizes = [
        (50, 3),
        (100, 2),
        (150, 10),
        (300, 4),
        (500, 2),
        (500, 25),
        (1000, 6),
        (5000, 3),
        (3000, 12),
        (20_000, 5),
    ]
    header("data", "tables", "answered k = 1")
    for name, make in tables.NO_CLUSTERS.items():
        ks = [
            pt.cluster(make(np.random.default_rng([turn, n, d]), n, d)).k
            for turn in (100, 101)
            for n, d in sizes
        ]
        row(name, len(ks), ks.count(1))


def speed(_):
    pt.cluster(tables.groups(np.random.default_rng(0), 3000, 4, 3)[0])
    X, classes = tables.groups(np.random.default_rng(1), 20_000, 10, 6)
    header("20,000 × 10", "seconds", "times partita's", "adjusted Rand")
    ours, result = timed(lambda: pt.cluster(X))
    row("partita", ours, 1.0, adjusted_rand_score(classes, result.labels))
    for method in (mixtures_by_bic, kmeans_by_silhouette):
        seconds, labels = timed(lambda method=method: method(X))
        row(method.__name__, seconds, seconds / ours, adjusted_rand_score(classes, labels))


def scaling(_):
    header("rows × columns", "seconds", "k", "k found", "adjusted Rand")
    for n, d, k in [
        (200, 4, 3),
        (100_000, 16, 8),
        (1_000_000, 16, 8),
        (10_000_000, 16, 8),
        (20_000, 384, 10),
        (200, 20_000, 3),
    ]:
        X, classes = tables.groups(np.random.default_rng(2), n, d, k, 6 + d**0.5 / 3)
        seconds, result = timed(lambda X=X: pt.cluster(X))
        row(f"{n:,} × {d:,}", seconds, k, result.k, adjusted_rand_score(classes, result.labels))


PARTS = {
    "labelled": labelled,
    "tuning": lambda _: _wider(held_out=False),
    "held_out": lambda _: _wider(held_out=True),
    "no_clusters": no_clusters,
    "speed": speed,
    "scaling": scaling,
}
